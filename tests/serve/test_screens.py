"""`upreel serve`, in a process of its own, used through Chromium."""

import re
import signal

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser import HOSTILE_NAME, PHONE, fits_its_width, open_page, picture_in  # noqa: F401
from tests.commands import start_upreel
from tests.servers import free_port
from tests.videos import make_video, read_numbers, read_planes


@pytest.fixture
def server(folder):
    """Start it after any Redis that the test wants."""
    with start_upreel("serve", folder, "--port", free_port()) as process:
        process.url = process.stdout.readline().strip()
        yield process
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 0


def downloaded(page, folder):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(folder / "downloaded.mkv")
    return folder / "downloaded.mkv"


def test_from_the_first_screen_to_a_download_with_no_redis(server, folder, tmp_path, open_page):  # noqa: F811
    (folder / "a.mkv").rename(folder / f"{HOSTILE_NAME}.mkv")
    listening = [each.laddr.ip for each in psutil.Process(server.pid).net_connections() if not each.raddr]
    assert listening == ["127.0.0.1"]
    page = open_page(server.url, **PHONE)
    expect(page.locator(".length")).to_have_text("0:01")
    assert "token" not in page.url and fits_its_width(page)
    page.locator(".video a").press("Enter")

    expect(page.locator("#facts")).to_contain_text("96x64")
    assert page.locator("h1").text_content() == f"{HOSTILE_NAME}.mkv"
    first = picture_in(page)
    page.get_by_label("Size").select_option("Four times")
    expect(page.locator("#treatment")).to_contain_text("384x256")
    assert (picture_in(page) != first).any() and fits_its_width(page)
    page.reload()
    expect(page.locator(".command code")).to_contain_text("--scale 4")
    page.get_by_role("button", name="Restore").press("Enter")

    output = downloaded(page, tmp_path)
    assert (read_numbers(output), read_planes(output)[0][0].shape) == (list(range(6)), (256, 384))
    assert picture_in(page).any() and fits_its_width(page)
    page.get_by_role("link", name="Files").click()
    expect(page.locator(".video .badge")).to_have_text("Restored")


@pytest.mark.usefixtures("redis_server")
def test_from_the_first_screen_to_a_download_through_a_worker(yard, server, folder, tmp_path, open_page):  # noqa: F811
    (folder / "bad.mkv").write_text("hello")
    make_video(folder / "unwanted.mkv", 2)
    page = open_page(server.url)
    for name in ("a.mkv", "bad.mkv", "unwanted.mkv"):
        page.get_by_label(f"Choose {name}").check()
    page.get_by_role("button", name="Continue").click()
    page.locator("#more summary").click()
    page.get_by_label("Model", exact=True).select_option("nearest")
    page.get_by_role("button", name="Restore 3 videos").click()

    rows = page.locator("#jobs li")
    expect(rows.first).to_contain_text("Waiting for a worker")
    page.get_by_role("button", name="Cancel unwanted.mkv").press("Enter")
    expect(page.get_by_role("button", name="Retry unwanted.mkv")).to_be_focused()
    yard.worker(FLEET_TEST_WORK="real", UPREEL_LEASE_SECONDS="60")
    expect(rows.filter(has_text="bad.mkv")).to_contain_text("not a video")
    expect(page.locator("#workers")).to_contain_text("cpu")
    page.get_by_label("Search the jobs").fill("/a.mkv")
    expect(rows).to_have_text([re.compile("Done")])
    page.get_by_role("link", name="a.mkv").click()
    assert read_numbers(downloaded(page, tmp_path)) == list(range(6))
    page.go_back()
    expect(page.get_by_label("Search the jobs")).to_have_value("/a.mkv")


def test_the_form_makes_the_command_and_says_what_is_wrong(site, folder, open_page):  # noqa: F811
    (folder / "a.upreel.mkv").write_text("an earlier result")
    page = open_page(f"{site.base}/tune?path={folder}/a.mkv&model=nearest&token={site.token}")
    command, mistake = page.locator(".command code"), page.locator("#mistake")
    page.get_by_label("Preset", exact=True).select_option("vhs")
    page.get_by_label("Shake").check()
    page.get_by_label("Size").select_option("720p")
    page.locator("#more summary").click()
    page.get_by_label("Height", exact=True).fill("96")
    page.get_by_label("Crop", exact=True).select_option("other")
    page.get_by_label("Other crop").fill("8:8")
    page.get_by_label("SDR").select_option("Yes")
    page.keyboard.press("Tab")
    expect(mistake).to_contain_text("LEFT:TOP:RIGHT:BOTTOM")
    page.get_by_label("Crop", exact=True).select_option("off")
    expect(command).to_have_text(
        re.compile(r"vhs --repair auto,tape,hiss,shake --model nearest --height 96 --crop off --sdr$")
    )

    page.get_by_role("button", name="Save as preset").click()
    page.get_by_label("Name", exact=True).fill("Mine")
    page.keyboard.press("Enter")
    expect(command).to_have_text(re.compile(r"a.mkv --preset mine$"))
    expect(page.get_by_label("Shake")).to_be_checked()

    page.get_by_role("button", name="Restore").click()
    expect(mistake).to_contain_text("exists already")
    page.get_by_label("Replace what was made before").check()
    page.get_by_role("button", name="Restore").click()
    expect(page.locator("#running")).to_contain_text("Waiting for its turn")


@pytest.mark.parametrize(
    ("screen", "control"), [("/queue?", "[type=search]"), ("/tune?path={}&", "#restore")]
)
def test_no_control_is_offered_before_its_script_has_come(site, folder, open_page, screen, control):  # noqa: F811
    page, held = open_page("about:blank"), []
    page.route("**/static/page.js", lambda route: held.append(route))
    with page.expect_request("**/static/page.js"):
        page.goto(f"{site.base}{screen.format(folder / 'a.mkv')}token={site.token}", wait_until="commit")
    expect(page.get_by_role("link", name="API")).to_be_visible()
    expect(page.locator(control).first).to_be_attached()
    assert page.locator(control).first.is_hidden()
    held[0].continue_()
    expect(page.locator(control).first).to_be_visible()
