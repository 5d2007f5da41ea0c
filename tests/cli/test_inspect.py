"""`upreel inspect` tells what was found and what will be done."""

import pytest

from tests.commands import refusal, upreel, upreel_json
from tests.videos import make_video


def test_it_describes_the_source_and_the_output_and_writes_nothing(tmp_path):
    source = make_video(tmp_path / "clip.mkv", 50, audio=True, cuts=[20])
    said = " ".join(upreel("inspect", source, "--height", 320, "--container", "webm").stdout.split())
    assert "Video h264, 96x64" in said
    assert "Frames 50 at 25 a second, lasting 0:00:02.00 Shots 2" in said
    assert "Audio aac, 1 channel; will be converted to opus" in said
    assert "Output WEBM, av1, 480x320" in said
    assert list(tmp_path.iterdir()) == [source]


def test_json_gives_the_facts(tmp_path):
    facts = upreel_json("inspect", make_video(tmp_path / "clip.mp4", 30, cuts=[12]), "--model", "lanczos")
    assert {"container": "mp4", "width": 192, "frames": 30}.items() <= facts["output"].items()
    assert (facts["source"]["cadence"], facts["cuts"], facts["warnings"]) == ("progressive", [12], [])


def test_what_a_job_would_refuse_is_refused(tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    assert "not a video file" in refusal("inspect", tmp_path / "notes.mp4")


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        ("made/telecine_hard.vob", "dvd"),
        ("made/interlaced_bff_dv.avi", None),
        ("made/animation_on_twos.mkv", "anime"),
        ("made/prores_422_10bit.mov", "master"),
        ("real/iphone_hlg_rotated.mov", "share"),
        ("made/legacy.flv", None),
    ],
)
def test_it_suggests_a_preset_where_one_fits(shared, name, preset):
    assert upreel_json("inspect", shared / "media" / name)["suggested_preset"] == preset
