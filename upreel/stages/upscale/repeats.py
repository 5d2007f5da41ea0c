"""Finding frames that only repeat a picture, as in animation on twos, so that it is restored once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch.nn import functional

from upreel.imaging.clip import Clip

SEARCH_FRAMES = 24
"""With a tolerance, which frames count as repeats depends on where the search began. So it begins again at
every multiple of this many frames into the shot, and a segment reads back to the last such frame."""

_BLOCK = 4
_PEAK_TO_MEAN = 4


class Picture(NamedTuple):
    source: Clip
    """The first frame that shows it."""
    frames: range
    """All the frames that show it."""


def distinct_pictures(frames: Iterable[Clip], shot: range, tolerance: float) -> Iterator[Picture]:
    """Group single frames. `tolerance` is in 8-bit levels."""
    held = None
    for frame in frames:
        restarts = tolerance and (frame.frames.start - shot.start) % SEARCH_FRAMES == 0
        if held and not restarts and _is_repeat(frame, held.source, tolerance):
            held = Picture(held.source, range(held.frames.start, frame.frames.stop))
            continue
        if held:
            yield held
        held = Picture(frame, frame.frames)
    if held:
        yield held


def _is_repeat(frame: Clip, original: Clip, tolerance: float) -> bool:
    """The worst small block decides, since a moving mouth would be lost in the whole picture's mean."""
    if not tolerance:
        return all(map(torch.equal, frame.planes, original.planes))
    levels_per_unit = 255 if frame.format.matrix == "rgb" else 1
    for plane, earlier in zip(frame.planes, original.planes, strict=True):
        change = (plane - earlier).abs_().mul_(levels_per_unit)
        worst_block = functional.avg_pool2d(change, _BLOCK, ceil_mode=True).max()
        if torch.maximum(worst_block, change.max() / _PEAK_TO_MEAN) > tolerance + 1e-3:
            return False
    return True
