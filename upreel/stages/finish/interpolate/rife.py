"""RIFE as an interpolator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from upreel.engines.rife.network import Rife
from upreel.frames import Size
from upreel.imaging.clip import Box, Clip
from upreel.imaging.convert import to_rgb
from upreel.stages.finish.interpolate.warps import Warps

_LARGEST_FINE_SIDE = 2560  # pixels; in a larger picture, motion spans more than the usual scales reach


class Picture(NamedTuple):
    prepared: Tensor
    size: Size
    coarseness: int


@dataclass
class RifeInterpolator:
    network: Rife
    filter = "bilinear"

    def prepare(self, frame: Clip) -> Picture:
        size = frame.format.size
        coarseness = 2 if max(size) > _LARGEST_FINE_SIDE else 1
        return Picture(self.network.to(frame.device).prepare(to_rgb(frame), coarseness), size, coarseness)

    def between(self, first: Picture, second: Picture) -> Callable[[float], Warps]:
        def warps(t: float) -> Warps:
            found = self.network(first.prepared, second.prepared, t, first.coarseness)
            to_first, to_second, mask = Box(0, 0, *first.size).of(found).split([2, 2, 1], 1)
            return Warps(to_first, to_second, 1 - mask)

        return warps
