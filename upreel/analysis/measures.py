"""A few numbers for each source frame, from which cuts and cadence are judged once all are known."""

from array import array
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from upreel.frames import Frame, FrameFormat

Floats = NDArray[np.float32]

_COLUMNS = 80
_FIELD_ROWS = 60
_THUMBNAIL = (18, 20)
_BATCH_FRAMES = 24
_PAST_FRAMES = 2
_FEWEST_ROWS = 8
_WHOLLY_DIFFERENT = 48.0
"""The cap on each thumbnail pixel's difference, so that a bright caption appearing is not a cut."""


class Measures(NamedTuple):
    """A row for each source frame, in 8-bit levels."""

    combs: Floats
    """Where the picture moves, the mean square difference between a top and a bottom field: both of the
    previous frame, this top and the previous bottom, both of this frame, the previous top and this bottom."""
    changes: Floats
    """How far the top and the bottom field's thumbnails are from those of the frame before."""
    changes_over_two: Floats
    """The same, from the frame before that."""


class Meter:
    """The analyser for cuts and cadence. It keeps some columns of each frame, and measures in batches."""

    def __init__(self) -> None:
        self._rows = array("f")
        self._lumas: list[NDArray[Any]] = []
        self._chromas: list[tuple[NDArray[Any], ...]] = []
        self._shape: tuple[object, ...] = ()

    def add(self, frame: Frame, format: FrameFormat) -> None:
        (luma, cb, cr), bit_depth = frame, format.bit_depth
        shape = (luma.shape, cb.shape, bit_depth)
        # Subsample columns but keep every row, since fields differ from row to row.
        columns = luma[:, :: -(-luma.shape[1] // _COLUMNS)] >> bit_depth - 8
        sparse = np.s_[:: -(-cb.shape[0] // _THUMBNAIL[0]), :: -(-cb.shape[1] // _THUMBNAIL[1])]
        colors = (cb[sparse] >> bit_depth - 8, cr[sparse] >> bit_depth - 8)
        if shape == self._shape:
            self._lumas.append(columns)
            self._chromas.append(colors)
        else:
            self._measure_batch()
            self._rows.extend([0.0] * 4 + [_WHOLLY_DIFFERENT if self._shape else 0.0] * 4)
            self._shape, self._lumas, self._chromas = shape, [columns] * _PAST_FRAMES, [colors] * _PAST_FRAMES
        if len(self._lumas) >= _BATCH_FRAMES:
            self._measure_batch()

    def finish(self) -> Measures:
        self._measure_batch()
        rows = np.array(self._rows, np.float32).reshape(-1, 8)
        return Measures(rows[:, :4], rows[:, 4:6], rows[:, 6:])

    def _measure_batch(self) -> None:
        if len(self._lumas) <= _PAST_FRAMES:
            return
        fields = _fields(np.array(self._lumas, np.int16))
        thumbnails = _pool(_pool(fields, 2, _THUMBNAIL[0]), 3, _THUMBNAIL[1])
        chromas = np.array(self._chromas, np.float32)
        changes = (
            _distance(thumbnails, gap) + _distance(chromas, gap).mean(1, keepdims=True) for gap in (1, 2)
        )
        self._rows.frombytes(np.hstack([_combs(fields[1:]), *changes], dtype=np.float32).tobytes())
        del self._lumas[:-_PAST_FRAMES], self._chromas[:-_PAST_FRAMES]


def _fields(lumas: NDArray[np.int16]) -> Floats:
    """Frames x 2 x rows x columns: both fields filtered onto the same rows, to differ only in time."""
    if lumas.shape[1] < _FEWEST_ROWS:
        return np.stack([lumas, lumas], 1).astype(np.float32)
    rows = lumas.shape[1] // 2 * 2
    top, bottom = lumas[:, 0:rows:2], lumas[:, 1:rows:2]
    fields = np.stack(
        [top[:, :-2] + 6 * top[:, 1:-1] + top[:, 2:], 4 * (bottom[:, :-2] + bottom[:, 1:-1])], 1
    )
    return _pool(fields, 2, _FIELD_ROWS) / np.float32(8)


def _pool(pictures: NDArray[Any], axis: int, most: int) -> Floats:
    """Average neighbours along an axis until it has at most this length."""
    pictures = pictures.swapaxes(0, axis)
    step = -(-len(pictures) // most)
    pooled: Floats = pictures[: len(pictures) // step * step : step].astype(np.float32)
    for offset in range(1, step):
        pooled += pictures[offset::step][: len(pooled)]
    pooled /= step
    return pooled.swapaxes(0, axis)


def _distance(pictures: Floats, gap: int) -> Floats:
    differences = abs(pictures[_PAST_FRAMES:] - pictures[_PAST_FRAMES - gap : -gap])
    distance: Floats = differences.clip(max=_WHOLLY_DIFFERENT).mean((2, 3))
    return distance


def _combs(fields: Floats) -> Floats:
    motion = np.square(fields[1:, :, 1:] - fields[:-1, :, 1:]).max(1)
    top, bottom = fields[:, 0], fields[:, 1]
    within = _comb(top, bottom)
    pairs = (within[:-1], _comb(top[1:], bottom[:-1]), within[1:], _comb(top[:-1], bottom[1:]))
    totals = np.stack([np.einsum("fyx,fyx->f", pair, motion) for pair in pairs], 1)
    combs: Floats = totals / (motion.sum((1, 2))[:, None] + 1)
    return combs


def _comb(top: Floats, bottom: Floats) -> Floats:
    """Combing spans several rows. A sharp horizontal edge also makes fields differ, but in one row."""
    squares = np.square(top - bottom)
    comb: Floats = np.minimum(squares[:, 1:], squares[:, :-1])
    return comb
