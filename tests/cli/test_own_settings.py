"""The TOML file beside a video: settings for its shots, and its parts."""

import av
import numpy as np
import pytest

from tests.commands import QUICK, files_in, refusal, upreel, upreel_json
from tests.tapes import blue, recording, write_capture
from tests.videos import make_video, picture, read_numbers, read_planes, write_video

STEADIED = '[[shot]]\nstart = "0:00.8"\nend = 1.6\nrepair = "flicker"\n'


@pytest.fixture
def flickering(tmp_path):
    """One shot of two seconds, whose brightness jumps from frame to frame."""
    gains = np.random.default_rng(0).uniform(0.85, 1, 50)
    return write_video(tmp_path / "in" / "a.mkv", [(picture(0) * gain).astype(np.uint8) for gain in gains])


def changed_frames(output, plain):
    pairs = enumerate(zip(read_planes(output), read_planes(plain), strict=True))
    return [number for number, (one, other) in pairs if (one[0] != other[0]).any()]


@pytest.mark.parametrize("command", [["restore"], ["ingest", "--local", "--settle", "0"]])
def test_a_shots_settings_reach_its_frames_and_no_others(flickering, tmp_path, command):
    upreel("restore", flickering, "-o", tmp_path / "plain.mkv", *QUICK)
    (flickering.parent / "a.mkv.upreel.toml").write_text(STEADIED)
    upreel(*command, flickering.parent, "-o", tmp_path / "out", *QUICK, "--segment-seconds", 0.5)
    changed = changed_frames(tmp_path / "out" / "a.mkv", tmp_path / "plain.mkv")
    assert set(changed) <= set(range(20, 40)) and len(changed) > 15


def test_the_model_follows_a_shots_noise_removal(tmp_path):
    source = make_video(tmp_path / "a.mkv", 8, (48, 32), cuts=[4])
    for name, flags in [("usual", []), ("own", ["--shot", "start=0.17,end=9,denoise=1,sharpen=2"])]:
        upreel("restore", source, "-o", tmp_path / f"{name}.mkv", "--codec", "ffv1", *flags)
    assert changed_frames(tmp_path / "own.mkv", tmp_path / "usual.mkv") == [4, 5, 6, 7]


def test_redo_takes_up_the_shots_as_they_are_now(flickering, tmp_path):
    (job,) = upreel_json("restore", flickering, *QUICK)
    upreel("restore", flickering, "-o", tmp_path / "plain.mkv", *QUICK)
    (flickering.parent / "A.upreel.toml.txt").write_text(STEADIED)
    upreel("redo", job["id"])
    assert changed_frames(job["output"], tmp_path / "plain.mkv")


def test_listed_parts_are_cut_named_and_dated(tmp_path):
    source = write_capture(tmp_path / "tape.mkv", recording(0, 20) + blue(10) + recording(30, 20, 1))
    (tmp_path / "tape.upreel.toml").write_text(
        '[[part]]\nstart = 0\ndate = 1994\n[[part]]\nstart = 1.6\ndate = 1995-06-01\ntitle = "Zoo: day 1"'
    )
    upreel("restore", source, "-o", tmp_path / "out", *QUICK)
    first, second = files_in(tmp_path / "out")
    assert (first, second) == ("1994 tape.mkv", "1995-06-01 tape Zoo day 1.mkv")
    assert read_numbers(tmp_path / "out" / first) == [*range(20), *range(30, 40)]
    with av.open(tmp_path / "out" / second) as part:
        assert part.metadata["title"] == "Zoo: day 1"
    assert upreel_json("inspect", source, "--split", "off")["parts"] == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[shot]]\nstart = 1", "shot 1 end: is missing"),
        ("[[shot]]\nstart = 2\nend = 1", "shot 1: the end must come after"),
        (f"{STEADIED}[[shot]]\nstart = 1\nend = 2\ndenoise = 7", "shot 2 denoise: write auto, or a number"),
        (f"{STEADIED}scale = 2", "scale cannot be set here"),
        ('[shot]\nstart = 1\nend = 2\nrepair = "hum"', "hum is a repair of sound"),
        ("[[shots]]\nstart = 1", "did you mean shot?"),
        ('[[part]]\nstart = 1\ndate = "01/02/94"', "part 1 date: write it as 1994"),
    ],
)
def test_a_mistake_names_the_file_and_the_entry(tmp_path, text, said):
    (tmp_path / "a.mkv.upreel.toml").write_text(text)
    line = refusal("restore", make_video(tmp_path / "a.mkv", 1), *QUICK)
    assert "a.mkv.upreel.toml" in line and said in line


def test_in_a_drop_folder_a_mistake_stops_one_video_and_locks_hold(flickering, tmp_path):
    make_video(flickering.parent / "b.mkv", 1)
    (flickering.parent / "a.mkv.upreel.toml").write_text(STEADIED)
    (flickering.parent / "b.mkv.upreel.toml").write_text("scale = true")
    flags = ["-o", tmp_path / "out", "--local", "--settle", 0, "--lock", "repair", *QUICK]
    assert "shot may not be changed" in upreel("ingest", flickering.parent, *flags, status=1).stderr
    (job,) = upreel_json("status")
    assert "shot" not in upreel_json("status", job["id"])[0]["options"]
