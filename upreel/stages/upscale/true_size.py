"""Shrinking video that was enlarged before back to the size that its detail fills.

Nothing is lost, since nothing finer is in it. The restorer then sees edges as narrow as those that it knows
best, and has a fraction of the pixels to work on.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from upreel.frames import Size
from upreel.imaging.clip import Clip
from upreel.imaging.convert import converted, resized
from upreel.imaging.equaliser import equalised
from upreel.plan.condition import Condition

_BLUR_LEFT = 0.75  # pixels; a sharper picture would begin to alias
_LEAST_FACTOR, _MOST_FACTOR = 1.45, 3


@dataclass(frozen=True)
class TrueSize:
    size: Size
    factor: float
    measured: Condition

    @classmethod
    def of(cls, source: Size, measured: Condition) -> Self | None:
        """None for a picture that fills its size in either direction."""
        factor = min(min(measured.blur) / _BLUR_LEFT, _MOST_FACTOR)
        if factor < _LEAST_FACTOR:
            return None
        return cls(Size(*(2 * round(side / factor / 2) for side in source)), factor, measured)

    @property
    def leaves(self) -> Condition:
        blur = tuple(width / self.factor for width in self.measured.blur)
        return self.measured.replace(blur=blur, equaliser=((), ()), ripple=())

    def shrunk(self, clips: Iterator[Clip]) -> Iterator[Clip]:
        for clip in (converted(each, each.format.as_ycbcr()) for each in clips):
            luma, *chroma = clip.planes
            yield resized(
                clip._replace(planes=(equalised(luma, *self.measured.equaliser), *chroma)), self.size
            )
