"""Files and Tune, through Chromium."""

import os
import re
import tomllib
from types import SimpleNamespace

import av
from playwright.sync_api import expect

from tests.browser import PHONE, fits_its_width, open_page, picture_in  # noqa: F401
from tests.serve.conftest import as_on_a_disc
from tests.servers import until
from tests.tapes import blue, recording, snow, write_capture, write_clip
from tests.videos import make_video, read_numbers
from upreel.service.dashboard.studio import Studio

QUICK = {"model": "nearest", "codec": "ffv1"}
ONE_SIDED = "aevalsrc='0.2*sin(2*PI*440*t)*sin(5*t)|0':s=48000"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def type_in(page, label, text):
    page.get_by_label(label, exact=True).last.fill(text)
    page.keyboard.press("Tab")


def options_of(site, job):
    until(lambda: site.state_of(job) == "done")
    return site.call("GET", f"/jobs/{job['id']}")["options"]


def test_the_findings_come_first_in_plain_words_and_follow_the_form(site, folder, screen):
    source = write_capture(folder / "b.mkv", recording(0, 30), ONE_SIDED, "-c:a", "flac")
    page = screen(site, "/tune", source, PHONE, **QUICK, repair="auto")
    expect(page.locator("#treatment")).to_contain_text("mend the one-sided sound")
    expect(page.locator("#summary")).to_contain_text("one-sided sound")
    assert page.locator("#summary").bounding_box()["y"] < page.locator(".stage").bounding_box()["y"]
    expect(page.locator("#facts dl")).to_be_hidden()
    expect(page.locator("#output")).to_contain_text("beside its source, as b.upreel.mkv")
    button(page, "Listen").click()
    expect(page.locator("audio")).to_have_count(2)

    page.get_by_label("Auto", exact=True).uncheck()
    expect(page.locator("#treatment")).to_have_text(re.compile("^(?!.*mend).*256x192"))
    expect(page.locator("#facts dl")).to_contain_text("will be left")
    page.get_by_label("Preset", exact=True).select_option("vhs")
    expect(page.locator("#about-preset")).to_contain_text("For a tape")
    for part in ("#findings", ".look", ".side", "#facts"):
        expect(page.locator(part)).not_to_contain_text(" --")

    page.get_by_label("Sharpness slider").focus()
    expect(page.locator(".stage")).to_be_in_viewport(ratio=0.9)
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert fits_its_width(page)


def test_a_suggestion_never_overrides_a_preset(site, folder, screen):
    site.call("PUT", "/presets/mine", 204, options={"repair": "flicker"})
    page = screen(site, "/tune", as_on_a_disc(folder / "disc.mpg"), **QUICK)
    expect(page.locator("#about-preset")).to_contain_text("For this one: dvd")
    page.get_by_label("Preset", exact=True).select_option("mine")
    expect(page.locator(".command code")).to_have_text(
        re.compile("mpg --preset mine --model nearest --codec ffv1$")
    )
    expect(page.locator(".repairs :checked")).to_have_value("flicker")
    expect(page.locator("#treatment")).to_contain_text("x960")


def test_each_video_gets_its_own_suggestion_however_soon_restore_is_pressed(
    serve, folder, screen, monkeypatch
):
    as_on_a_disc(folder / "0.mpg")
    monkeypatch.setattr(Studio, "inspect", lambda *_: until(lambda: site.call("GET", "/jobs")["total"]))
    page = screen(site := serve(runs=True), "/tune", folder, **QUICK)
    expect(page.locator("#summary")).to_have_text("Looking at the video…")
    button(page, "Restore 2 videos").click()
    page.wait_for_url("**/queue")
    disc, clip = sorted(site.call("GET", "/jobs")["jobs"], key=lambda job: job["source"])
    assert options_of(site, disc)["crop"] == "auto" and "crop" not in options_of(site, clip)


