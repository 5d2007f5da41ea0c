"""How the fields of neighbouring source frames differ, from which cadence and repeats are judged.

The picture is judged in blocks, and only those in which something moves have a say. So a small mover is not
drowned by the noise of a still background.
"""

from array import array
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from upreel.analysis.pooling import Floats, pooled
from upreel.frames import Frame, FrameFormat

_COLUMNS, _FIELD_ROWS = 128, 120
_BLOCK = 8
_BATCH_FRAMES = 8
_SMALLEST_SIDE = 12
_ROUGHEST = 4
"""A block has no say if its steps from pixel to pixel are this many times its change, in mean square."""
_COMB_OF_NOISE = 0.37
"""What `_comb` measures in pure noise, if its change from frame to frame is 1."""
_MOST_COMB = 2.25
"""Steady motion takes fields that are a frame and a half apart this far from each other."""
_QUIET = 1.0
"""A mean square difference, in 8-bit levels, that rounding and compression explain."""


class FieldMeasures(NamedTuple):
    """A row for each source frame."""

    combs: Floats
    """How far a top and a bottom field differ where the picture moves, if the change from one frame to the
    next is 1. The pairs are: both of the previous frame, this top and the previous bottom, both of this
    frame, and the previous top and this bottom."""
    moving_blocks: Floats
    """How much of the picture those come from."""
    peaks: Floats
    """The greatest change of the top and of the bottom field since the previous frame, in 8-bit levels."""


class FieldMeter:
    """Keeps a small copy of the last few frames, and measures them in batches."""

    def __init__(self) -> None:
        self._rows = array("f")
        self._frames: list[Floats] = []

    def add(self, frame: Frame, format: FrameFormat) -> None:
        small = _shrunk(frame[0]) / np.float32(1 << format.bit_depth - 8)
        if not self._frames or small.shape != self._frames[0].shape:
            self._measure_batch()
            self._frames.clear()
            self._rows.extend([1, 1, 1, 1, 0, 255, 255])
        self._frames.append(small)
        if len(self._frames) > _BATCH_FRAMES:
            self._measure_batch()

    def finish(self) -> FieldMeasures:
        self._measure_batch()
        rows = np.array(self._rows, np.float32).reshape(-1, 7)
        return FieldMeasures(rows[:, :4], rows[:, 4], rows[:, 5:])

    def _measure_batch(self) -> None:
        if len(self._frames) > 1:
            self._rows.frombytes(_measure(np.array(self._frames)).tobytes())
            del self._frames[:-1]


def _shrunk(luma: NDArray[Any]) -> Floats:
    """3 x rows x columns: the top field, the bottom field, and steps between pixels that are side by side.

    The fields are blurred onto the same rows, so that only time parts them.
    """
    if min(luma.shape) < _SMALLEST_SIDE:
        luma = np.pad(luma, _SMALLEST_SIDE // 2, "edge")
    rows = pooled(luma[: len(luma) // 2 * 2], 1, _COLUMNS)
    top, bottom = rows[0::2], rows[1::2]
    fields = np.stack([(top[:-2] + top[2:]) / 8 + top[1:-1] * 0.75, (bottom[:-2] + bottom[1:-1]) / 2])
    fields = pooled(fields, 1, _FIELD_ROWS)
    down, across = (
        np.linspace(0, length - 2, count, dtype=int)
        for length, count in zip(luma.shape, fields.shape[1:], strict=True)
    )
    sampled = luma[down // 2 * 2 + np.arange(len(down)) % 2]
    return np.concatenate(
        [fields, [np.subtract(sampled[:, across + 1], sampled[:, across], dtype=np.float32)]]
    )


def _measure(frames: Floats) -> Floats:
    """A row for each frame but the first."""
    top, bottom, steps = frames.swapaxes(0, 1)
    within = _comb(top, bottom)
    combs = np.stack([within[:-1], _comb(top[1:], bottom[:-1]), within[1:], _comb(top[:-1], bottom[1:])], 1)
    squares = np.square(np.diff(frames[:, :2], axis=0))
    change = _in_blocks(squares[:, :, 1:]).max(axis=1)

    unexplained = combs.min(axis=1) / _COMB_OF_NOISE
    noise = np.quantile(np.minimum(change, unexplained), 0.25, axis=1, keepdims=True) + _QUIET
    say = np.square(((change - 2 * noise) / (change + noise)).clip(0))
    # In dither and fine stripes it is the picture's own detail that parts the fields.
    say *= (unexplained < 2 * change) & (_in_blocks(np.square(steps[1:, 1:])) < _ROUGHEST * change)

    relative = (combs / (change[:, None] + _QUIET)).clip(max=_MOST_COMB)
    moving = say.sum(axis=1, keepdims=True)
    mean = (np.einsum("fpb,fb->fp", relative, say) + 1e-3) / (moving + 1e-3)
    return np.hstack([mean, moving, np.sqrt(squares.max(axis=(2, 3)))], dtype=np.float32)


def _comb(top: Floats, bottom: Floats) -> Floats:
    """A sharp horizontal edge parts the fields too, but only in one row, so the lesser of two rows counts."""
    squares = np.square(top - bottom)
    return _in_blocks(np.minimum(squares[:, 1:], squares[:, :-1]))


def _in_blocks(pictures: Floats) -> Floats:
    """... x blocks."""
    for axis in (-2, -1):
        pictures = pooled(pictures, axis, -(-pictures.shape[axis] // _BLOCK))
    return pictures.reshape(*pictures.shape[:-2], -1)
