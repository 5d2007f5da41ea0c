"""Fine, even, colourless grain, which hides how smooth a model has left the picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from torch import Tensor

from upreel.frames import Size
from upreel.imaging.clip import Box, Clip, single_frames
from upreel.imaging.resample import resize
from upreel.imaging.rng import seeded_noise
from upreel.plan.condition import Condition

_MOST_LEVELS = 8.0
_LINES = 800
"""A picture is about this many grains high. Finer grain would be invisible, and an encoder would drop it."""
_TAPER = 0.08
"""Grain fades out within this share of black and of white, so that it is not clipped and bars stay clean."""


@dataclass(frozen=True)
class Grain:
    levels: float
    """The standard deviation, in levels of which white has 219."""
    seed: int

    @classmethod
    def of(cls, amount: float | Literal["auto"], source: Condition, seed: int) -> Self:
        return cls(min(source.noise, _MOST_LEVELS) if amount == "auto" else amount * _MOST_LEVELS, seed)

    def needs(self, wanted: range) -> range:
        return wanted

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        for frame in single_frames(clips):
            grain = self._pattern(frame) * (self.levels / 219)
            if frame.format.matrix == "rgb":
                red, green, blue = frame.planes
                grain *= _room((red + green + blue) / 3)
                yield frame._replace(planes=tuple(plane + grain for plane in frame.planes))
            else:
                (luma, *chroma), (black, span) = frame.planes, frame.format.luma_range
                yield frame._replace(planes=(luma + grain * span * _room((luma - black) / span), *chroma))

    def _pattern(self, frame: Clip) -> Tensor:
        """1 x H x W, with a deviation of 1."""
        size = frame.format.size
        # Enlarged by a fraction, noise would be stronger in some rows and columns than in others.
        pitch = max(1, round(min(size) / _LINES))
        grid = Size(*(-(-side // pitch) for side in size))
        noise = seeded_noise(self.seed, frame.device)(frame.frames.start, 1, Box(0, 0, *grid))
        pattern = Box(0, 0, *size).of(resize(noise, grid.times(pitch)))
        return pattern / pattern.square().mean().sqrt()


def _room(tones: Tensor) -> Tensor:
    return ((0.5 - (tones - 0.5).abs()) / _TAPER).clamp_(0, 1)