def test_the_estimate_counts_every_video_and_follows_the_quality(site, folder, screen, monkeypatch):
    def shown_bytes():
        expect(page.locator("#cost")).to_contain_text("more while it works")
        number, unit = re.search(r"and ([\d.]+) (\w+)", page.locator("#cost").text_content()).groups()
        return float(number) * {"kB": 1e3, "MB": 1e6}[unit]

    write_capture(folder / "b.mkv", snow(20), None)
    page = screen(site, "/tune", folder, model="nearest", crf=10, preset="-")
    fine = shown_bytes()
    expect(button(page, "Split here")).to_be_enabled()
    is_offered = (
        "select => { select.selectedIndex = 1; select.onchange(); return !window['split-here'].disabled }"
    )
    assert not page.get_by_label("Previewing").evaluate(is_offered), "it would split the video before"
    assert shown_bytes() == fine > 20 * (folder / "a.mkv").stat().st_size
    page.locator("#more summary").click()
    type_in(page, "CRF", "45")
    assert shown_bytes() < fine / 3
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1000))
    page.reload()
    expect(page.locator("#cost")).to_contain_text("but only 1 kB is free")


def test_two_folders_get_the_command_that_the_button_runs(serve, folder, screen, tmp_path):
    for year in ("1994", "1995"):
        make_video(folder / year / "xmas.mkv", 2)
    page = screen(site := serve(output=tmp_path / "out"), "/")
    for year in ("1994", "1995"):
        page.get_by_label(f"Choose {year}").check()
    button(page, "Continue").click()
    lines = [
        f"upreel restore {folder / year} --suggest --output {tmp_path}/out/{year}/"
        for year in ("1994", "1995")
    ]
    expect(page.locator(".command code")).to_have_text("\n".join(lines))
    button(page, "Restore 2 videos").click()
    page.wait_for_url("**/queue")
    outputs = [job["output"] for job in site.call("GET", "/jobs")["jobs"]]
    assert outputs == [f"{tmp_path}/out/{year}/xmas.mkv" for year in ("1994", "1995")]


def test_presets_are_replaced_only_when_asked_and_hold_no_range(site, folder, screen):
    def save_as(name, opener="Save as preset"):
        button(page, opener).click()
        page.get_by_label("Name", exact=True).fill(name)
        page.keyboard.press("Enter")

    site.call("PUT", "/presets/mine", 204, options={"crf": 1})
    page = screen(site, "/tune", folder / "a.mkv", model="nearest", duration=0.1, preset="-")
    for name, said in [("vhs", "a built-in preset has it"), ("a/b", "letters, digits"), ("  ", "a letter")]:
        save_as(name)
        expect(page.locator("#preset-dialog .note")).to_contain_text(said)
        page.keyboard.press("Escape")
    save_as("Mine")
    button(page, "Go back").click()
    assert site.call("GET", "/presets")["mine"] == {"crf": 1}
    button(page, "Save").click()
    button(page, "Replace").click()
    expect(page.locator(".command code")).to_contain_text("--preset mine --duration 0.1")
    assert site.call("GET", "/presets")["mine"] == {"model": "nearest"}

    save_as("yours", "Rename")
    expect(page.locator(".command code")).to_contain_text("--preset yours")
    button(page, "Delete").click()
    page.locator("#question .primary").click()
    expect(page.locator(".command code")).to_contain_text("--suggest")
    assert not site.call("GET", "/presets").keys() & {"mine", "yours"}


def test_ticks_outlast_paging_and_long_names_keep_their_ends(site, folder, screen):
    names = [
        f"A holiday in the mountains of Austria with all the family, reel {number:02}.mkv"
        for number in range(64)
    ]
    for name in names:
        os.link(folder / "a.mkv", folder / name)
    page = screen(site, "/")
    page.route("**/api/**", lambda route: route.abort())
    for name in names[:2]:
        page.get_by_label(f"Choose {name}").check()
    tile, end = (
        page.locator(".tile").first.bounding_box(),
        page.get_by_text("reel 00.mkv").last.bounding_box(),
    )
    assert end["x"] + end["width"] <= tile["x"] + tile["width"] and page.get_by_title(names[0]).count() == 1
    page.get_by_role("link", name="Next").click()
    page.get_by_label(f"Choose {names[-1]}").check()
    expect(page.locator(".chosen strong")).to_have_text("3 chosen")
    button(page, "Continue").click()
    expect(page.locator("h1")).to_have_text("3 chosen")


