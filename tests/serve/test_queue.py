"""Queue and Job, through Chromium."""

import os
import re
import unicodedata

import pytest
from playwright.sync_api import expect

from tests.browser import open_page  # noqa: F401
from tests.commands import QUICK, upreel_json
from tests.servers import until
from tests.tapes import blue, recording, write_capture
from tests.videos import make_video
from upreel.pipeline.pipeline import Pipeline


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def ended(site, *paths, **options):
    (job,) = site.add(*paths, **options)["jobs"]
    until(lambda: site.state_of(job) in ("done", "failed"))
    return job


def linked(folder, *names):
    for name in names:
        os.link(folder / "a.mkv", folder / name)
    return [folder / name for name in names]


def test_a_half_copied_file_fails_with_a_cause_and_a_remedy_and_is_retried(serve, folder, screen):
    site, source = serve(runs=True), folder / "Paris; 1994: May; June.mkv"
    source.write_bytes((folder / "a.mkv").read_bytes()[:40])
    page = screen(site, f"/jobs/{ended(site, source)['id']}")
    cause, remedy = page.locator("#heading .note.bad p").all_text_contents()
    assert cause.startswith(f"{source}: this is not a video") and remedy.startswith("What to do: check")
    source.write_bytes((folder / "a.mkv").read_bytes())
    button(page, f"Retry {source.name}").click()
    expect(page.get_by_role("link", name="Download")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("not a video")


def test_a_step_that_came_right_no_longer_shows_its_error(serve, folder, screen, monkeypatch):
    def crash_once(*arguments):
        monkeypatch.setattr(Pipeline, "segment", segment)
        raise RuntimeError("a hiccup")

    segment = Pipeline.segment
    monkeypatch.setattr(Pipeline, "segment", crash_once)
    job = ended(site := serve(runs=True), folder)
    assert "a hiccup" in site.call("GET", f"/jobs/{job['id']}")["steps"][1]["error"]
    expect(screen(site, f"/jobs/{job['id']}").locator("#details")).not_to_contain_text("a hiccup")


def test_a_failed_job_is_forgotten(serve, folder, screen):
    site = serve(runs=True)
    (folder / "bad.mkv").write_text("hello")
    page = screen(site, f"/jobs/{ended(site, folder / 'bad.mkv')['id']}")
    button(page, "Forget bad.mkv").click()
    page.locator("#question .primary").click()
    expect(page.get_by_text("Nothing has been queued yet")).to_be_visible()


def test_other_settings_start_from_the_jobs(site, folder, screen):
    settings = {"fit": "300x200:pad", "crop": "2:2:2:2", "sdr": True, "also": ["share"], "fps": "30000/1001"}
    (job,) = site.add(folder / "a.mkv", **settings)["jobs"]
    page = screen(site, f"/jobs/{job['id']}")
    page.get_by_role("link", name="Try other settings").click()
    expect(page.locator(".command code")).to_contain_text("--fit 300x200:pad")
    button(page, "Restore").click()
    page.wait_for_url(f"**/jobs/{job['id']}")


def test_a_double_click_acts_once(site, folder, screen):
    site.add(*linked(folder, "b.mkv", "c.mkv"))
    page = screen(site, "/queue")
    button(page, "Cancel b.mkv").click()
    expect(button(page, "Retry b.mkv")).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()
    assert [job["state"] for job in site.call("GET", "/jobs")["jobs"]] == ["queued", "cancelled"]


def test_a_paused_job_says_what_it_waits_for(site, folder, screen):
    (job,) = site.add(folder)["jobs"]
    site.call("PUT", "/fleet/paused", paused=True)
    page = screen(site, f"/jobs/{job['id']}")
    expect(page.locator("#heading .badge")).to_have_text("Waiting")
    expect(page.locator("#running")).to_have_text("Waiting for the queue to be resumed")


def test_without_redis_nothing_is_promised_and_a_local_page_takes_the_job(
    serve, folder, screen, redis_server
):
    site = serve(local=False)
    site.dashboard.queue.status().summary()
    redis_server.stop()
    (job,) = site.add(folder)["jobs"]
    page = screen(site, "/queue")
    expect(page.locator("#summary")).to_contain_text(re.compile("Redis at .* cannot be reached"))
    expect(page.locator("main")).not_to_contain_text(re.compile("its turn| left"))

    page = screen(serve(runs=True), f"/jobs/{job['id']}")
    button(page, "Run it here").click()
    expect(page.get_by_role("link", name="Download")).to_be_visible()


@pytest.mark.usefixtures("each_database")
def test_all_that_match_a_search_are_counted_and_steered(site, folder, screen):
    names = ["ÖSTERREICH 1.mkv", "Österreich 2.mkv", "Свадьба.mkv", unicodedata.normalize("NFD", "Café.mkv")]
    jobs = site.add(*linked(folder, *names))["jobs"]
    page = screen(site, "/queue")
    for words, count in [
        ("свадьба", 1),
        ("Café", 1),
        ("cafe.", 1),
        (f"{jobs[0]['id'][:3]} zz", 0),
        ("osterreich", 2),
    ]:
        page.get_by_label("Search the jobs").fill(words)
        expect(page.locator("#state-")).to_have_text(f"All {count}")
        expect(page.locator("#jobs li")).to_have_count(count)
    for action, states in [
        ("Cancel", {"queued": 2, "cancelled": 2}),
        ("Retry", {"queued": 4}),
        ("Cancel", None),
        ("Forget", {"queued": 2}),
    ]:
        button(page, f"{action} all 2").click()
        page.locator("#question .primary").click()
        expect(button(page, f"{action} all 2")).to_be_hidden()
        counts = site.call("GET", "/jobs")["counts"]
        assert states in (None, {state: count for state, count in counts.items() if count})


def test_a_replaced_job_links_to_its_successor_and_hands_out_nothing(serve, site, folder, screen):
    (waiting,) = site.add(folder / "a.mkv", scale=3)["jobs"]
    site.add(folder / "a.mkv")
    page = screen(site, f"/jobs/{waiting['id']}")
    expect(page.locator("#heading .badge")).to_have_text("Replaced")
    expect(page.locator("#heading")).not_to_contain_text(re.compile("Retry|cancelled"))

    first = ended(site := serve(runs=True), folder / "a.mkv")
    page = screen(site, "/queue")
    button(page, "Redo 1").click()
    page.locator("#question .primary").click()
    expect(page.locator("#state-done")).to_have_text("Done 2")
    page = screen(site, f"/jobs/{first['id']}")
    expect(page.get_by_role("link", name="Download")).to_have_count(0)
    assert "made it anew" in site.call("GET", f"/jobs/{first['id']}/download", 409)["error"]
    page.get_by_role("link", name="A newer job").click()
    expect(page.get_by_role("link", name="Download")).to_be_visible()


def test_a_review_note_jumps_to_its_moment_and_a_report_is_in_the_past(site, folder, screen):
    source = write_capture(folder / "b.mkv", recording(0, 50) + blue(25) + recording(50, 5, 1))
    (job,) = upreel_json("restore", source, *QUICK, "--report")
    page = screen(site, f"/jobs/{job['id']}")
    page.locator("#review button").first.click()
    expect(page.locator("#now")).to_have_value("0:02.1")
    page.locator("#theme").click()
    page.locator(".report").scroll_into_view_if_needed()
    report = page.frame_locator(".report").locator("body")
    expect(report).to_contain_text(re.compile(r"on \d+ \w+ \d{4} at \d\d:\d\d UTC.*was copied", re.DOTALL))
    expect(report).to_have_css("color", "rgb(255, 255, 255)")


def test_a_folder_of_stills_says_why_it_is_not_downloaded(site, folder, screen):
    (job,) = upreel_json(
        "restore", make_video(folder / "b.mkv", 2), "--model", "nearest", "--container", "png"
    )
    expect(screen(site, f"/jobs/{job['id']}").locator("#heading")).to_contain_text(f"Copy it from {folder}")
