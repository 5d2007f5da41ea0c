"""Interlacing and telecine are judged from the pictures, and no distinct picture is lost."""

from fractions import Fraction
from itertools import groupby

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.analysis.scenes import CADENCES, MOTIONS, SIZES, dithered, scene, texture
from tests.video.pipeline import assert_any_range_reads_alike, frames_of, lumas_of, plan_for, restore, warns
from tests.videos import write_video
from training.optics import gaussian
from upreel.analysis.cadence import plan_frames
from upreel.analysis.fields import FieldMeter
from upreel.frames import FrameFormat, Size

NTSC = Fraction(30000, 1001)
LOSSLESS = {"codec": "ffv1", "rate": NTSC}
FLAGGED = {"codec": "mpeg2video", "rate": NTSC, "options": {"flags": "+ildct+ilme"}}
STEP = 3


def moment(number, width=384):
    """A bar that moves over a textured ground."""
    y, x = np.mgrid[:96, :width]
    ground = 90 + 25 * np.sin(x / 9) * np.cos(y / 7)
    return np.where(abs(x - 16 - STEP * number) <= 8, 220, ground).astype(np.uint8)


def moment_of(luma):
    return round((np.flatnonzero(luma[30:60].mean(axis=0) > 170).mean() - 16) / STEP)


def woven(fields, *, bottom_first=False):
    """Frames from the moments that their fields show."""
    frames = []
    for first, second in zip(fields[::2], fields[1::2], strict=False):
        top, bottom = (second, first) if bottom_first else (first, second)
        frames.append(moment(top))
        frames[-1][1::2] = moment(bottom)[1::2]
    return frames


def pulled_down(moments):
    return [number for place, number in enumerate(moments) for _ in range(2 + place % 2)]


def doubled(moments):
    return [number for number in moments for _ in range(2)]


def is_combed(luma):
    return np.abs(np.diff(luma.astype(int), axis=0)).mean(axis=0).max() > 30


@pytest.mark.parametrize("bottom_first", [False, True])
@pytest.mark.parametrize("noise", [0, 10])
def test_interlacing_is_found_though_it_is_flagged_progressive(tmp_path, bottom_first, noise):
    grain = np.random.default_rng(0).normal(0, noise, (20, 96, 384))
    frames = (woven(range(40), bottom_first=bottom_first) + grain).clip(0, 255).astype(np.uint8)
    source = write_video(tmp_path / "tape.avi", frames, **LOSSLESS)
    plan = plan_for(source)
    assert [moment_of(planes[0]) for planes in frames_of(source, plan)] == list(range(40))
    assert plan.timing.rate == 2 * NTSC
    assert_any_range_reads_alike(source, plan, step=3)


def test_progressive_pictures_are_left_alone_though_flagged_interlaced(tmp_path):
    source = write_video(tmp_path / "a.ts", map(moment, range(20)), **FLAGGED)
    assert [moment_of(luma) for luma in lumas_of(source)] == list(range(20))


@pytest.mark.parametrize(
    "picture",
    [
        lambda n, y, x: 128 + 100 * np.sin((y + 0.3 * n) * 3),
        lambda n, y, x: 40 + 180 * (y == 10 + n),
        lambda n, y, x: 40 + 180 * ((y + n) % 2),
        lambda n, y, x: np.random.default_rng(n).integers(0, 255, y.shape),
        lambda n, y, x: np.roll(np.random.default_rng(0).integers(0, 255, y.shape), (n, n), (0, 1)),
    ],
    ids=["drifting stripes", "a falling line", "crawling lines", "snow", "a fine pan"],
)
def test_fine_detail_is_not_taken_for_combing(tmp_path, picture):
    frames = [picture(n, *np.mgrid[:96, :128]).astype(np.uint8) for n in range(30)]
    assert plan_for(write_video(tmp_path / "a.mkv", frames, **LOSSLESS)).timing.cadence == "progressive"


