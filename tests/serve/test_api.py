import io
import os
import tomllib

import numpy as np
import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from schemathesis.checks import not_a_server_error

from tests.commands import files_in, upreel, upreel_json, words_of
from tests.servers import until
from tests.videos import ffmpeg, luma_of, make_video, number_of, read_planes
from upreel.options import OPTION_SPECS
from upreel.service.dashboard.folders import NOT_OFFERED

QUICK = {"model": "nearest", "codec": "ffv1"}


def numbers_in(data_urls):
    return [number_of(luma_of(url)) for url in data_urls]


def test_a_preview_shows_the_moment_that_was_asked_for(site, folder):
    path = str(make_video(folder / "long.mkv", 100, cuts=[70]))
    for seconds, loop, numbers in [(3.01, False, [75]), (0, False, [0]), (2.7, True, list(range(62, 70)))]:
        pictures = site.call("POST", "/preview", path=path, options=QUICK, seconds=seconds, loop=loop)
        assert numbers_in(pictures["before"]) == numbers_in(pictures["after"]) == numbers
    site.call("POST", "/preview", 422, path=path, options=QUICK, seconds=60)


def test_a_preview_does_not_depend_on_those_before_it(serve, site, folder):
    def after(site, seconds, **options):
        options = QUICK | {"deinterlace": "field"} | options
        return site.call("POST", "/preview", path=str(folder / "a.mkv"), options=options, seconds=seconds)[
            "after"
        ]

    for seconds, options in [
        (0.1, {}),
        (0.1, {"scale": 3}),
        (0.1, {"repair": "fade"}),
        (0.2, {"crop": "2:2:2:2"}),
    ]:
        assert after(site, seconds, **options) == after(serve(), seconds, **options)


def test_a_preview_of_hdr_does_not_pass_its_own_tone_mapping_off_as_the_jobs(site, folder):
    tags = ("-color_primaries", "bt2020", "-color_trc", "smpte2084", "-colorspace", "bt2020nc")
    ffmpeg(*tags, "-i", folder / "a.mkv", "-pix_fmt", "yuv420p10le", "-c:v", "ffv1", folder / "hdr.mkv")
    request = {"path": str(folder / "hdr.mkv"), "options": QUICK}
    assert site.call("POST", "/inspect", **request)["inspection"]["source"]["hdr"]
    assert "tone-mapped" in site.call("POST", "/preview", **request, explain=True)["warnings"][-1]
    assert "tone-mapped" not in str(site.call("POST", "/preview", **request, explain=True)["description"])


def test_a_stream_with_one_key_frame_has_a_thumbnail(site, folder):
    path = make_video(folder / "b.ts", 30, gop=100)
    jpeg = site.send("GET", "/api/v1/files/thumbnail", params={"path": path}).content
    assert Image.open(io.BytesIO(jpeg)).size == (400, 267)


def test_a_long_video_is_inspected_by_a_sample(site, folder):
    found = site.call("POST", "/inspect", path=str(make_video(folder / "long.mkv", 80, rate=1)))
    assert (found["seconds"], found["sample"], found["inspection"]["output"]["frames"]) == (80, [20, 40], 20)


@pytest.mark.parametrize("container", ["mkv", "png"])
def test_a_finished_job_is_compared_at_any_moment(serve, folder, container):
    site, source = serve(runs=True), make_video(folder / "b.mkv", 40)
    options = {"model": "nearest", "container": container, "start": 0.4}
    (job,) = site.call("POST", "/jobs", paths=[str(source)], options=options)["jobs"]
    until(lambda: site.state_of(job) == "done")
    pictures = site.call("POST", f"/jobs/{job['id']}/moment", seconds=0.81)
    assert numbers_in(pictures["before"]) == numbers_in(pictures["after"]) == [30]
    played = site.send("GET", f"/api/v1/jobs/{job['id']}/play", params={"seconds": 0.81})
    (both := folder / "both.mp4").write_bytes(played.content)
    halves = [list(map(number_of, np.hsplit(planes[0], 2))) for planes in read_planes(both)]
    assert halves == [[number, number] for number in range(30, 40)]
    make_video(source, 3)
    assert "has changed" in site.call("POST", f"/jobs/{job['id']}/moment", 409, seconds=0)["error"]