def test_what_cannot_be_restored_is_named_and_the_rest_goes_on(site, folder, screen):
    (folder / "0.mp4").write_text("hello")
    (folder / "empty").mkdir()
    page = screen(site, "/tune", folder / "0.mp4")
    expect(page.locator("#mistake")).to_contain_text("not a video")
    expect(button(page, "Restore")).to_be_disabled()

    page = screen(site, "/tune", [folder / name for name in ("0.mp4", "empty", "a.mkv")], **QUICK)
    expect(page.locator("#cost")).to_contain_text("About")
    expect(page.locator("#refusals p")).to_have_text(
        [re.compile("empty: this folder holds no"), re.compile("0.mp4: this is not")]
    )
    expect(page.get_by_label("Previewing")).to_have_value(str(folder / "a.mkv"))
    expect(page.locator(".command code")).to_contain_text("a.mkv")


def test_a_model_is_downloaded_only_when_asked_for(site, folder, screen, monkeypatch):
    def refuse(download):
        asked.append(download.url)
        raise ConnectionError("no network")

    asked = []
    monkeypatch.setattr("upreel.models.downloads._origin", refuse)
    page = screen(site, "/tune", folder / "a.mkv", model="anime")
    expect(page.locator(".viewer-status")).to_contain_text("until the model is here")
    button(page, "Restore").click()
    button(page, "Go back").click()
    assert (asked, site.call("GET", "/jobs")["total"]) == ([], 0)
    button(page, "Download").click()
    expect(page.locator("#mistake")).to_have_text(re.compile(r"^[^/]+ \(no network\); check the network$"))
    page.reload()
    button(page, "Use the built-in model").click()
    expect(page.locator(".command code")).to_contain_text("--model lite")


def test_a_decimal_comma_is_read_and_a_mistake_names_its_field(site, folder, screen):
    page = screen(site, "/tune", folder / "a.mkv", **QUICK)
    type_in(page, "Noise removal", "0,5")
    expect(page.locator(".command code")).to_contain_text("--denoise 0.5")
    expect(page.locator("#warnings")).to_contain_text("does not follow “Noise removal”")
    type_in(page, "Noise removal", "lots")
    expect(page.locator("#mistake")).to_have_text("Noise removal 'lots': write auto, or a number from 0 to 1")
    expect(page.locator(".command code")).to_be_empty()


def test_pinned_settings_flip_at_the_same_moment_and_zoom(site, folder, screen):
    page, seen = screen(site, "/tune", folder / "a.mkv", **QUICK, preset="-"), []
    page.locator("[name=zoom][value='2']").check()
    for grain in ("0", "0.3", "0.6", "1"):
        type_in(page, "Grain", grain)
        button(page, "Pin to compare").click()
        seen.append(picture_in(page))
    type_in(page, "Grain", "0.9")
    expect(button(page, "Pin to compare")).to_be_disabled()
    expect(page.locator("#cost")).to_contain_text("About")
    page.route("**/preview", lambda route: route.abort())
    page.get_by_label("Grain: 0.3").check()
    assert (picture_in(page) == seen[1]).all()
    page.keyboard.press("4")
    expect(page.locator(".command code")).to_contain_text("--grain 1 ")
    assert (picture_in(page) == seen[3]).all() and (seen[1] != seen[3]).any()