@given(skipped_frames=st.integers(0, 4), bottom_first=st.booleans())
def test_telecine_gives_back_the_films_own_frames(tmp_path_factory, skipped_frames, bottom_first):
    fields = pulled_down(range(32))[2 * skipped_frames :]
    frames = woven(fields, bottom_first=bottom_first)
    source = write_video(tmp_path_factory.mktemp("case") / "a.mkv", frames, **LOSSLESS)
    plan = plan_for(source)
    lumas = [planes[0] for planes in frames_of(source, plan)]
    assert [moment_of(luma) for luma in lumas] == sorted(set(fields))
    assert all(np.array_equal(luma, moment(moment_of(luma))) for luma in lumas[1:])
    assert set(np.diff(plan.timing.ticks.values)) == {5005}
    assert (plan.timing.cadence, plan.warnings) == ("telecined", ())


def test_pictures_split_across_frames_are_put_back_together(tmp_path):
    lumas = lumas_of(write_video(tmp_path / "pal.mkv", woven(doubled(range(20))[1:]), codec="ffv1"))
    assert all(np.array_equal(luma, moment(number)) for number, luma in enumerate(lumas[1:-1], 1))


@pytest.mark.parametrize(
    "fields",
    [
        pulled_down(range(40)) + list(range(40, 60)) + pulled_down(range(60, 100)),
        pulled_down(range(40)) + list(range(40, 45)) + pulled_down(range(45, 85)),
        pulled_down(range(20)) + list(range(20, 80)),
        doubled(range(30)) + pulled_down(range(30, 70)),
        pulled_down(range(22))[:-1] + pulled_down(range(22, 60))[6:-1],
        doubled(range(60)) + list(range(60, 84)),
    ],
    ids=[
        "film and a little video",
        "film and a moment of video",
        "mostly video",
        "progressive then film",
        "an edit",
        "video credits",
    ],
)
def test_mixed_cadence_loses_no_picture(tmp_path, fields):
    source = write_video(tmp_path / "a.mkv", woven(fields), **LOSSLESS)
    plan = restore(source, tmp_path / "out.mp4", 30, encoder_preset="ultrafast")
    lumas = [planes[0] for planes in frames_of(source, plan)]
    assert [number for number, _ in groupby(map(moment_of, lumas))] == sorted(
        set(fields[: len(fields) // 2 * 2])
    )
    assert not any(map(is_combed, lumas))
    assert warns(plan, "cadence is mixed") or plan.timing.cadence == "telecined"
    assert_any_range_reads_alike(source, plan, step=7)


def test_a_still_stretch_of_tape_keeps_the_field_rate(tmp_path):
    fields = [0] * 60 + list(range(20)) + [19] * 60
    plan = plan_for(write_video(tmp_path / "a.mkv", woven(fields), **LOSSLESS))
    assert (plan.frame_count, plan.warnings) == (140, ())


@pytest.mark.parametrize(
    ("fields", "mode", "count"),
    [
        (range(40), "off", 20),
        (doubled(range(20)), "field", 40),
        (range(40), "frame", 20),
        (doubled(range(20)), "ivtc", 20),
        ([0] * 100, "ivtc", pytest.approx(40, abs=1)),
    ],
)
def test_the_option_overrides_what_is_seen(tmp_path, fields, mode, count):
    source = write_video(tmp_path / "a.mkv", woven(fields), **LOSSLESS)
    assert plan_for(source, deinterlace=mode).frame_count == count


def test_an_excerpt_of_interlaced_video_is_the_same_as_that_part_of_the_whole(tmp_path):
    source = write_video(tmp_path / "a.vob", woven(range(110)), **FLAGGED)
    assert np.array_equal(lumas_of(source, start=1.51, duration=0.1), lumas_of(source)[91:97])


def test_no_clip_of_the_quality_set_is_taken_for_interlaced_or_cut(shared):
    plans = [plan_for(path, codec="ffv1") for path in sorted(shared.glob("quality/x*/*/*.mkv"))]
    assert {(plan.frame_count, plan.cuts) for plan in plans} == {(24, ())}


def judged(frames):
    meter = FieldMeter()
    for luma in frames:
        meter.add((luma,) * 3, FrameFormat(Size(*luma.shape[::-1])))
    return plan_frames(meter.finish(), "auto", flagged=False, flagged_bottom_first=False)


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize("cadence", CADENCES)
def test_random_scenes_of_every_size_and_noise_give_one_frame_for_each_picture(cadence, motion):
    first_seed = 1000 + 100 * list(CADENCES).index(cadence) + 10 * MOTIONS.index(motion)
    for seed, size in enumerate(SIZES[:-1], first_seed):
        filmed = scene(seed, cadence, motion, size, noise=(0, 2, 5, 8)[seed // 10 % 4 - seed % 4], frames=30)
        frames = judged(filmed.frames)
        new_pictures = np.flatnonzero(np.diff(filmed.moments, prepend=-1))
        # The first and last fields have a neighbour on one side only.
        assert {*frames.fields[:-1]} ^ {*new_pictures} <= {1, 2, 59}, size
        assert cadence == "progressive" or set(frames.bottom_first) == {filmed.bottom_first}


@pytest.mark.parametrize("side", [2, 4, 8])
@pytest.mark.parametrize("size", [(160, 120), (320, 200)])
def test_dither_is_not_taken_for_combing(size, side):
    picture = texture(np.random.default_rng(side), *size)
    fade = [dithered(picture * (0.3 + step / 60), side) for step in range(30)]
    pan = [dithered(np.roll(picture, step, 1), side) for step in range(30)]
    assert not judged(fade).field_sources.any()
    assert not judged(pan).field_sources.any()


def test_a_hard_edge_that_steps_down_is_not_taken_for_combing():
    frames = np.full((60, 38, 54), 60, np.uint8)
    for number, frame in enumerate(frames):
        frame[number // 5 * 2 :][:8, 20:28] = 20
    assert not judged(frames).field_sources.any()


@pytest.mark.parametrize("length", [3, 10])
def test_a_short_interlaced_insert_is_mended_and_the_rate_is_kept(tmp_path, length):
    film = doubled(range(0, 100, 2)) * 2
    frames = woven([*film, *range(2 * length), *film, *film])
    source = write_video(tmp_path / "a.mkv", frames, **LOSSLESS)
    plan = plan_for(source)
    assert (plan.frame_count, plan.timing.rate) == (len(frames), NTSC)
    assert not any(is_combed(planes[0]) for planes in frames_of(source, plan))
    assert warns(plan, f"{length} interlaced frames")


@pytest.mark.parametrize("speed", [2, 3])
def test_an_insert_is_found_in_a_pan_so_fast_that_all_its_fields_differ_alike(speed):
    noise = np.random.default_rng(speed).normal(size=(96, 512))
    ground = (128 + gaussian(torch.tensor(noise)[None].float(), 2, 2)[0].numpy() * 280).clip(20, 235)
    moments = [number if 200 <= number < 216 else number // 2 * 2 for number in range(600)]
    frames = [np.roll(ground, speed * first, 1)[:, :128].astype(np.uint8) for first in moments[::2]]
    for frame, second in zip(frames, moments[1::2], strict=True):
        frame[1::2] = np.roll(ground, speed * second, 1)[1::2, :128]
    assert np.flatnonzero(judged(frames).field_sources).tolist() == list(range(100, 108))


def test_film_at_25_with_a_field_repeated_twice_a_second_gets_its_24_back(tmp_path):
    fields = [number for number in range(72) for _ in range(3 if number % 12 == 11 else 2)]
    source = write_video(tmp_path / "a.mkv", woven(fields), codec="ffv1", rate=25)
    plan = plan_for(source)
    assert [moment_of(planes[0]) for planes in frames_of(source, plan)] == list(range(72))
    assert set(np.diff(plan.timing.ticks.values)) == {5000}


def test_real_hard_telecine_comes_out_at_one_rate(shared):
    timing = plan_for(shared / "real/telecine-hard.mkv").timing
    assert (timing.rate, set(np.diff(timing.ticks.values))) == (Fraction(24000, 1001), {5005})
