"""A close look at a few frames of a shot: each cut into tiles, beside the same in the frames around.

What a tile does not share with its neighbours in time is noise, dirt or jitter.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from upreel.frames import Frame, FrameFormat

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

SIDE = 48
SMALLEST_PICTURE = 96

_CONTEXT = 32  # samples at half size that are matched for a tile
_MOST_TILES = 12  # along either side
_MARGIN = 0.04  # of each side, where borders and head switching are
_PICTURES_PER_LOOK = 16
_MOST_LOOKS = 40


class Tiles(NamedTuple):
    """In 8-bit levels. The first axis is the present, the frame before and the frame after."""

    luma: Floats
    """3 x rows x columns x 48 x 48."""
    chroma: Floats
    """3 x rows x columns x 2 x 24 x 24: at half size, whatever the source's subsampling."""
    picture: Floats
    """All of the present's luma but its margins."""
    sources: tuple[NDArray[Any], ...]
    """The three frames' luma, whole and as decoded."""


class Sampler:
    """Takes every frame of a shot, and gives tiles for a few that are spread evenly over it."""

    def __init__(self, pictures: int, fewest_looks: int) -> None:
        looks = min(max(pictures // _PICTURES_PER_LOOK, fewest_looks), _MOST_LOOKS)
        self._due = {2 + int((look + 0.5) * (pictures - 2) / looks) for look in range(looks)}
        self._recent: deque[Frame] = deque(maxlen=3)
        self._number = -1

    def add(self, frame: Frame, format: FrameFormat) -> Tiles | None:
        self._number += 1
        self._recent.append(frame)
        if self._number not in self._due or len(self._recent) < 3 or min(format.size) < SMALLEST_PICTURE:
            return None
        before, present, after = self._recent
        return _tiles((present, before, after), format)


def _tiles(frames: tuple[Frame, ...], format: FrameFormat) -> Tiles:
    width, height = format.size
    corners = np.array(np.meshgrid(_starts(height), _starts(width), indexing="ij"))
    present, *others = (_spectra(frame[0], corners) for frame in frames)
    last = np.array([height - SIDE, width - SIDE])[:, None, None]
    places = [corners, *((corners + _shifts(present, other)).clip(0, last) for other in others)]
    luma = [_cut(frame[0], place, SIDE) for frame, place in zip(frames, places, strict=True)]
    chroma = [
        np.stack([_cut(_half_size(plane, format), place // 2, SIDE // 2) for plane in frame[1:]], 2)
        for frame, place in zip(frames, places, strict=True)
    ]
    top, left = round(height * _MARGIN), round(width * _MARGIN)
    parts = luma, chroma, frames[0][0][top:-top, left:-left]
    levels = (np.array(part, np.float32) / 2 ** (format.bit_depth - 8) for part in parts)
    return Tiles._make([*levels, tuple(frame[0] for frame in frames)])


def _starts(length: int) -> Indices:
    margin = max(round(length * _MARGIN), _CONTEXT - SIDE // 2)
    count = min((length - 2 * margin) // SIDE, _MOST_TILES)
    return np.linspace(margin, length - margin - SIDE, count).astype(np.intp) // 2 * 2


def _cut(plane: NDArray[Any], corners: Indices, side: int) -> NDArray[Any]:
    squares: NDArray[Any] = sliding_window_view(plane, (side, side))[corners[0], corners[1]]
    return squares


def _spectra(luma: NDArray[Any], corners: Indices) -> NDArray[Any]:
    """Of each tile and its surroundings, at half size."""
    context = _cut(luma, corners + SIDE // 2 - _CONTEXT, 2 * _CONTEXT)
    small = context[..., ::2, ::2].astype(np.float32) + context[..., 1::2, 1::2]
    taper = np.hanning(_CONTEXT + 2)[1:-1].astype(np.float32) ** 0.5
    return np.fft.rfft2((small - small.mean((2, 3), keepdims=True)) * np.outer(taper, taper))


def _shifts(present: NDArray[Any], other: NDArray[Any]) -> Indices:
    """2 x rows x columns: how many pixels down and across each tile went, by phase correlation."""
    cross = other * present.conj()
    likeness = np.fft.irfft2(cross / np.sqrt(abs(cross) + 1)).reshape(-1, _CONTEXT, _CONTEXT)
    # A flat tile matches its neighbours' noise somewhere by chance, so the whole picture has a vote.
    likeness += likeness.mean(0) / 2
    tile = np.arange(len(likeness))
    row, column = np.divmod(likeness.reshape(len(tile), -1).argmax(1), _CONTEXT)
    steps = np.arange(-1, 2)[:, None]
    down = row + peak_offset(likeness[tile, (row + steps) % _CONTEXT, column])
    across = column + peak_offset(likeness[tile, row, (column + steps) % _CONTEXT])
    pixels: Indices = np.rint(2 * np.array([down, across])).astype(np.intp)
    return ((pixels + _CONTEXT) % (2 * _CONTEXT) - _CONTEXT).reshape(2, *present.shape[:2])


def peak_offset(heights: Floats) -> Floats:
    """Where a parabola through three heights (3 x ...) peaks, from the middle one, which is the greatest."""
    before, middle, after = heights
    offset: Floats = (after - before) / (2 * (2 * middle - before - after) + 1e-9)
    return offset


def _half_size(chroma: NDArray[Any], format: FrameFormat) -> Floats:
    (width, height), (across, down) = format.size, format.chroma_step
    if (across, down) == (2, 2):
        return chroma.astype(np.float32)
    rows, columns = np.arange(0, height - 1, 2), np.arange(0, width, 2)
    lines = chroma[rows // down].astype(np.float32) + chroma[(rows + 1) // down]
    half: Floats = (lines.take(columns // across, 1) + lines.take(-(-columns // across), 1, mode="clip")) / 4
    return half
