"""A folder of stills: its rate, timecode and transfer, its gaps, and the sound that goes with it."""

from fractions import Fraction

import av
import numpy as np
import pytest

from tests.scans import make_reel
from tests.sounds import make_sound, pitches_at, samples_of
from tests.video.pipeline import plan_for, restore, warns
from tests.videos import make_video
from upreel.errors import SourceError


@pytest.mark.parametrize(
    ("stated", "given", "rate"),
    [(18, None, 18), (23.976, None, Fraction(24000, 1001)), (24, "50/3", Fraction(50, 3)), (None, None, 25)],
)
def test_the_rate_is_the_given_one_or_the_headers_or_said_to_be_assumed(tmp_path, stated, given, rate):
    make_reel(tmp_path / "reel", 4, rate=stated)
    plan = plan_for(tmp_path / "reel", source_fps=given)
    assert (plan.timing.rate, warns(plan, "25 frames a second is assumed")) == (rate, stated is None)


@pytest.mark.parametrize(("transfer", "tagged"), [(1, 2), (3, 2), (2, 8), (6, 1)])
def test_timecode_is_kept_and_log_or_linear_is_never_tagged_as_video(tmp_path, transfer, tagged):
    make_reel(tmp_path / "reel", 3, rate=24, timecode="01:02:03:04", transfer=transfer)
    plan = restore(tmp_path / "reel", tmp_path / "out.mov", codec="h264")
    with av.open(tmp_path / "out.mov") as result:
        assert result.streams.video[0].metadata["timecode"] == "01:02:03:04"
        assert next(result.decode(video=0)).color_trc == tagged
    assert warns(plan, "--lut") == (tagged == 2)
    assert plan_for(tmp_path / "out.mov").pictures.colorimetry.transfer == tagged


def test_missing_numbers_and_stray_pictures_are_named(tmp_path):
    make_reel(reel := tmp_path / "reel", 9, rate=24)
    for number in (86402, 86403, 86404, 86407):
        (reel / f"reel.{number:07}.dpx").unlink()
    (reel / "poster.jpg").write_bytes(b"not even a picture")
    plan = restore(reel, tmp_path / "out.mkv")
    assert plan.frame_count == 5
    assert warns(plan, "numbered 86402 to 86404, 86407 are missing")
    assert warns(plan, "poster.jpg")


@pytest.mark.parametrize(
    ("name", "container", "options", "heard"),
    [
        ("a.wav", "mkv", {}, [440, 880]),
        ("a.wav", "mp4", {"audio_offset": 0.5}, [0, 440]),
        ("a.wav", "mov", {"audio_offset": -0.5}, [880, 0]),
        ("a.mp3", "mkv", {"audio_offset": -0.5}, [880, 0]),
        ("a.flac", "mkv", {"start": 0.5}, [880, 0]),
    ],
)
def test_a_sound_file_plays_in_step(tmp_path, name, container, options, heard):
    make_reel(tmp_path / "reel", 18, rate=18)
    sound = make_sound(tmp_path / name, [440, 880], seconds=0.5)
    plan = restore(tmp_path / "reel", output := tmp_path / f"out.{container}", audio=sound, **options)
    for times in ([0.03, 0.53], [0.37, 0.87]):
        assert pitches_at(output, times) == heard
    assert not plan.warnings


def test_sound_of_another_length_is_kept_whole_with_a_warning(tmp_path):
    make_reel(tmp_path / "reel", 9, rate=18)
    sound = make_sound(tmp_path / "a.wav", [440], "-c:a", "pcm_s24le")
    plan = restore(tmp_path / "reel", tmp_path / "out.mkv", audio=sound, archival=True)
    assert warns(plan, "a.wav lasts 1.00 s and the picture 0.50 s")
    assert np.array_equal(samples_of(tmp_path / "out.mkv"), samples_of(sound))


def test_added_sound_plays_by_default_and_an_offset_alone_moves_the_sources(tmp_path):
    source = make_video(tmp_path / "a.mkv", 25, audio=True)
    restore(source, tmp_path / "out.mkv", audio=[make_sound(tmp_path / "a.de.wav", [880])] * 2)
    with av.open(tmp_path / "out.mkv") as result:
        assert [(s.language, bool(s.disposition)) for s in result.streams.audio] == [
            (None, False),
            ("ger", True),
        ]
    restore(source, tmp_path / "late.mkv", audio_offset=0.5)
    assert pitches_at(tmp_path / "late.mkv", [0.3, 0.6]) == [0, *pitches_at(source, [0.1])]


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "no sound"), (b"words", "no sound")]
)
def test_a_sound_file_that_cannot_be_read_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(SourceError, match=f"a.wav: {cause}"):
        plan_for(make_video(tmp_path / "a.mkv", 2), audio=tmp_path / "a.wav")
