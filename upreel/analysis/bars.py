"""Black bars: the rows and columns at the edges in which nothing is ever seen."""

import numpy as np

from upreel.frames import Frame, FrameFormat
from upreel.plan.picture import Edges

_DARKEST_PICTURE = 10
"""In 8-bit levels above black, averaged along a row or column."""
_STRAY_SHARE = 0.01


class BarFinder:
    """Counts, for each row and column, the frames in which it is lit."""

    def __init__(self, format: FrameFormat) -> None:
        self._threshold = (_DARKEST_PICTURE + (0 if format.full_range else 16)) * 2 ** (format.bit_depth - 8)
        self._rows = np.zeros(format.size.height, int)
        self._columns = np.zeros(format.size.width, int)

    def add(self, planes: Frame) -> None:
        self._rows += planes[0][:, ::8].mean(axis=1) > self._threshold
        self._columns += planes[0][::8].mean(axis=0) > self._threshold

    def edges(self) -> Edges:
        """In the stored picture, and even, so that no chroma sample is split."""
        bars = []
        for counts in (self._columns, self._rows):
            lit = counts > _STRAY_SHARE * counts.max()
            before, after = int(lit.argmax()), int(lit[::-1].argmax())
            # So little would be left that this is a dark scene or a title, and not a picture with bars.
            too_much = before + after > len(lit) * 3 // 4
            bars.append((0, 0) if too_much else (before + before % 2, after + after % 2))
        (left, right), (top, bottom) = bars
        return Edges(left, top, right, bottom)
