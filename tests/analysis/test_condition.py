import numpy as np
import pytest

from upreel.analysis.condition import ConditionMeter
from upreel.frames import FrameFormat, Size

DOWN, ACROSS = np.meshgrid(np.fft.fftfreq(288), np.fft.rfftfreq(384), indexing="ij")


def picture(seed, blur=(0.5, 0.5)):
    """Random detail whose power falls with the square of frequency, as a photograph's does."""
    spectrum = np.fft.rfft2(np.random.default_rng(seed).normal(size=(288, 384))) / (
        0.004 + np.hypot(DOWN, ACROSS)
    )
    softened = spectrum * np.exp(-2 * np.pi**2 * ((blur[0] * ACROSS) ** 2 + (blur[1] * DOWN) ** 2))
    return 128 + 4 * np.fft.irfft2(softened)


def measured(still, noise=0.0, bit_depth=8, frames=3):
    meter, random = ConditionMeter(frames), np.random.default_rng(0)
    for _ in range(frames):
        levels = (still + random.normal(0, noise, still.shape)).clip(0, 255)
        luma = (levels * 2 ** (bit_depth - 8)).round().astype(np.uint16)
        meter.add((luma,) * 3, FrameFormat(Size(*luma.shape[::-1]), bit_depth=bit_depth))
    return meter.finish()


@pytest.mark.parametrize("bit_depth", [8, 10])
@pytest.mark.parametrize("blur", [(0.5, 0.5), (1.0, 1.0), (1.8, 0.8)])
@pytest.mark.parametrize("noise", [0, 3])
def test_noise_and_blur_are_told_apart(noise, blur, bit_depth):
    condition = measured(picture(noise, blur), noise, bit_depth)
    assert condition.noise == pytest.approx(noise, abs=0.3)
    assert np.square(condition.blur) == pytest.approx(np.square(blur), abs=0.25 + noise / 15, rel=0.3)


def test_a_background_out_of_focus_is_not_softness():
    portrait = np.hstack([picture(0)[:, :150], picture(1, (4, 4))[:, 150:]])
    assert max(measured(portrait).blur) < 0.7


def test_black_bars_do_not_hide_noise():
    boxed = picture(0)
    boxed[:80], boxed[-80:] = -100, -100
    assert measured(boxed, noise=5).noise == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("shape", [(32, 32), (288, 384)])
def test_one_blank_frame_has_neither(shape):
    assert measured(np.full(shape, 90.0), frames=1).model_dump() == {"noise": 0, "blur": (0, 0)}
