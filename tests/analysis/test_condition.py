import numpy as np
import pytest
import torch

from tests.analysis.shots import measure
from upreel.analysis.condition import ConditionMeter
from upreel.analysis.noise import luma_noise
from upreel.analysis.shot import AnalysedShot
from upreel.frames import FrameFormat, Size
from upreel.imaging.equaliser import deepest_cut, equalised
from upreel.plan.condition import Condition

DOWN, ACROSS = np.meshgrid(np.fft.fftfreq(288), np.fft.rfftfreq(384), indexing="ij")


def filtered(pixels, blur):
    response = np.exp(-2 * np.pi**2 * ((blur[0] * ACROSS) ** 2 + (blur[1] * DOWN) ** 2))
    return np.fft.irfft2(np.fft.rfft2(pixels) * response)


def picture(seed, blur=(0.7, 0.7)):
    """Random shapes with flat insides, whose edges fall anywhere within their pixels."""
    hills = filtered(np.random.default_rng(seed).normal(size=(288, 384)), (12, 12))
    covered = (hills / np.hypot(*np.gradient(hills))).clip(-0.5, 0.5)
    return filtered(125 + 110 * covered, blur)


def measured(still, noise=0.0, bit_depth=8, frames=3):
    levels = (still + np.random.default_rng(0).normal(0, noise, (frames, *still.shape))).clip(0, 255)
    lumas = (levels * 2 ** (bit_depth - 8)).round().astype(np.uint16)
    format = FrameFormat(Size(*still.shape[::-1]), bit_depth=bit_depth)
    return measure(
        ConditionMeter,
        [(luma, *[np.full_like(luma[::2, ::2], 2 ** (bit_depth - 1))] * 2) for luma in lumas],
        format,
    )


@pytest.mark.parametrize("bit_depth", [8, 10])
@pytest.mark.parametrize("blur", [(1.2, 1.2), (1.8, 0.8)])
@pytest.mark.parametrize("noise", [0, 3])
def test_noise_and_blur_are_told_apart(noise, blur, bit_depth):
    condition = measured(picture(noise, blur), noise, bit_depth)
    assert condition.noise == pytest.approx(noise, abs=0.3)
    assert condition.blur == pytest.approx(blur, abs=0.3 if noise else 0.4)


@pytest.mark.parametrize("speed", [0.4, 5, 11.3])
def test_texture_in_a_pan_is_not_noise(speed):
    random = np.random.default_rng(0)
    spectrum = np.fft.rfft2(128 + filtered(random.normal(0, 60, (288, 384)), (0.9, 0.9)))
    previous, present = (
        (
            np.fft.irfft2(spectrum * np.exp(2j * np.pi * ACROSS * shift)) + random.normal(0, 2, (288, 384))
        ).astype("f4")
        for shift in (0, speed)
    )
    assert luma_noise(present, previous).level == pytest.approx(2, abs=0.5)


def test_a_background_out_of_focus_is_not_softness():
    in_focus = np.linspace(8, -12, 384).clip(0, 1)
    portrait = in_focus * picture(0) + (1 - in_focus) * picture(1, (4, 4))
    assert max(measured(portrait).blur) < max(measured(picture(0)).blur) + 0.1 < 1.05


def test_black_bars_hide_neither_noise_nor_blur():
    boxed = picture(0, (1.5, 1.5))
    boxed[:80], boxed[-80:] = -100, -100
    condition = measured(boxed, noise=5)
    assert condition.noise == pytest.approx(5, abs=0.5)
    assert condition.blur == pytest.approx(measured(picture(0, (1.5, 1.5)), noise=5).blur, abs=0.4)
    assert min(condition.blur) > 1


@pytest.mark.parametrize("shape", [(32, 32), (288, 384)])
def test_one_blank_frame_has_neither(shape):
    assert measured(np.full(shape, 90.0), frames=1) == Condition()


def test_sharp_edges_get_no_blur_and_no_equaliser():
    condition = measured(picture(0, (0.2, 0.2)), noise=1)
    assert max(condition.blur) < 0.3 and condition.equaliser == ((), ())


@pytest.mark.parametrize("lateness", [0, 1])
def test_halos_are_equalised_only_along_the_axis_that_has_them(lateness):
    truth = picture(0, (1, 0.5))
    ringing = truth + 1.8 * (truth - np.roll(filtered(truth, (2.8, 0)), lateness, 1))
    across, down = measured(128 + (ringing - 128) / 2, noise=1).equaliser
    mended = equalised(torch.tensor(ringing).float(), across, down).numpy()
    before, after = (np.ptp(np.quantile(each, (0.02, 0.98))) - np.ptp(truth) for each in (ringing, mended))
    assert not down and after < 0.7 * before


def test_a_tape_needs_less_proof_of_halos_and_only_a_tapes_fields_are_equalised_down():
    truth = picture(0, (1.2, 0.6))
    ringing = truth + 0.8 * (truth - filtered(truth, (2.8, 0))) + 1.5 * (truth - filtered(truth, (0, 2)))
    shot = AnalysedShot(FrameFormat(Size(384, 288)), 3, 0.06, deinterlaced=True)
    meter, grey = shot.analyser(ConditionMeter), np.full((144, 192), 128, np.uint8)
    for _ in range(3):
        shot.add(((64 + ringing / 2).round().astype(np.uint8), grey, grey))
    (across, down), (tape_across, tape_down) = (
        meter.reading(is_tape=each).equaliser for each in (False, True)
    )
    assert deepest_cut(tape_across) > deepest_cut(across)
    assert not down and deepest_cut(tape_down) > 0.1 and not any(tape_down[1::2])


def test_the_floor_is_the_noise_even_where_moving_texture_fills_most_of_the_picture():
    random = np.random.default_rng(0)
    previous, present = random.normal(128, 2, (2, 288, 384))
    assert luma_noise(present, previous) == pytest.approx((2, 2), abs=0.12)
    present[:, 64:] += random.normal(0, 10, (288, 320))
    level, floor = luma_noise(present, previous)
    assert level > 5 and floor == pytest.approx(2, abs=0.4)
