"""Clips, the runs of up to four frames that stages pass along, and boxes within their pictures."""

from typing import NamedTuple

from torch import Tensor

from upreel.frames import Size

CLIP_FRAMES = 4


class Box(NamedTuple):
    """A rectangle of a picture."""

    left: int
    top: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

    def times(self, scale: int) -> "Box":
        return Box(*(value * scale for value in self))

    def of(self, pictures: Tensor) -> Tensor:
        """This part of `pictures` (... x H x W), as a view."""
        return pictures[..., self.top : self.top + self.height, self.left : self.left + self.width]
