"""What the reader must undo besides interlacing and pulldown: repeats, overlays, blends and resizing."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from PIL import Image

from upreel.formats import Value
from upreel.plan.series import Floats, Integers, Series

STRIPS = 16
"""An overlay's place is given on a grid with this many strips each way."""
UNMIXING_UNIT = 1000

Kernel = Literal["bilinear", "bicubic", "lanczos", "nearest"]


class Resize(Value):
    """Interlaced frames were resized as whole pictures, so their combs no longer alternate by rows."""

    rows: float
    """How many rows the combs alternate by, over the picture's height."""
    offset: float = 0
    """How much of the first of those rows lies above the picture, as it may if there are bars."""
    kernel: Kernel | None = None
    """What enlarged them. It is None if the fields cannot be recovered."""

    @property
    def whole_rows(self) -> int:
        return math.ceil(self.offset + self.rows)


class Rebuilding(Value):
    stale: Series = Series()
    """The source frames that a capture repeated. They are passed over."""
    overlays: Series = Series()
    """For each other source frame, where video moves over film: a bit for each strip, down and across."""
    overlays_bottom_first: bool = False
    blended_from: Fraction | None = None
    """The rate of the pictures that a conversion blended into these fields."""
    resize: Resize | None = None
    field_sources: Series = Series()
    """For each frame, if unmixing or resizing leaves no field's rows as they were. Only the reader then
    knows of the fields, and the timing calls every frame whole."""
    unmixing: Series = Series()
    """For each frame, the share of the next field, or if negative of the previous, to take out of it."""

    def of_frames(self, frames: Integers | slice) -> Self:
        each = {"field_sources": self.field_sources, "unmixing": self.unmixing}
        return self.replace(**{name: Series(old.values[frames]) for name, old in each.items() if old})


@lru_cache(maxsize=8)
def enlarging(resize: Resize, height: int, kernel: Kernel = "lanczos") -> Floats:
    """The matrix that brings a column of the original rows to this height."""
    count = resize.whole_rows
    identity = Image.fromarray(np.eye(count, dtype=np.float32))
    box = 0, resize.offset, count, resize.offset + resize.rows
    return np.asarray(identity.resize((count, height), Image.Resampling[kernel.upper()], box))


@lru_cache(maxsize=8)
def descaling(resize: Resize, height: int) -> Floats:
    """The least-squares inverse of the resize, which parts the rows that it mixed."""
    forward = enlarging(resize, height, resize.kernel).astype(np.float64)
    # A row at the edge may hardly show, so each is tied loosely to its neighbours.
    steps = np.diff(np.eye(resize.whole_rows), axis=0)
    inverse = np.linalg.solve(forward.T @ forward + 1e-3 * steps.T @ steps, forward.T)
    # Far from the diagonal the weights would be denormal numbers, which are slow to multiply.
    return np.where(abs(inverse) < 1e-7, 0, inverse).astype(np.float32)
