"""Measuring a shot's noise and softness, from a few of its frames.

Softness is the width of the steepest edges, whose slope is a bell as wide as the blur. So a background that
is out of focus does not count.
"""

import math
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
_BLOCK = 8

_FLATTEST_SHARE = 0.2
_NOISE_IN_FLATTEST = 0.92
"""By chance alone, that share of blocks shows less noise than this, as a share of the true level."""
_WHITENING = 0.8  # of the spectrum; at 1, noise would count for as much as the picture
_CLIPPED_BELOW, _CLIPPED_ABOVE = 22, 230

_SMALLEST_SIDE = 16
_STEEPEST_SHARE, _FAINTEST_SLOPE = 0.03, 8.0
_UPRIGHT = 1.5
"""An edge counts if it is this many times as steep across as it is down."""
_SLOPE_VARIANCE = 1 / 3
_MOST_BLUR = 2.6


class ConditionMeter:
    def __init__(self, pictures: int) -> None:
        looks = min(max(pictures // _PICTURES_PER_LOOK, _FEWEST_LOOKS), _MOST_LOOKS)
        self._due = {int((look + 0.5) * pictures / looks) for look in range(looks)}
        self._number = -1
        self._previous: NDArray[Any] | None = None
        self._noises: list[float] = []
        self._slopes = np.zeros((2, 2))

    def add(self, frame: Frame, format: FrameFormat) -> None:
        self._number += 1
        if self._number in self._due:
            present = _middle(frame[0], format)
            previous = None if self._previous is None else _middle(self._previous, format)
            self._noises.append(noise_level(present, previous))
            self._slopes += [_edge_slopes(present), _edge_slopes(present.T)]
        self._previous = frame[0]

    def finish(self) -> Condition:
        across, down = (_blur_width(*slopes) for slopes in self._slopes)
        return Condition(noise=round(float(np.median(self._noises)), 2), blur=(across, down))


def noise_level(present: Floats, previous: Floats | None) -> float:
    """What changes from frame to frame in the flattest blocks. Pictures are luma, in 8-bit levels."""
    diagonal = np.diff(np.diff(present, axis=0, append=0), axis=1, append=0) / 2
    # Fine detail bounds the noise where motion spoils the difference, with room for noise that is coarse.
    levels = _blocks(diagonal, _BLOCK).std(axis=(1, 2))
    if previous is not None and len(levels):
        changes = (_unexplained(present, each) for each in (previous, _panned(previous, present)))
        levels = np.minimum(2 * levels, np.minimum(*changes) / np.sqrt(2))
    brightness = _blocks(present, _BLOCK).mean(axis=(1, 2))
    levels = levels[(brightness > _CLIPPED_BELOW) & (brightness < _CLIPPED_ABOVE)]
    return float(np.quantile(levels, _FLATTEST_SHARE) / _NOISE_IN_FLATTEST) if len(levels) else 0.0


def _panned(previous: Floats, present: Floats) -> Floats:
    """Moved by the whole pixels that phase correlation finds, so that a camera's pan is no change."""
    cross = np.fft.rfft2(present) * np.fft.rfft2(previous).conj()
    correlation = np.fft.irfft2(cross / (abs(cross) + 1e-6) ** _WHITENING, present.shape, (0, 1))
    down, across = divmod(int(correlation.argmax()), present.shape[1])
    return np.roll(previous, (down, across), (0, 1))


def _unexplained(present: Floats, previous: Floats) -> Floats:
    """The deviation of each block's change, less the part along its gradients, which slight motion makes."""

    def centred(picture: Floats) -> Floats:
        blocks = _blocks(picture, _BLOCK).reshape(-1, _BLOCK**2)
        return np.asarray(blocks - blocks.mean(axis=1, keepdims=True))

    change = centred(present - previous)
    for gradient in map(centred, reversed(np.gradient(present + previous))):
        motion = (change * gradient).sum(axis=1) / (np.square(gradient).sum(axis=1) + 1e-3)
        change -= gradient * motion[:, None]
    return np.asarray(change.std(axis=1, ddof=2))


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


def _edge_slopes(picture: Floats) -> Floats:
    """The summed slopes of the steepest upright edges: at their middles, and a pixel to either side."""
    if min(picture.shape) < _SMALLEST_SIDE:
        return np.zeros(2, np.float32)
    along = _smoothed(picture.T, 2).T
    slope = along[1:-1, 2:] - along[1:-1, :-2]
    # Edges are found in a smoother picture than they are measured in, or noise would choose sharp ones.
    steepness, tilt = (abs(_smoothed(each, 2)) for each in (slope, along[2:, 1:-1] - along[:-2, 1:-1]))
    here = steepness[:, 1:-1]
    is_edge = (here >= steepness[:, :-2]) & (here > steepness[:, 2:]) & (here > _UPRIGHT * tilt[:, 1:-1])
    # An edge that runs down the whole picture is a black bar's, which is sharper than the picture.
    is_edge &= abs(_smoothed(slope, 2).mean(axis=0))[1:-1] < _FAINTEST_SLOPE
    if not is_edge.any():
        return np.zeros(2, np.float32)
    least = max(float(np.quantile(here[is_edge], 1 - _STEEPEST_SHARE)), _FAINTEST_SLOPE)
    rows, columns = np.nonzero(is_edge & (here >= least))
    left, middle, right = (slope[rows, columns + offset] for offset in (2, 3, 4))
    return np.array([abs(middle).sum(), abs(left + right).sum() / 2])


def _smoothed(picture: Floats, times: int) -> Floats:
    """Across, by the binomial filter. Each time takes a column off both sides."""
    for _ in range(times):
        picture = (picture[:, :-2] + picture[:, 2:]) * 0.25 + picture[:, 1:-1] * 0.5
    return picture


def _blur_width(middle: float, beside: float) -> float:
    """The deviation of the Gaussian that has these heights, less what taking the slope added."""
    if not middle or not beside:
        return 0.0
    variance = 1 / max(2 * math.log(middle / beside), 1 / _MOST_BLUR**2) - _SLOPE_VARIANCE
    return round(math.sqrt(max(0, variance)), 2)
