"""Which stretches are blank tape, and what leaving them out does to the other streams."""

import av
import numpy as np
import pytest

import upreel
from tests.tapes import SIZE, black, blue, recording, snow, write_capture
from tests.video.pipeline import lines_of, plan_for, restore
from tests.videos import ffmpeg, number_of, picture, read_numbers
from upreel.errors import SourceError
from upreel.video.reader import read_frames
from upreel.video.sources.kinds import source_at

SILENCE, TONE = "anullsrc=r=48000:cl=mono", "sine=440:r=48000"
VOICE = "aevalsrc='0.3*sin(2*PI*200*t)*lt(mod(t,0.6),0.3)':s=48000"
BEFORE, AFTER = recording(0, 10), recording(10, 10, shot=1)


def with_words(frames, rows):
    marked = np.full(SIZE[::-1], frames[0][0])
    marked[rows, 30:60:3] = 235
    return [(marked, *frames[0][1:])] * len(frames)


def dimmed(frames, gains, noise=0):
    rng = np.random.default_rng(1)
    return [
        (16 + (luma - 16.0) * gain + rng.normal(0, noise, luma.shape), 128, 128)
        for (luma, *_), gain in zip(frames, np.broadcast_to(gains, len(frames)), strict=True)
    ]


def gravel_pan(count):
    ground = snow(1)[0][0]
    return [(np.roll(ground, 3 * number, axis=1), 128, 128) for number in range(count)]


def stars(count):
    sky = np.full(SIZE[::-1], 16)
    sky[20, 40] = sky[61, 77] = 200
    return [(sky, 128, 128)] * count


def blanks_in(tmp_path, frames, sound):
    plan = plan_for(write_capture(tmp_path / "tape.mkv", frames, sound))
    found = (each for each in plan.stretches if each.is_blank)
    return [(kind, round((end - start) * 25)) for kind, start, end in found]


@pytest.mark.parametrize(
    ("middle", "sound", "expected"),
    [
        (snow(8), VOICE, ("snow", 8)),
        (snow(4) + dimmed(snow(30), 0.3) + snow(1) * 3, TONE, ("snow", 37)),
        (black(3) + snow(8) + blue(2), TONE, ("snow", 13)),
        (with_words(blue(8), np.s_[10:16]), TONE, ("blue", 8)),
        (black(30), TONE, ("black", 30)),
        (dimmed(recording(0, 30), 0, noise=3), None, ("black", 30)),
        (BEFORE[-1:] * 60, SILENCE, ("frozen", 60)),
    ],
    ids=["snow", "starved", "muted first", "player's words", "black with hum", "noisy black", "frozen"],
)
def test_blank_tape_is_found_to_the_frame(tmp_path, middle, sound, expected):
    assert blanks_in(tmp_path, BEFORE + middle + AFTER, sound) == [expected]


@pytest.mark.parametrize(
    ("middle", "sound"),
    [
        (dimmed(recording(0, 40), 0.08, noise=1.5), SILENCE),
        (dimmed(recording(10, 20), np.linspace(1, 0, 20)) + black(40), SILENCE),
        (with_words(black(100), np.s_[44:50]), SILENCE),
        (with_words(blue(100), np.s_[44:50]), SILENCE),
        ([(picture(0, SIZE, 2), 128, 128)] * 100, SILENCE),
        (BEFORE[-1:] * 60, TONE),
        (black(60), VOICE),
        ([(150, 160, 110)] * 40, SILENCE),
        (gravel_pan(20), SILENCE),
        (snow(1) * 20, SILENCE),
        ([(100 + (luma - 100) / 6, 128, 128) for luma, *_ in snow(20)], SILENCE),
        (stars(40), SILENCE),
        (snow(2), SILENCE),
    ],
    ids=[
        "dark",
        "fade",
        "card",
        "blue card",
        "slide",
        "sound",
        "lens cap",
        "sky",
        "gravel",
        "still gravel",
        "fog",
        "stars",
        "dropout",
    ],
)
def test_what_was_recorded_is_not_blank(tmp_path, middle, sound):
    assert blanks_in(tmp_path, BEFORE + middle + AFTER, sound) == []


