"""A shot's shake, as the camera's path and the movement of each frame that steadies it.

A movement is a similarity transform about the middle of the frame, with four terms in pixel heights: the
shift across and down, and how far the rotation and the zoom move a point that lies `ARM` from the middle.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from upreel.frames import Size
from upreel.plan.finding import Finding
from upreel.plan.picture import Edges
from upreel.plan.series import Floats, Series
from upreel.repairs.registry import Origin

TERMS = 4
ARM = 500
FILL_RADIUS = 8
"""An edge that steadying uncovers is filled from up to this many frames on each side."""

_PRECISION = 1 / 64


class Shake(Finding):
    pixels: float
    """The root mean square of the correction."""
    borders: Edges
    """Black bars, which stay in place while the picture moves within them."""
    pixel_aspect: float
    zoom: float
    """The enlargement that hides the edges that no neighbouring frame can fill."""
    movements: Series
    """For each frame, the camera's step from the frame before, and then the correction."""
    is_violent: bool = False

    @classmethod
    def of(cls, steps: Floats, corrections: Floats, **fields: object) -> Self:
        movements = Series.of_table(np.column_stack([steps, corrections]), _PRECISION)
        return cls.model_validate(fields | {"movements": movements})

    def given(self, origins: tuple[Origin, ...]) -> Self:
        """A film weaves in the gate. Elsewhere, some sway is how a hand-held camera looks."""
        return self.replace(found=self.found and (self.is_violent or "film" in origins))

    def path(self, size: Size, strength: float = 1.0) -> "CameraPath":
        steps, corrections = np.split(self.movements.table(2 * TERMS, _PRECISION).astype(np.float64), 2, 1)
        zoom = 1 + (self.zoom - 1) * strength
        return CameraPath(steps, corrections * strength, zoom, size, self.pixel_aspect)

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        zoom = f", and steadying it enlarges it by {self.zoom - 1:.1%}" if self.zoom > 1 else ""
        return f"the picture shakes by about {self.pixels:.1f} pixels{zoom}"


class CameraPath:
    """Movements as 3 x 3 matrices, which act on a pixel's column, its row and 1."""

    def __init__(self, steps: Floats, corrections: Floats, zoom: float, size: Size, aspect: float) -> None:
        middle_x, middle_y = (size.width - 1) / 2, (size.height - 1) / 2
        self._centred = np.array([[aspect, 0, -aspect * middle_x], [0, 1, -middle_y], [0, 0, 1]])
        self._steps, self._corrections = steps, corrections
        self._zoom = np.array([0, 0, 0, np.log(zoom) * ARM])

    def sources(self, frames: NDArray[np.intp]) -> dict[int, Floats]:
        """Where the pixels of these steadied frames lie in the frame at each distance, nearest first.

        Past an end of the shot, the frame at that end stands in.
        """
        own = np.linalg.inv(self._matrices(self._zoom) @ self._matrices(self._corrections[frames]))
        sources, last = {0: own}, len(self._steps) - 1
        for distance in range(1, FILL_RADIUS + 1):
            later, earlier = frames + distance, frames - distance + 1
            forward = self._steps[later.clip(max=last)] * (later <= last)[:, None]
            sources[distance] = self._matrices(forward) @ sources[distance - 1]
            # The first frame has no step, so its row is zero.
            back = np.linalg.inv(self._matrices(self._steps[earlier.clip(0)]))
            sources[-distance] = back @ sources[1 - distance]
        return sources

    def _matrices(self, movements: Floats) -> Floats:
        across, down, angle, zoom = movements.T
        cos, sin = np.exp(zoom / ARM) * np.cos(angle / ARM), np.exp(zoom / ARM) * np.sin(angle / ARM)
        terms = np.broadcast_arrays(cos, -sin, across, sin, cos, down, 0, 0, 1)
        square = np.stack(terms, -1).reshape(*movements.shape[:-1], 3, 3)
        matrices: Floats = np.linalg.inv(self._centred) @ square @ self._centred
        return matrices
