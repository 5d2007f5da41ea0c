import numpy as np
import pytest

from tests.reels import SIZE, as_clip, filmed, measure, mended, rms, view
from tests.stages.contract import assert_same_however_cut
from upreel.frames import Size
from upreel.repairs.flicker.measure import FlickerAnalyser
from upreel.repairs.flicker.mottle import Demottle
from upreel.repairs.flicker.stage import Deflicker
from upreel.stages.stage import Cascade, Shot

COUNT = 40
TIMES = np.arange(COUNT)[:, None, None]
DOWN, ACROSS = np.linspace(-1, 1, SIZE.height)[:, None], np.linspace(-1, 1, SIZE.width)
PAN = np.array([view(1.7 * time, 0.4 * time) for time in range(COUNT)])


def noise(level, seed=0):
    return np.random.default_rng(seed).normal(0, level, (COUNT, 1, 1))


def steadied(lumas, chromas=None, strength=1.0, **coding):
    frames, format = filmed(lumas, chromas, **coding)
    flicker = measure(FlickerAnalyser, frames, format)
    return flicker, *mended(Deflicker(Shot(range(len(frames))), flicker, strength), frames, format)


def unsteadiness(lumas, truth):
    return rms(np.diff(lumas - truth, axis=0))


FLICKERS = {
    "gain": lambda lumas: lumas * (1 + noise(0.05)),
    "uneven": lambda lumas: lumas * (1 + noise(0.06) * ACROSS * DOWN + noise(0.04, 1) * (ACROSS**2 - 0.3)),
    "fog": lambda lumas: lumas + noise(5),
    "gamma": lambda lumas: 219 * (lumas.clip(0) / 219) ** (1 + noise(0.07)),
    "mains": lambda lumas: lumas * (1 + 0.07 * np.sin(0.9 * TIMES + DOWN)),
}


@pytest.mark.parametrize("kind", FLICKERS)
def test_flicker_is_found_and_removed_during_a_pan(kind):
    damaged = FLICKERS[kind](PAN)
    flicker, lumas, _ = steadied(damaged)
    assert flicker.found
    assert unsteadiness(lumas, PAN) < unsteadiness(damaged, PAN) / 4
    assert rms(lumas - PAN) < rms(damaged - PAN) / 2


@pytest.mark.parametrize("coding", [{"bit_depth": 10}, {"full_range": True, "chroma_step": (4, 1)}])
def test_any_coding_is_steadied_alike(coding):
    damaged = FLICKERS["gain"](PAN)
    assert rms(steadied(damaged, **coding)[1] - steadied(damaged)[1]) < 0.5


FLASH = 80 * (TIMES >= 20) * 0.5 ** abs(TIMES - 20)
CHANGES_OF_LIGHT = {
    "fade out": PAN * ((34 - TIMES) / 14).clip(0, 1),
    "flash": PAN + FLASH,
    "lamp": PAN * np.where(TIMES < 18, 0.5, 1),
}


@pytest.mark.parametrize("kind", CHANGES_OF_LIGHT)
def test_a_change_of_light_is_not_flicker_and_outlasts_its_repair(kind):
    truth = CHANGES_OF_LIGHT[kind]
    assert not measure(FlickerAnalyser, *filmed(truth)).found
    _, lumas, _ = steadied(truth * (1 + noise(0.03)))
    assert abs((lumas - truth).mean((1, 2))).max() < 8


def test_something_bright_that_darts_about_is_not_flicker():
    lumas = PAN.copy()
    for luma, left in zip(lumas, np.random.default_rng(0).integers(-40, 120, COUNT), strict=True):
        luma[30:90, max(0, left) : left + 50] = 210
    assert not measure(FlickerAnalyser, *filmed(lumas)).found


def test_slow_surges_are_levelled_too():
    gains = np.convolve(np.random.default_rng(3).normal(0, 0.03, COUNT + 9), 0.8 ** np.arange(10), "valid")
    damaged = PAN * (1 + gains[:, None, None])
    assert (steadied(damaged)[1] - PAN).mean((1, 2)).std() < (damaged - PAN).mean((1, 2)).std() / 2