def test_blanks_count_for_nothing_in_the_crop_or_the_cadence(tmp_path):
    barred = [(np.pad(luma[12:-12], ((12, 12), (0, 0)), constant_values=16), 128, 128) for luma, *_ in BEFORE]
    plan = plan_for(write_capture(tmp_path / "tape.mkv", barred + snow(40) + blue(10)), crop="auto")
    assert (tuple(plan.pictures.geometry.crop), plan.timing.cadence) == ((0, 12, 0, 12), "progressive")
    assert [plan.is_blank(shot) for shot in plan.shots] == [False, True]


def test_a_tape_that_is_all_blank_cannot_be_dropped(tmp_path):
    with pytest.raises(SourceError, match="blank from start to end"):
        plan_for(write_capture(tmp_path / "tape.mkv", blue(10)), blanks="drop")


def test_frames_are_read_across_a_long_gap(tmp_path):
    tape = write_capture(tmp_path / "tape.mkv", BEFORE + blue(150) + AFTER, None, "-g", 12)
    frames = read_frames(source_at(tape), plan_for(tape, blanks="drop"), 7, 13)
    assert [number_of(frame[0]) for frame in frames] == list(range(7, 13))


def test_subtitles_close_up_across_more_blanks_than_ffmpeg_would_nest(tmp_path):
    tape = write_capture(tmp_path / "tape.mkv", (recording(0, 3) + blue(6)) * 110, None)
    (tmp_path / "tape.srt").write_text("1\n00:00:36,000 --> 00:00:36,100\nlate\n")
    restore(tape, tmp_path / "out.mkv", blanks="drop", subtitles=str(tmp_path / "tape.srt"))
    assert lines_of(tmp_path / "out.mkv") == [(12, "late")]


@pytest.mark.parametrize(("container", "slow"), [("mkv", 1), ("mp4", 1), ("mkv", 2)])
def test_sound_subtitles_and_chapters_close_up_with_the_pictures(tmp_path, container, slow):
    frames = snow(25) + recording(0, 25) + blue(50) + recording(25, 25, 1) + snow(25) + recording(50, 25)
    # There is a beep half a second into each recording, and a loud tone through the blanks.
    is_blank = "lt(t,1)+between(t,2,4)+between(t,5,6)"
    sound = f"aevalsrc='0.5*sin(2*PI*1000*t)*gt({is_blank}+between(mod(t,1),0.5,0.6),0)':s=48000"
    write_capture(tmp_path / "bare.mkv", frames, sound, "-c:a", "flac")
    lines = [("01,200", "02,500", "one"), ("03,000", "03,500", "lost"), ("06,200", "06,600", "three")]
    (tmp_path / "lines").write_text(
        "".join(f"1\n00:00:{a} --> 00:00:{b}\n{text}\n\n" for a, b, text in lines)
    )
    marks = "".join(f"[CHAPTER]\nTIMEBASE=1/1\nSTART={at}\nEND={at + 3}\ntitle=at {at}\n" for at in (0, 3, 6))
    (tmp_path / "marks").write_text(f";FFMETADATA1\n{marks}")
    inputs = [word for name in ("bare.mkv", "lines", "marks") for word in ("-i", tmp_path / name)]
    ffmpeg(*inputs, "-map", 0, "-map", 1, "-c", "copy", tmp_path / "tape.mkv")
    output = tmp_path / f"out.{container}"
    if slow == 1:
        restore(tmp_path / "tape.mkv", output, blanks="drop")
        assert read_numbers(output) == list(range(75))
    else:
        upreel.restore(tmp_path / "tape.mkv", output, blanks="drop", slow=2, model="nearest", scale=1)
    assert lines_of(output) == [(0.2 * slow, "one"), (2.2 * slow, "three")]
    with av.open(output) as result:
        assert [each["start"] * each["time_base"] for each in result.chapters()] == [0, slow, 2 * slow]
        samples = np.concatenate([frame.to_ndarray()[0] for frame in result.decode(audio=0)])
    loud = np.flatnonzero(abs(samples) > samples.max() / 2) / 48000 / slow
    assert np.allclose(
        loud[np.diff(loud, prepend=-1) > 0.1], [0.5, 1.5, 2.5], atol=0.002 if slow == 1 else 0.03
    )
