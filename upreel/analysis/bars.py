"""Letterbox and pillarbox bars: the rows and columns at the edges that stay black."""

import numpy as np
from numpy.typing import NDArray

from upreel.frames import Frame, FrameFormat, Size
from upreel.plan.picture import Edges

_DARKEST_PICTURE = 10
"""In 8-bit levels above black, averaged along a row or column."""
_STRAY_SHARE = 0.01


class BarFinder:
    """An analyser that counts, for each row and column, the frames in which it is brighter than black."""

    def __init__(self) -> None:
        self._lit: dict[Size, tuple[NDArray[np.int64], ...]] = {}

    def add(self, frame: Frame, format: FrameFormat) -> None:
        if format.size not in self._lit:
            self._lit[format.size] = tuple(np.zeros(side, np.int64) for side in format.size)
        columns, rows = self._lit[format.size]
        threshold = (_DARKEST_PICTURE + (0 if format.full_range else 16)) * 2 ** (format.bit_depth - 8)
        rows += frame[0][:, ::8].mean(axis=1) > threshold
        columns += frame[0][::8].mean(axis=0) > threshold

    def finish(self) -> dict[Size, Edges]:
        """The bars of the stored picture, for each size that the source has."""
        edges = {}
        for size, (columns, rows) in self._lit.items():
            (left, right), (top, bottom) = _bars(columns), _bars(rows)
            edges[size] = Edges(left, top, right, bottom)
        return edges


def _bars(counts: NDArray[np.int64]) -> tuple[int, int]:
    """The unlit lines at each end, rounded up to even numbers so that no chroma sample is split."""
    lit = counts > _STRAY_SHARE * counts.max()
    before, after = int(lit.argmax()), int(lit[::-1].argmax())
    # With under a quarter left, this is a dark scene or a title, not a picture with bars.
    if before + after > len(lit) * 3 // 4:
        return 0, 0
    return before + before % 2, after + after % 2