def test_bars_neither_hide_flicker_nor_are_given_any():
    bars = ((0, 0), (40, 40), (20, 20))
    flicker, lumas, _ = steadied(np.pad(PAN + noise(4), bars))
    assert flicker.found
    assert not lumas[:, :40].any()
    assert unsteadiness(lumas, np.pad(PAN, bars)) < 1


def test_colour_is_steadied_only_if_it_flickers():
    colours = np.stack([(PAN - 100) / 3, (100 - PAN) / 4], 1)
    damaged = FLICKERS["gain"](PAN)
    assert np.array_equal(steadied(damaged, colours)[2], np.rint(colours[..., ::2, ::2]))
    tinted = colours + np.stack([noise(6, 1), noise(6, 2)], 1) * PAN[:, None] / 219
    assert unsteadiness(steadied(damaged, tinted)[2], colours[..., ::2, ::2]) < 1


def test_half_strength_leaves_half():
    damaged = FLICKERS["gain"](PAN)
    left = unsteadiness(steadied(damaged, strength=0.5)[1], PAN) / unsteadiness(damaged, PAN)
    assert left == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("fine_motion", [True, False])
def test_mottle_is_removed_however_the_shot_is_cut(fine_motion):
    truth = PAN[:9]
    damaged = truth + np.array([view(seed=1 + number, finest=0.2) - 100 for number in range(9)]) / 16
    frames, format = filmed(damaged)
    flicker = measure(FlickerAnalyser, frames, format)
    gains = Deflicker(Shot(range(9)), flicker, 1)
    both = Cascade([gains, Demottle(Shot(range(9), needs_fine_motion=fine_motion), flicker, 1)])
    without, result = (unsteadiness(mended(stage, frames, format)[0], truth) for stage in (gains, both))
    assert result < 0.6 * without
    assert_same_however_cut(both, as_clip(frames, format), lengths=[4])


@pytest.mark.parametrize("size", [Size(32, 32), Size(701, 33), Size(33, 301)])
@pytest.mark.parametrize("contrast", [0, 1])
def test_odd_and_blank_pictures_come_through(size, contrast):
    truth = np.array([60 + contrast * (view(size=size) - 100) / 2] * 3)
    frames, format = filmed(truth)
    flicker = measure(FlickerAnalyser, frames, format)
    stages = Cascade([Deflicker(Shot(range(3)), flicker, 1), Demottle(Shot(range(3)), flicker, 1)])
    assert abs(mended(stages, frames, format)[0] - truth).max() < 0.6


def test_black_frames_and_single_frames_need_nothing():
    assert measure(FlickerAnalyser, *filmed(PAN[:9] * 0)) is None
    assert measure(FlickerAnalyser, *filmed(PAN[:1])) is None


def test_lights_that_change_more_in_colour_than_in_brightness_are_not_flicker():
    swing = np.sin(0.9 * TIMES)
    chromas = np.stack([PAN * swing * -0.2, PAN * swing * 0.2], 1)
    assert not steadied(PAN * (1 + 0.05 * swing), chromas)[0].found
    assert steadied(PAN * (1 + 0.05 * swing))[0].found


LAMP = np.exp(-((ACROSS + 0.6) ** 2 + (DOWN - 0.7) ** 2))
LIGHTS = {
    "with a source": (PAN * (0.5 + LAMP * (0.5 + noise(0.15))), None),
    "with a colour": (PAN * (1 + noise(0.05)), np.stack([PAN * -noise(0.02), PAN * noise(0.02)], 1)),
    "that flashes": (PAN * (1 + 0.2 * (TIMES % 3 == 0)), None),
}


@pytest.mark.parametrize("kind", LIGHTS)
def test_a_light_in_the_scene_is_not_flicker(kind):
    assert not measure(FlickerAnalyser, *filmed(*LIGHTS[kind])).found


def test_only_flicker_that_is_new_in_each_frame_proves_a_film():
    findings = [measure(FlickerAnalyser, *filmed(FLICKERS[kind](PAN))) for kind in ("gain", "mains")]
    assert [finding.is_plain for finding in findings] == [True, False]
