"""Finding frames that only repeat a picture, as in animation on twos, so that it is restored once."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from upreel.imaging.clip import Clip, Planes
from upreel.imaging.transfer import on_host

SEARCH_FRAMES = 24
"""With a tolerance, which frames count as repeats depends on where the search began. So it begins again at
fixed frames, at most this many apart, and a segment reads back to the last of them."""

_BLOCK = 4
_PEAK_TO_MEAN = 4


class HeldPicture(NamedTuple):
    source: Clip
    """The first frame that shows it."""
    frames: range
    """All the frames that show it."""


def distinct_pictures(
    frames: Iterable[Clip], starts: Container[int], tolerance: float
) -> Iterator[HeldPicture]:
    """Group single frames. Those at `starts` always begin a picture. `tolerance` is in 8-bit levels."""
    held = None
    for frame, (is_repeat,) in on_host(_repeat_flags(frames, starts, tolerance)):
        if held and is_repeat:
            held = HeldPicture(held.source, range(held.frames.start, frame.frames.stop))
            continue
        if held:
            yield held
        held = HeldPicture(frame, frame.frames)
    if held:
        yield held


def _repeat_flags(
    frames: Iterable[Clip], starts: Container[int], tolerance: float
) -> Iterator[tuple[Clip, list[Tensor]]]:
    """Whether each frame repeats a picture. The device compares them, so the host need not wait."""
    original: Planes = ()
    for frame in frames:
        if original and frame.frames.start not in starts:
            repeats = _is_near(frame, original, tolerance) if tolerance else _is_same(frame, original)
            pairs = zip(original, frame.planes, strict=True)
            original = tuple(torch.where(repeats, *pair) for pair in pairs) if tolerance else frame.planes
        else:
            repeats, original = frame.planes[0].new_zeros((), dtype=torch.bool), frame.planes
        yield frame, [repeats]


def _is_same(frame: Clip, original: Planes) -> Tensor:
    if frame.planes[0].is_cpu:  # This stops at the first difference.
        return torch.tensor(all(map(torch.equal, frame.planes, original)))
    return torch.stack([torch.eq(*pair).all() for pair in zip(frame.planes, original, strict=True)]).all()


def _is_near(frame: Clip, original: Planes, tolerance: float) -> Tensor:
    """The worst small block decides, since a moving mouth would be lost in the whole picture's mean."""
    levels_per_unit, worst = 255 if frame.format.matrix == "rgb" else 1, []
    for plane, earlier in zip(frame.planes, original, strict=True):
        change = (plane - earlier).abs_().mul_(levels_per_unit)
        worst += [functional.avg_pool2d(change, _BLOCK, ceil_mode=True).max(), change.max() / _PEAK_TO_MEAN]
    return torch.stack(worst).max() <= tolerance + 1e-3
