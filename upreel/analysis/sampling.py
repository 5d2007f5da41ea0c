"""The frames of a shot that are measured closely, each with the frames before and after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from upreel.analysis.planes import Indices, to_levels
from upreel.analysis.registration import find_shifts, phase_spectrum
from upreel.frames import Frame, FrameFormat, Size
from upreel.plan.series import Floats

Result = TypeVar("Result")

TILE = 48
"""The side of a tile, in pixels."""

_PICTURES_PER_SAMPLE = 16
_SEARCH = 64
"""The side of the square around a tile that is registered, in pixels."""
_SMALLEST_TILED = 96
_LARGEST_CENTRE = (576, 768)
_MOST_TILES_PER_SIDE = 12
_MARGIN = 0.04
"""The share of each side that is left out, since borders and head switching lie there."""


class Sampling(NamedTuple):
    """How many frames a measure takes: one in 16, within these bounds."""

    fewest: int
    most: int = 40
    tiled: bool = False
    """Whether it needs `Sample.tiles`, which a short or small shot cannot give."""

    def numbers(self, pictures: int, size: Size) -> set[int]:
        """Evenly spread. Tiles need both neighbours, which the first and the last picture lack."""
        if self.tiled and (pictures < 3 or min(size) < _SMALLEST_TILED):
            return set()
        first, among = (1, pictures - 2) if self.tiled else (0, pictures)
        count = min(max(pictures // _PICTURES_PER_SAMPLE, self.fewest), self.most)
        return {first + int((index + 0.5) * among / count) for index in range(count)}


SPARSE = Sampling(3, 12)
"""For costly measures of the whole picture."""
TILED = Sampling(12, tiled=True)


class Tiles(NamedTuple):
    """Motion-compensated tiles, in 8-bit levels. The first axis is the present, previous and next frame.

    What a tile does not share with its neighbours in time is noise, dirt or line jitter.
    """

    luma: Floats
    """3 x rows x columns x 48 x 48."""
    chroma: Floats
    """3 x rows x columns x 2 x 24 x 24: at half size, whatever the source's subsampling."""
    corners: Indices
    """3 x rows x columns x 2: the top and the left of each in its own frame."""


@dataclass(frozen=True)
class Sample:
    """A sampled frame. Its views are in 8-bit levels. Each is made on first use, and shared by all."""

    frames: Sequence[Frame]
    """The present, previous and next frame. The last picture has no next, and the first stands alone."""
    format: FrameFormat
    _measures: dict[object, Any] = field(default_factory=dict)

    def once(self, measure: Callable[["Sample"], Result]) -> Result:
        """For a step that several measures have in common."""
        if measure not in self._measures:
            self._measures[measure] = measure(self)
        return cast(Result, self._measures[measure])

    @cached_property
    def luma(self) -> Floats:
        """The present frame without its margins."""
        top, left = (round(length * _MARGIN) for length in self.frames[0][0].shape)
        return to_levels(self.frames[0][0][top:-top, left:-left], self.format)

    @cached_property
    def centres(self) -> list[Floats]:
        """The middle of the present and the previous frame, of bounded size and clear of captions."""
        return [to_levels(frame[0][self._centre(1)], self.format) for frame in self.frames[:2]]

    @cached_property
    def centre_colors(self) -> list[Floats]:
        """Their Cb and Cr, at half size."""
        halves = (
            [_half_size(plane, self.format)[self._centre(2)] for plane in each[1:]]
            for each in self.frames[:2]
        )
        return [to_levels(np.array(planes), self.format) for planes in halves]

    def _centre(self, step: int) -> tuple[slice, slice]:
        shape = np.array(self.frames[0][0].shape) // 2
        top, left = margins = np.maximum(shape // 20, (shape - np.array(_LARGEST_CENTRE) // 2) // 2)
        bottom, right = shape - margins
        return np.s_[2 * top // step : 2 * bottom // step, 2 * left // step : 2 * right // step]

    @cached_property
    def tiles(self) -> Tiles:
        luma, chroma, grids = [], [], np.array(_tile_corners(self.frames))
        for (y, *planes), corners in zip(self.frames, grids, strict=True):
            luma.append(_cut(y, corners, TILE))
            halves = (_half_size(plane, self.format) for plane in planes)
            chroma.append(np.stack([_cut(half, corners // 2, TILE // 2) for half in halves], 2))
        return Tiles(to_levels(np.array(luma), self.format), to_levels(np.array(chroma), self.format), grids)


def _tile_corners(frames: Sequence[Frame]) -> list[Indices]:
    """For each frame, rows x columns x 2: a grid in the first, and where its tiles lie in the others."""
    shape = frames[0][0].shape
    grid = np.stack(np.meshgrid(*map(_tile_starts, shape), indexing="ij"), -1)
    squares = (_cut(frame[0], grid - (_SEARCH - TILE) // 2, _SEARCH) for frame in frames)
    halves = (square[..., ::2, ::2].astype(np.float32) + square[..., 1::2, 1::2] for square in squares)
    present, *others = map(phase_spectrum, halves)
    shifts = (np.rint(2 * find_shifts(present, other, prior=0.5)).astype(np.intp) for other in others)
    return [grid, *((grid + shift).clip(0, np.subtract(shape, TILE)) for shift in shifts)]


def _tile_starts(length: int) -> Indices:
    margin = max(round(length * _MARGIN), (_SEARCH - TILE) // 2)
    count = min((length - 2 * margin) // TILE, _MOST_TILES_PER_SIDE)
    return np.linspace(margin, length - margin - TILE, count).astype(np.intp) // 2 * 2


def _cut(plane: NDArray[Any], corners: Indices, side: int) -> NDArray[Any]:
    squares: NDArray[Any] = sliding_window_view(plane, (side, side))[corners[..., 0], corners[..., 1]]
    return squares


def _half_size(chroma: NDArray[Any], format: FrameFormat) -> NDArray[Any]:
    """A chroma plane as 4:2:0 would have it."""
    (width, height), (across, down) = format.size, format.chroma_step
    if (across, down) == (2, 2):
        return chroma
    rows, columns = np.arange(0, height - 1, 2), np.arange(0, width, 2)
    lines = chroma[rows // down].astype(np.float32) + chroma[(rows + 1) // down]
    half: Floats = (lines.take(columns // across, 1) + lines.take(-(-columns // across), 1, mode="clip")) / 4
    return half
