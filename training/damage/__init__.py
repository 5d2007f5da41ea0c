"""The simulator of damage. A history is a series of links, in the order in which they happened to a video.

A link is a function from `Footage` to `Footage`, and each module holds those of one step, such as a camera.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from random import Random

import torch
from torch import Tensor

from training.optics import Response, filtered
from upreel.frames import Siting
from upreel.imaging.clip import Clip

FREQUENCIES = torch.linspace(0, math.pi, 65)


@dataclass(frozen=True)
class Footage:
    """A scene, part of the way through its history."""

    clip: Clip
    """RGB until `camera.ycbcr`, and then 4:4:4 until `capture.digitised`."""
    scale: int = 1
    """How many times `resize.shrink` has yet to shrink it."""
    truths: dict[int, Clip] = field(default_factory=dict)
    """By scale, what a network should make of it."""
    first_field: int | None = None
    """If it is interlaced, 0 or 1: the rows that the first frame will keep when the fields are woven."""
    pixel_width: int = 1
    """2 if it will be captured at half width, so that an analogue signal's filters span half the pixels."""
    siting: Siting = "left"
    """Where chroma will really lie. As in most files, it is labelled `left` wherever it is."""
    response: Tensor = field(default_factory=lambda: torch.ones(2, len(FREQUENCIES), dtype=torch.cfloat))
    """Across and down, the gain at `FREQUENCIES` of all the linear filters that luma has been through."""
    quantiser: int = 0
    """The step of its last compression, if that was one of MPEG's before H.264."""
    history: tuple[str, ...] = ()
    """The names of the links so far."""

    @property
    def luma(self) -> Tensor:
        return self.clip.planes[0]

    @property
    def chroma(self) -> Tensor:
        """2 x T x H x W."""
        return torch.stack(self.clip.planes[1:])

    @property
    def line_step(self) -> int:
        """The rows from one line of the signal to the next."""
        return 1 if self.first_field is None else 2

    def with_planes(self, *planes: Tensor) -> "Footage":
        """With the first plane replaced, or all three."""
        return replace(self, clip=self.clip._replace(planes=planes + self.clip.planes[len(planes) :]))

    def with_filtered_luma(self, response: Response) -> "Footage":
        zeros = torch.zeros_like(FREQUENCIES)
        gains = torch.stack([response(FREQUENCIES, zeros), response(zeros, FREQUENCIES)])
        return replace(self.with_planes(filtered(self.luma, response)), response=self.response * gains)

    def with_filtered_chroma(self, response: Response) -> "Footage":
        return self.with_planes(self.luma, *filtered(self.chroma, response))

    def has_been(self, *links: "Link") -> bool:
        return any(link.__name__ in self.history for link in links)


Link = Callable[[Random, Footage], Footage]


def simulate(rng: Random, footage: Footage, history: Iterable[Link]) -> Footage:
    for link in history:
        footage = replace(link(rng, footage), history=(*footage.history, link.__name__))
    return footage


def keep_as_truth(rng: Random, footage: Footage) -> Footage:
    """Marks the point in a history that a network should restore: only what follows counts as damage."""
    return replace(footage, truths=footage.truths | {footage.scale: footage.clip})
