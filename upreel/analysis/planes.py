"""Converting and shrinking a frame's planes, cheaply enough to do for every frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from upreel.frames import FrameFormat
from upreel.plan.series import Floats

Indices = NDArray[np.intp]
Booleans = NDArray[np.bool_]

WHITE = 219
"""In levels above black."""


def to_levels(codes: NDArray[Any], format: FrameFormat) -> Floats:
    """Samples of any bit depth, in 8-bit levels."""
    levels: Floats = np.multiply(codes, 2.0 ** (8 - format.bit_depth), dtype=np.float32)
    return levels


def above_black(luma: NDArray[Any], format: FrameFormat) -> Floats:
    """Luma in levels from 0 for black to `WHITE`, whatever its depth and range."""
    black, span = format.luma_range
    levels: Floats = np.multiply(luma, WHITE / span / 2 ** (format.bit_depth - 8), dtype=np.float32)
    levels -= black
    return levels


def thumbnail(luma: NDArray[Any], format: FrameFormat, factor: int) -> Floats:
    """Luma above black, smaller by a whole factor. A large factor averages only some of the pixels."""
    skip = max(divisor for divisor in range(1, max(1, factor // 4) + 1) if factor % divisor == 0)
    return above_black(shrink(luma[skip // 2 :: skip, skip // 2 :: skip], factor // skip), format)


def shrink(plane: NDArray[Any], factor: int) -> Floats:
    """The mean of each square of pixels. A side shorter than the factor becomes one pixel."""
    for axis, length in enumerate(plane.shape):
        plane = _average(plane, axis, min(factor, length))
    return plane


def pooled(pictures: NDArray[Any], axis: int, most: int) -> Floats:
    """Average neighbours along an axis until it has at most this length."""
    return _average(pictures, axis, -(-pictures.shape[axis] // most))


def median(values: Floats, axis: int | None = None) -> Floats:
    """As numpy's, with the axis kept. On small arrays, sorting is several times as quick."""
    ordered = np.sort(values, axis)
    count = ordered.shape[axis or 0]
    middle: Floats = ordered.take([(count - 1) // 2], axis) + ordered.take([count // 2], axis)
    return middle / 2


def soften(picture: Floats) -> Floats:
    """A 3 x 3 binomial blur, which makes gradients and bilinear sampling accurate."""
    for _ in range(2):
        padded = np.concatenate([picture[:1], picture, picture[-1:]])
        picture = ((padded[:-2] + padded[2:] + 2 * picture) / 4).T
    return picture


def _average(pictures: NDArray[Any], axis: int, step: int) -> Floats:
    pictures = pictures.swapaxes(0, axis)
    total: Floats = pictures[: len(pictures) // step * step : step].astype(np.float32)
    for offset in range(1, step):
        total += pictures[offset::step][: len(total)]
    total /= step
    return total.swapaxes(0, axis)