@pytest.mark.posix
def test_a_name_that_is_not_utf8_goes_there_and_back(serve, folder):
    (folder / "a.mkv").rename(folder / os.fsdecode(b"caf\xe9.mkv"))
    site = serve(runs=True)
    (video,) = site.call("GET", "/files")["videos"]
    assert site.call("GET", "/files/facts", params={"path": video["path"]})["width"] == 96
    (job,) = site.add(video["path"])["jobs"]
    until(lambda: site.state_of(job) == "done")
    assert site.call("GET", "/files")["videos"][0]["state"] == "done"
    for route in ("/", "/queue", f"/jobs/{job['id']}", f"/api/v1/jobs/{job['id']}/download"):
        assert site.send("GET", route).status_code == 200


def test_results_are_mirrored_as_the_command_shown_would_mirror_them(serve, folder, tmp_path):
    make_video(folder / "1994" / "June" / "b.mkv", 2)
    site, request = serve(output=tmp_path / "out"), {"paths": [str(folder / "1994")], "options": QUICK}
    (job,) = site.call("POST", "/jobs", **request)["jobs"]
    upreel(*words_of(site.call("POST", "/command", **request)["command"])[1:])
    assert (site.state_of(job), files_in(tmp_path / "out")) == ("done", ["1994/June/b.mkv"])


def test_jobs_are_listed_in_turn_and_found_by_words_and_states(site, folder):
    first, second, third = (
        site.add(make_video(folder / name, 1))["jobs"][0] for name in ("100% Rome.mkv", "b.mkv", "rome 2.mkv")
    )

    def listed(**params):
        page = site.call("GET", "/jobs", params=params)
        return [job["id"] for job in page["jobs"]], page["total"]

    site.call("PUT", f"/jobs/{third['id']}/priority", priority="urgent")
    site.call("POST", f"/jobs/{first['id']}/cancel")
    assert listed() == ([third["id"], second["id"], first["id"]], 3)
    assert listed(page=2, page_size=2) == listed(page=3, page_size=1) == ([first["id"]], 3)
    assert listed(search="ROME", state="queued") == ([third["id"]], 1)
    assert listed(search="%") == listed(search=first["id"][:9]) == ([first["id"]], 1)
    assert site.call("POST", f"/jobs/{first['id']}/retry")["waiting_for"] == "its turn"


def test_jobs_wait_while_paused_and_then_run_by_priority_after_a_restart(serve, site, folder):
    (slow,) = site.add(folder / "a.mkv", priority="background")["jobs"]
    (urgent,) = site.add(make_video(folder / "b.mkv", 2), priority="urgent")["jobs"]
    site.call("PUT", "/fleet/paused", paused=True)
    again = serve(runs=True)
    assert "resumed" in again.call("GET", f"/jobs/{urgent['id']}")["waiting_for"]
    again.call("PUT", "/fleet/paused", paused=False)
    until(lambda: again.state_of(slow) == "done")
    slow, urgent = upreel_json("status")
    assert urgent["finished_at"] <= slow["started_at"]


def test_a_saved_preset_works_in_a_terminal_and_keeps_the_files_comments(site, folder, home):
    (home / "presets.toml").write_bytes(
        b"\xef\xbb\xbf# mine\r\n[Tapes]\r\ncrf = 1\r\n\r\n[other]\r\ncrf = 2\r\n"
    )
    site.call("PUT", "/presets/tapes", 204, options={"preset": "lossless", "scale": "3", "sdr": True})
    text = (home / "presets.toml").read_text()
    assert text.startswith("# mine") and list(tomllib.loads(text)) == ["Tapes", "other"]
    output = upreel_json("inspect", folder / "a.mkv", "--preset", "tapes")["output"]
    assert (output["codec"], output["width"]) == ("ffv1", 288)
    for name in ("dvd", "a]b"):
        site.call("PUT", f"/presets/{name}", 422, options={})


