import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser import HOSTILE_NAME, PHONE, fits_its_width, open_page, picture_in  # noqa: F401
from tests.commands import words_of
from tests.videos import make_video
from upreel.service.preview.files import write_preview
from upreel.service.resources import Device, no_progress


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("preview")
    source = make_video(folder / f"{HOSTILE_NAME}.mkv", 8, cuts=[4])
    choices = [{"model": model, "scale": 4, "codec": "ffv1"} for model in ("nearest", "bicubic")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UPREEL_HOME", str(folder / "home"))
        made = write_preview(str(source), folder, choices, Device("cpu"), no_progress)
    return shutil.copy(made.page, folder / "page.html").as_uri()


@pytest.fixture
def page(open_page, address):  # noqa: F811
    page = open_page(address, offline=True, **PHONE)
    picture_in(page)
    yield page
    page.close()


def wipe_of(page):
    return int(page.get_by_role("slider").get_attribute("aria-valuenow"))


def test_everything_works_by_keyboard_on_a_phones_width(page):
    def press(selector, key):
        page.locator(selector).press(key)
        return picture_in(page)

    all_before = press(".handle", "End")
    assert page.locator(".tag:visible").all_text_contents() == ["Before"]
    all_after = press(".handle", "Home")
    assert page.locator(".tag:visible").all_text_contents() == ["After: nearest"]
    page.locator("#model input:checked").press("ArrowRight")
    expect(page.locator(".after .tag")).to_have_text("After: bicubic")
    assert (all_before != all_after).any() and (all_after != picture_in(page)).any()
    np.testing.assert_array_equal(press(".stage", "Space"), all_before)
    zoomed = press(".stage", "+")
    assert (zoomed != all_before).any() and (press(".stage", "ArrowDown") != zoomed).any()

    drawn = "document.querySelector('.before canvas').toDataURL()"
    still = page.evaluate(drawn)
    page.get_by_label("Loop").press("Space")
    while page.evaluate(drawn) == still:
        page.evaluate("new Promise(requestAnimationFrame)")

    page.get_by_role("button", name="Copy").first.press("Enter")
    assert words_of(page.evaluate("navigator.clipboard.readText()"))[2].endswith(f"{HOSTILE_NAME}.mkv")
    assert page.locator("h1").text_content() == f"{HOSTILE_NAME}.mkv"
    assert fits_its_width(page)


def test_back_finds_the_controls_and_the_picture_as_they_were(page):
    page.get_by_label("bicubic").check()
    page.locator("[name=zoom][value='2']").check()
    expect(page.locator(".after .tag")).to_have_text("After: bicubic")
    left = picture_in(page)
    page.goto("about:blank")
    page.go_back()
    np.testing.assert_array_equal(picture_in(page), left)
    chosen = page.locator("label:has(:checked)").all_text_contents()
    assert chosen == ["bicubic", "0:00.0", "Wipe", "2\u00d7"]


def test_the_wipe_can_be_dragged_while_zoomed(page):
    page.locator("[name=zoom][value='4']").check()
    page.locator(".handle").drag_to(page.locator(".stage"), target_position={"x": 84, "y": 100})
    assert wipe_of(page) == 25


@pytest.mark.parametrize(("across", "down", "moves"), [(12, -90, False), (-90, 12, True)])
def test_a_finger_moves_the_wipe_only_by_going_sideways(page, across, down, moves):
    box, device = page.locator(".stage").bounding_box(), page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", "touchMove", "touchMove", "touchMove"]):
        finger = {"x": box["x"] + 120 + across * step / 3, "y": box["y"] + 150 + down * step / 3}
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert (wipe_of(page) != 50) == moves
