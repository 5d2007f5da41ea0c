"""Blends, captures, overlays and resizing are undone: no frame is combed, doubled or out of order."""

from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from tests.analysis.histories import (
    BAND,
    BLENDS,
    HEIGHT,
    NTSC,
    PICTURE_STEP,
    TICKER_STEP,
    WIDTH,
    as_bytes,
    blended,
    ground,
    history,
    interlaced,
    lettering,
    places,
    view,
    with_ticker,
)
from tests.video.pipeline import assert_any_range_reads_alike, frames_of, plan_for, warns
from tests.videos import write_video

KINDS = ("video", "3:2", "2:2", *BLENDS)


def read(folder, frames, rate=NTSC, **options):
    source = write_video(folder / "in.mkv", frames, codec="ffv1", rate=rate)
    plan = plan_for(source, **options)
    return plan, [planes[0] for planes in frames_of(source, plan)]


def moments(lumas, strip, step=PICTURE_STEP, most_error=4, spared=0):
    """The moment that each frame shows, which both of its fields must show cleanly."""
    even, odd, errors = np.transpose([places(luma, strip, step) for luma in lumas])
    assert even.tolist() == odd.tolist(), "combed"
    assert np.count_nonzero(errors[1:-1] > most_error) <= spared, "ghosts"
    return even.astype(int)


def random_history(seed):
    random, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    return history(
        seed,
        kind,
        ticker=kind not in BLENDS and random.random() < 0.5,
        edits=random.integers(3),
        capture=random.choice([1, 1, 2, Fraction(6, 5), Fraction(12, 5)]),
        losses=random.choice([0, 2]),
    )


@pytest.mark.parametrize("seed", range(24))
def test_random_histories_give_every_picture_whole_and_in_order(tmp_path, seed):
    made = random_history(seed)
    plan, lumas = read(tmp_path, made.frames, made.rate)
    # An edit or a loss may take away the only clean field of a blended picture.
    broken = made.breaks * (plan.timing.cadence == "blended")
    shown = moments([luma[: BAND - 8] for luma in lumas], made.scene, most_error=7, spared=broken)
    assert np.diff(shown).min() >= 0
    assert len(set(shown)) >= made.pictures - 3 * (plan.timing.cadence == "blended")
    if made.has_ticker:
        assert np.diff(moments([luma[BAND:] for luma in lumas], lettering(), TICKER_STEP, 25)).min() >= 0


@pytest.mark.parametrize("conversion", BLENDS)
@pytest.mark.parametrize("fades", [False, True], ids=["clean fields", "unmixed"])
def test_a_blended_conversion_gives_each_picture_once_at_its_own_rate(tmp_path, conversion, fades):
    (film_rate, rate), scene = BLENDS[conversion], ground(1)
    step, pictures = float(film_rate / rate / 2), [view(scene, PICTURE_STEP * n) for n in range(60)]
    fields = blended(pictures, step, 1 if fades else step, 100, start=0.17)
    plan, lumas = read(tmp_path, as_bytes(interlaced(fields, bottom_first=fades)), rate)
    assert moments(lumas, scene, most_error=2.5).tolist() == list(range(round(99 * step + 0.17) + 1))
    assert (plan.timing.rate, plan.timing.is_steady, plan.warnings) == (film_rate, True, ())
    assert_any_range_reads_alike(tmp_path / "in.mkv", plan, step=11)


def test_video_that_was_blended_to_another_standard_is_deinterlaced_with_a_warning(tmp_path):
    pictures = [view(ground(2), 5 * n) for n in range(90)]
    plan, lumas = read(tmp_path, as_bytes(interlaced(blended(pictures, 50 / 59.94, 1, 100))))
    assert len(lumas) == 100
    assert warns(plan, "blended from 50 pictures a second")


@pytest.mark.parametrize("capture", [2, Fraction(6, 5), Fraction(12, 5)])
def test_a_capture_at_a_higher_rate_gives_each_field_once_and_evenly(tmp_path, capture):
    scene = ground(3)
    order = [*range(40), *[39] * 20, *range(40, 80)]
    frames = as_bytes(interlaced([view(scene, PICTURE_STEP * n) for n in order]))
    plan, lumas = read(tmp_path, [frames[int(n / capture)] for n in range(int(50 * capture))], 25 * capture)
    assert moments(lumas, scene).tolist() == order
    assert set(np.diff(plan.timing.ticks.values)) == {2400}
    assert_any_range_reads_alike(tmp_path / "in.mkv", plan, step=13)


def test_a_lost_frame_is_a_pause_at_a_constant_rate_which_fps_fills(tmp_path):
    frames = as_bytes(interlaced([view(ground(4), PICTURE_STEP * n) for n in range(40)]))
    frames[10] = frames[9]
    plan, _ = read(tmp_path, frames, 25)
    assert plan.retiming.befores.values.tolist() == [*range(20), 19, 19, *range(20, 38)]
    assert (plan.as_written.timing.rate, plan.retiming.phases.values.any()) == (50, False)
    filled = plan_for(tmp_path / "in.mkv", fps=50).retiming
    assert [filled.phase(number) for number in range(19, 23)] == pytest.approx([0, 1 / 3, 2 / 3, 0], abs=1e-3)
    assert plan_for(tmp_path / "in.mkv", fps=25).retiming.phase(10) == pytest.approx(1 / 3, abs=1e-3)


