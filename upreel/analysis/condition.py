"""Measuring a shot's noise and softness, from a few of its frames.

The power of a sharp picture falls with frequency along a straight line, on logarithmic axes. Blur bends that
line down, and how far it bends in the most detailed tiles gives the width of the blur. So a background that
is out of focus does not count as softness.
"""

from typing import Any

import numpy as np
from einops import rearrange
from numpy.typing import NDArray

from upreel.analysis.pooling import Floats
from upreel.frames import Frame, FrameFormat
from upreel.plan.condition import Condition

_PICTURES_PER_LOOK = 16
_FEWEST_LOOKS, _MOST_LOOKS = 3, 12
_MOST_ROWS, _MOST_COLUMNS = 576, 768
_BLOCK, _TILE = 8, 64

_FLATTEST_SHARE = 0.2
_NOISE_IN_FLATTEST = 0.92
"""By chance alone, that share of blocks shows less noise than this, as a share of the true level."""
_CLIPPED_BELOW, _CLIPPED_ABOVE = 22, 230

_FREQUENCIES = np.arange(3, 26) / _TILE
_USUAL_SLOPE, _SLOPE_TRUST = 2.0, 1.0
_MOST_BLUR = 2.6


class ConditionMeter:
    def __init__(self, pictures: int) -> None:
        looks = min(max(pictures // _PICTURES_PER_LOOK, _FEWEST_LOOKS), _MOST_LOOKS)
        self._due = {int((look + 0.5) * pictures / looks) for look in range(looks)}
        self._number = -1
        self._previous: NDArray[Any] | None = None
        self._noises: list[float] = []
        self._spectra: list[Floats] = []

    def add(self, frame: Frame, format: FrameFormat) -> None:
        self._number += 1
        if self._number in self._due:
            present = _middle(frame[0], format)
            previous = None if self._previous is None else _middle(self._previous, format)
            self._noises.append(noise_level(present, previous))
            self._spectra.extend(_axis_spectra(present))
        self._previous = frame[0]

    def finish(self) -> Condition:
        blur = (0.0, 0.0)
        if self._spectra:
            across, down = (_blur_width(power) for power in np.array(self._spectra).swapaxes(0, 1))
            blur = (across, down)
        return Condition(noise=round(float(np.median(self._noises)), 2), blur=blur)


def noise_level(present: Floats, previous: Floats | None) -> float:
    """What changes from frame to frame in the flattest blocks. Pictures are luma, in 8-bit levels."""
    diagonal = np.diff(np.diff(present, axis=0, append=0), axis=1, append=0) / 2
    # Fine detail bounds the noise where motion spoils the difference, with room for noise that is coarse.
    levels = _blocks(diagonal, _BLOCK).std(axis=(1, 2))
    if previous is not None:
        levels = np.minimum(2 * levels, _blocks(present - previous, _BLOCK).std(axis=(1, 2)) / np.sqrt(2))
    brightness = _blocks(present, _BLOCK).mean(axis=(1, 2))
    levels = levels[(brightness > _CLIPPED_BELOW) & (brightness < _CLIPPED_ABOVE)]
    return float(np.quantile(levels, _FLATTEST_SHARE) / _NOISE_IN_FLATTEST) if len(levels) else 0.0


def _middle(luma: NDArray[Any], format: FrameFormat) -> Floats:
    """Borders and captions have edges that are sharper than the picture's, so the margins are left out."""
    top, left = (
        max(length // 20, (length - most) // 2)
        for length, most in zip(luma.shape, (_MOST_ROWS, _MOST_COLUMNS), strict=True)
    )
    middle = luma[top : luma.shape[0] - top, left : luma.shape[1] - left]
    return middle.astype(np.float32) / np.float32(1 << format.bit_depth - 8)


def _blocks(picture: NDArray[Any], side: int) -> Floats:
    whole = picture[: picture.shape[0] // side * side, : picture.shape[1] // side * side]
    return rearrange(whole, "(h y) (w x) -> (h w) y x", y=side, x=side)


def _axis_spectra(picture: Floats) -> Floats:
    """Tiles x 2 x frequencies: the power of detail that runs across, and of detail that runs down."""
    tiles = _blocks(picture, _TILE)
    taper = np.hanning(_TILE + 2)[1:-1].astype(np.float32)
    tapered = (tiles - tiles.mean(axis=(1, 2), keepdims=True)) * np.outer(taper, taper)
    power = np.square(abs(np.fft.fft2(tapered))) / np.square(taper).sum() ** 2
    near_axis, bins = np.arange(-3, 4)[:, None], np.rint(_FREQUENCIES * _TILE).astype(int)
    return np.stack([power[:, near_axis, bins].mean(axis=1), power[:, bins, near_axis].mean(axis=1)], 1)


def _blur_width(power: Floats) -> float:
    """From tiles x frequencies."""
    # Judged over all frequencies, or chance would favour tiles with more noise in the fine ones.
    detail = np.log(power + 1).sum(axis=1)
    order = detail.argsort()
    few = max(1, len(order) // 4)
    floor = min(power[order[:few], -4:].mean(), power[order[-few:], -4:].mean()) + 1 / 12
    # Each tile counts alike, or one hard edge would speak for the whole picture.
    detailed = np.exp(np.log(power[order[-few:]] + 1e-6).mean(axis=0))
    weights = (1 - 3 * floor / detailed).clip(0)
    model = np.stack(
        [np.ones_like(_FREQUENCIES), -np.log(_FREQUENCIES), -np.square(2 * np.pi * _FREQUENCIES)], 1
    )
    equations = np.vstack([model * weights[:, None], [0, _SLOPE_TRUST, 0]])
    targets = np.append(np.log((detailed - floor).clip(1e-6)) * weights, _SLOPE_TRUST * _USUAL_SLOPE)
    variance = np.linalg.lstsq(equations, targets)[0][2] if np.count_nonzero(weights) > 4 else 0
    return round(float(np.sqrt(np.clip(variance, 0, _MOST_BLUR**2))), 2)
