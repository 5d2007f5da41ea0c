import pytest

from tests.commands import QUICK, upreel_json
from tests.videos import ffmpeg, make_video, read_planes


@pytest.fixture
def box(tmp_path):
    """A rip of a DVD, and a clip that is nothing of the kind."""
    clip = make_video(tmp_path / "box" / "clip.mkv", 3)
    ffmpeg("-i", clip, "-vf", "scale=352:480", "-c:v", "mpeg2video", "-q:v", 2, clip.with_name("disc.mpg"))
    return clip.parent


def options_of(job):
    return upreel_json("status", job["id"])[0]["options"]


def test_each_video_gets_its_own_suggestion_and_is_not_made_twice(box):
    clip, disc = upreel_json("restore", box, "--suggest", *QUICK)
    assert "crop" not in options_of(clip) and options_of(disc)["crop"] == "auto"
    assert len(read_planes(disc["output"])[0][0]) == 1080
    assert [job["id"] for job in upreel_json("restore", box, "--suggest", *QUICK)] == [clip["id"], disc["id"]]
    assert upreel_json("inspect", box / "disc.mpg", "--suggest")["output"]["height"] == 1080


def test_a_suggestion_yields_to_what_was_named_even_at_its_default(box):
    (job,) = upreel_json("restore", box / "disc.mpg", "--suggest", "--crop", "off", "--scale", 1, *QUICK)
    assert options_of(job).keys() & {"crop", "fit", "drop_repeats"} == {"drop_repeats"}


def test_a_master_takes_no_suggestion(box):
    (job,) = upreel_json("restore", box / "disc.mpg", "--suggest", "--preset", "copy")
    assert not options_of(job).keys() & {"crop", "fit", "drop_repeats"}