def test_further_outputs_are_downloaded_and_a_report_is_shown_without_scripts(serve, folder):
    site = serve(runs=True)
    (job,) = site.add(folder, report=True, also=["share"], fps="2x")["jobs"]
    until(lambda: site.state_of(job) == "done")
    screen, route = site.send("GET", f"/jobs/{job['id']}").text, f"/api/v1/jobs/{job['id']}"
    assert "<iframe" in screen and "a.upreel.share.mp4" in screen
    assert site.send("GET", f"{route}/report").headers["content-security-policy"].startswith("sandbox;")
    copy = site.send("GET", f"{route}/download", params={"name": "a.upreel.share.mp4"})
    assert copy.content == (folder / "a.upreel.share.mp4").read_bytes()
    assert site.send("GET", f"{route}/download", params={"name": "a.mkv"}).status_code == 404
    pictures = site.call("POST", f"/jobs/{job['id']}/moment", seconds=0.161)
    assert numbers_in(pictures["before"]) == numbers_in(pictures["after"]) == [4]


def test_every_option_has_a_control_and_every_route_a_reference(site, folder):
    form = site.send("GET", "/tune", params={"path": folder}).text
    assert [name for name in OPTION_SPECS if f' name="{name}"' not in form] == [
        "suggest",
        "shot",
        "part",
        *NOT_OFFERED,
    ]
    reference = site.send("GET", "/api/v1/docs").text
    assert [path for path in site.call("GET", "/openapi.json")["paths"] if path not in reference] == []


def test_schemathesis_finds_no_server_error(site, folder):
    schema = schemathesis.openapi.from_dict(site.call("GET", "/openapi.json"))
    (job,) = site.add(folder)["jobs"]
    real = {"id": job["id"], "path": str(folder / "a.mkv"), "paths": [str(folder / "a.mkv")]}
    modes = st.sampled_from(schemathesis.GenerationMode)
    for operation in (result.ok() for result in schema.get_all_operations()):
        takes_input = operation.body or operation.query or operation.path_parameters

        @settings(max_examples=8 if takes_input else 1)
        @given(
            modes.flatmap(operation.as_strategy) if takes_input else operation.as_strategy(), st.booleans()
        )
        def answers(case, reaches_further):
            # A random path or id is refused at once, so half of the cases get real ones.
            for part in (case.path_parameters, case.query, case.body):
                if reaches_further and isinstance(part, dict):
                    part.update({key: real[key] for key in part.keys() & real.keys()})
            # An estimate restores frames, which on a busy machine outlasts schemathesis's ten seconds.
            case.call_and_validate(
                base_url=site.base, session=site.session, checks=[not_a_server_error], timeout=200
            )

        answers()


def test_no_value_of_any_option_is_a_server_error(site, folder):
    text = st.text() | st.sampled_from(["", "=", ":", "~nobody", "a=" + "b" * 300, "1e999", "\u00b2", "0/0"])
    values = st.booleans() | st.integers() | st.floats(-1e9, 1e9) | text | st.lists(text, max_size=2)

    @settings(max_examples=150)
    @given(st.sampled_from(["preset", *OPTION_SPECS]), values)
    def answers(name, value):
        body = {"paths": [str(folder)], "options": {name: value}}
        assert site.send("POST", "/api/v1/jobs", json=body).status_code < 500

    answers()


def test_an_option_with_two_values_is_refused(site):
    for twice in ('"crf": 1, "crf": 2', '"bit-depth": 8, "bit_depth": 10'):
        body, kind = f'{{"options": {{{twice}}}}}', {"content-type": "application/json"}
        assert "is given twice" in site.send("PUT", "/api/v1/presets/mine", data=body, headers=kind).text