def test_shots_get_their_own_settings_in_a_file_that_keeps_its_comments(site, folder, screen):
    def saved():
        return tomllib.loads(file.read_text())

    source, file = make_video(folder / "b.mkv", 45, cuts=[15, 30]), folder / "b.upreel.toml"
    file.write_text("# Mine\nscale = 1\n")
    page = screen(site, "/tune", source, **QUICK, preset="-")
    page.locator("#scenes .shot").nth(1).click()
    button(page, "Settings for this shot").click()
    page.locator("#shot").get_by_label("Fade").check()
    page.locator("#scenes .shot").nth(2).click(modifiers=["Shift"])
    wanted = {"scale": 1, "shot": [{"start": "0:00.6", "end": "0:01.8", "repair": "fade"}]}
    until(lambda: page.wait_for_timeout(20) or saved() == wanted)
    page.reload()
    expect(page.locator("#shot").get_by_label("Fade")).to_be_checked()
    page.locator("#scenes .shot").first.click()
    expect(page.locator("#shot")).to_be_hidden()
    page.locator("#scenes .shot").last.click()
    button(page, "Remove").click()
    until(lambda: page.wait_for_timeout(20) or file.read_text() == "# Mine\nscale = 1\n")


def test_a_card_is_one_tile_and_its_clips_are_joined_as_the_job_joins_them(site, folder, screen):
    for number, began in enumerate(("2011 05 21 09 30 15", "2011 05 21 09 40 15")):
        write_clip(folder / f"card/PRIVATE/AVCHD/BDMV/STREAM/0000{number}.MTS", 20 * number, 20, began)
    (folder / "Wedding" / "VIDEO_TS").mkdir(parents=True)
    page = screen(site, "/")
    expect(page.locator(".video", has_text="DVD")).to_contain_text("Wedding")
    page.locator(".video", has_text="Camcorder card").get_by_role("link", name="card").click()
    expect(button(page, "Restore 2 videos")).to_be_visible()
    page.get_by_label("Split into files", exact=True).select_option("events")
    expect(page.get_by_label("Date of part 1")).to_have_attribute("placeholder", "2011-05-21")
    expect(page.locator("#length")).to_have_text("0:01.6")
    expect(button(page, "Restore")).to_be_visible()


def test_from_a_capture_to_three_named_dated_and_downloaded_clips(serve, folder, screen, tmp_path):
    takes = [recording(100 * number, 20, number) for number in range(3)]
    write_capture(folder / "tape.mkv", takes[0] + blue(10) + takes[1] + snow(10) + takes[2])
    labels = [("1994-12-25", "Christmas"), ("1995-04-16", "Easter"), ("1995-08-01", "The beach")]
    page = screen(serve(runs=True), "/")
    page.get_by_role("link", name="tape.mkv").click()
    page.locator("#more summary").click()
    page.get_by_label("Model", exact=True).select_option("nearest")
    page.get_by_label("Preset", exact=True).select_option("home")
    expect(page.locator("#scenes .blank")).to_have_count(2)
    for number, (date, title) in enumerate(labels, 1):
        type_in(page, f"Date of part {number}", date)
        type_in(page, f"Name of part {number}", title)
    type_in(page, "Time of part 3", "0:02.6")
    button(page, "Restore").click()

    links = page.get_by_role("link", name="Download")
    expect(links).to_have_count(3)
    frames = [range(20), [*range(100, 120), *range(200, 205)], range(205, 220)]
    for link, (date, title), numbers in zip(links.all(), labels, frames, strict=True):
        with page.expect_download() as download:
            link.click()
        assert download.value.suggested_filename == f"{date} tape {title}.upreel.mp4"
        download.value.save_as(clip := tmp_path / "clip.mp4")
        with av.open(clip) as container:
            assert (container.metadata["date"], container.metadata["title"]) == (date, title)
        assert read_numbers(clip) == list(numbers)

    page.get_by_label("Part").select_option(index=1)
    expect(page.locator("#length")).to_have_text("0:01.0")
    button(page, "Play").click()
    page.wait_for_function(
        "() => document.querySelector('video').currentTime > 0 || location.hash.endsWith('t=0')"
    )
    expect(button(page, "Play")).to_be_visible()
    expect(page.locator("#now")).to_have_value("0:00.0")
