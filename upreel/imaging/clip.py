"""Clips, the runs of frames that stages pass along, and boxes within their pictures."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from upreel.frames import FrameFormat, Size
from upreel.imaging.motion import FrameMotion

CLIP_FRAMES = 4

Item = TypeVar("Item")
Planes = tuple[Tensor, ...]


class Clip(NamedTuple):
    """Consecutive frames of one shot, on a device. Clips may share planes, so none is changed in place."""

    frames: range
    """Their numbers in the plan."""
    planes: Planes
    """Each T x H x W, float32. Y'CbCr is in 8-bit levels whatever its depth, and RGB is in [0, 1]."""
    format: FrameFormat
    motion: tuple[FrameMotion, ...] = ()
    """Each frame's motion, once `ShotMotion` has estimated it. A stage that moves pixels drops it."""

    @property
    def device(self) -> torch.device:
        return self.planes[0].device

    def part(self, frames: range) -> "Clip":
        """Some of these frames, as a view."""
        within = slice(frames.start - self.frames.start, frames.stop - self.frames.start)
        return Clip(frames, tuple(plane[within] for plane in self.planes), self.format, self.motion[within])

    def numbered(self, first: int) -> "Clip":
        return self._replace(frames=range(first, first + len(self.frames)))


def overlap(frames: range, other: range) -> range:
    return range(max(frames.start, other.start), min(frames.stop, other.stop))


def peeked(clips: Iterator[Clip]) -> tuple[Iterator[Clip], Clip]:
    """The same clips, and the first of them."""
    first = next(clips)
    return chain(iter([first]), clips), first


def with_device(clips: Iterator[Clip]) -> tuple[Iterator[Clip], torch.device]:
    clips, first = peeked(clips)
    return clips, first.device


def single_frames(clips: Iterable[Clip]) -> Iterator[Clip]:
    return (clip.part(range(number, number + 1)) for clip in clips for number in clip.frames)


def in_groups(items: Iterator[Item], count: int) -> Iterator[list[Item]]:
    """`count` at a time. The last group may have fewer."""
    return iter(lambda: list(islice(items, count)), [])


def forked(items: Iterator[Item], count: int) -> list[Iterator[Item]]:
    """Like `itertools.tee`, which would keep dozens of frames after every branch had passed them."""
    queues: list[deque[Item]] = [deque() for _ in range(count)]

    def refill() -> bool:
        fresh = list(islice(items, 1))
        for queue in queues:
            queue.extend(fresh)
        return bool(fresh)

    def branch(queue: deque[Item]) -> Iterator[Item]:
        while queue or refill():
            yield queue.popleft()

    return list(map(branch, queues))


def concatenated(frames: Sequence[Tensor]) -> Tensor:
    """Unlike `torch.cat`, it does not copy a lone tensor, which is what a CPU's batch is."""
    return torch.cat(tuple(frames)) if len(frames) > 1 else frames[0]


def joined(clips: Sequence[Clip]) -> Clip:
    """Clips of one format as one, numbered on from the first."""
    planes = tuple(map(concatenated, zip(*(clip.planes for clip in clips), strict=True)))
    first, motion = clips[0].frames.start, tuple(own for clip in clips for own in clip.motion)
    return Clip(range(first, first + len(planes[0])), planes, clips[0].format, motion)


def batch_length(device: torch.device, frames: int) -> int:
    """A CPU works on a frame at a time, which stays in its cache. A GPU would rather have few launches."""
    return 1 if device.type == "cpu" else frames


def rebatched(clips: Iterable[Clip], frames: int) -> Iterator[Clip]:
    """The same frames, in clips that are as long as `batch_length` and their formats allow."""
    for (_, device), run in groupby(single_frames(clips), attrgetter("format", "device")):
        yield from map(joined, in_groups(run, batch_length(device, frames)))


def trimmed(clips: Iterable[Clip], wanted: range) -> Iterator[Clip]:
    return (clip.part(kept) for clip in clips if (kept := overlap(clip.frames, wanted)))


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