@pytest.mark.parametrize("kind", ["3:2", "2:2"])
def test_a_ticker_is_deinterlaced_and_the_film_above_it_is_left_whole(tmp_path, kind):
    scene, numbers = ground(5), np.arange(32).repeat(np.resize([2, 3] if kind == "3:2" else 2, 32))
    fields = with_ticker([view(scene, PICTURE_STEP * n) for n in numbers])
    plan, lumas = read(tmp_path, as_bytes(interlaced(fields)))
    film = as_bytes(view(scene, PICTURE_STEP * n) for n in range(32))
    assert np.array_equal(np.array(lumas)[:, : BAND - 24], np.array(film)[:, : BAND - 24])
    assert set(np.diff(moments([luma[BAND:] for luma in lumas], lettering(), TICKER_STEP, 25))) <= {2, 3}
    assert_any_range_reads_alike(tmp_path / "in.mkv", plan, step=7)


def test_a_ticker_that_moves_once_a_frame_is_left_alone(tmp_path):
    frames = as_bytes(with_ticker([view(ground(5), PICTURE_STEP * n) for n in range(30)]))
    assert np.array_equal(read(tmp_path, frames)[1], frames)


@pytest.mark.parametrize("bottom_first", [False, True])
def test_a_still_picture_with_a_ticker_is_video(tmp_path, bottom_first):
    frames = as_bytes(interlaced(with_ticker([view(ground(6), 0)] * 48), bottom_first))
    lumas = read(tmp_path, frames)[1]
    assert moments([luma[BAND:] for luma in lumas], lettering(), TICKER_STEP, 25).tolist() == list(range(48))


@pytest.mark.parametrize("bottom_first", [False, True])
@pytest.mark.parametrize("speed", [2, 4])
def test_a_consoles_tiles_are_video_though_they_move_by_their_own_size(tmp_path, speed, bottom_first):
    level = (
        np.random.default_rng(speed).choice([30.0, 110, 210], (HEIGHT // 2, 200)).repeat(2, 0).repeat(2, 1)
    )
    frames = as_bytes(interlaced([view(level, speed * n) for n in range(40)], bottom_first))
    assert moments(read(tmp_path, frames)[1], level, speed, 50).tolist() == list(range(40))


def resized(frames, height, kernel, bars=(0, 0)):
    pictures = (Image.fromarray(frame).resize((WIDTH, height), kernel) for frame in frames)
    return [np.pad(picture, [bars, (0, 0)], constant_values=16) for picture in pictures]


@pytest.mark.parametrize(
    ("height", "kernel", "bars"),
    [(168, Image.BICUBIC, (0, 0)), (252, Image.BILINEAR, (0, 0)), (140, Image.LANCZOS, (11, 13))],
)
def test_an_enlargement_of_combed_frames_is_undone(tmp_path, height, kernel, bars):
    scene = ground(7)
    frames = as_bytes(interlaced([view(scene, PICTURE_STEP * n) for n in range(40)]))
    plan, lumas = read(tmp_path, resized(frames, height, kernel, bars))
    pictures = resized([luma[bars[0] :][:height] for luma in lumas], HEIGHT, Image.LANCZOS)
    assert moments(pictures, scene).tolist() == list(range(40))
    assert (plan.timing.rate, plan.warnings) == (2 * NTSC, ())
    assert_any_range_reads_alike(tmp_path / "in.mkv", plan, step=9)


def test_combs_that_were_shrunk_are_softened_with_a_warning(tmp_path):
    fields = [view(ground(8), 3 * n) for n in range(40)]
    frames = resized(as_bytes(interlaced(fields)), 88, Image.BICUBIC)
    plan, lumas = read(tmp_path, frames)
    mixed = np.array(resized(as_bytes(np.add(fields[::2], fields[1::2]) / 2), 88, Image.BICUBIC), float)
    assert abs(lumas - mixed).mean() < abs(frames - mixed).mean() / 2
    assert warns(plan, "resized while interlaced")


@pytest.mark.parametrize("drift", [0, 0.7])
def test_stripes_in_an_enlarged_picture_are_not_taken_for_combs(tmp_path, drift):
    rows = np.arange(HEIGHT)[:, None]
    frames = as_bytes(
        view(ground(9), 4 * n) + 20 * np.cos(np.pi * (rows + drift * n) * 0.9) for n in range(30)
    )
    frames = resized(frames, 168, Image.BICUBIC)
    assert np.array_equal(read(tmp_path, frames)[1], frames)


@pytest.mark.parametrize("seed", range(4))
def test_film_that_was_edited_after_its_telecine_has_a_constant_rate(tmp_path, seed):
    made = history(seed, "3:2", edits=2)
    plan, _ = read(tmp_path, made.frames)
    assert plan.as_written.timing.is_steady


def test_a_real_disc_that_lacks_a_frame_has_a_constant_rate(shared):
    timing = plan_for(shared / "real/vhs-zoom.mpg").as_written.timing
    assert set(np.diff(timing.ticks.values)) == {2400}


@pytest.mark.parametrize("damage", [{"capture": 2}, {"losses": 2}], ids=["doubled", "inserted"])
def test_a_capture_keeps_every_frame_if_its_fields_are_to_be_left_alone(tmp_path, damage):
    made = history(1, "video", **damage)
    plan, lumas = read(tmp_path, made.frames, made.rate, deinterlace="off")
    assert np.array_equal(lumas, made.frames) and not plan.retiming
