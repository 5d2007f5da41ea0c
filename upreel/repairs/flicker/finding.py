"""A shot's flicker, as the change to each frame that steadies it.

A pixel's tone runs from 0 for black to 1 for white. Its luma changes, in levels of which white has 219, by

    gain * tone  +  offset * min(tone / TOE, 1)  +  midtones * tone * (1 - tone)

where the gain is interpolated between the nodes of a grid that spans the picture. Its chroma changes by

    saturation * chroma / CHROMA_UNIT  +  tint * tone
"""

from typing import Self

from upreel.plan.finding import Clues, Finding
from upreel.plan.series import Floats, Series

GRID = (4, 5)
"""Nodes down and across."""
NODES = GRID[0] * GRID[1]
LUMA_TERMS = NODES + 2
"""The gains row by row, then the offset and the midtones."""
CHROMA_TERMS = 3
"""The saturation, then the tints of Cb and Cr."""
TOE = 0.04
"""The offset fades out below this tone, so that black bars stay black."""
CHROMA_UNIT = 128

_PRECISION = 0.125


class Flicker(Finding):
    levels: float
    """The root mean square of the correction."""
    mottle: float
    """In levels: the typical change between frames that is too fine for the grid."""
    corrections: Series
    is_plain: bool = False
    """Whether no light in a scene is like it: slight, colourless, everywhere, and new in each frame."""

    @classmethod
    def of(cls, corrections: Floats, *, levels: float, mottle: float, **flags: bool) -> Self:
        packed = Series.of_table(corrections, _PRECISION)
        return cls(levels=round(levels, 2), mottle=round(mottle, 2), corrections=packed, **flags)

    @property
    def recolors(self) -> bool:
        return bool(self.table()[:, LUMA_TERMS:].any())

    def table(self) -> Floats:
        """For each frame, the terms of luma and then those of chroma."""
        return self.corrections.table(LUMA_TERMS + CHROMA_TERMS, _PRECISION)

    def clues(self) -> Clues:
        return {"flicker": self.found, "plain flicker": self.is_plain}

    def describe(self) -> str:
        return f"brightness jumps by about {self.levels:.1f} levels"
