"""Steadies a tape whose sync is weak: its fields hop up and down, and their top lines swing like a flag."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upreel.imaging.clip import Clip, Planes
from upreel.imaging.motion import warp_planes
from upreel.stages.repair.parts.alignment import steps
from upreel.stages.repair.parts.filters import blur, slope
from upreel.stages.repair.window import Window, WindowStage

_GRID = 4  # pixels between the samples that are looked at
_OTHER_MOTION = 2.0  # pixels; what leaves its lines' motion by much more moves of its own accord
_STRONG_EDGE = 400.0  # squared levels a sample; no edge counts for more


class Resync(WindowStage):
    """Moves each band of lines to a smooth path through its places in the frames around."""

    radius = 6

    def __init__(self, shot: range, strength: float) -> None:
        super().__init__(shot)
        self._strength = strength

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        return (clip._replace(flow=None) for clip in super().run(clips, wanted))

    def mend(self, window: Window) -> Planes:
        present = window.present
        if len(window.before) + len(window.after) < 2:
            return present.planes
        before, after = _path(present, window.before, -1), _path(present, window.after, 1)
        offsets = np.array([*range(-1, -len(before) - 1, -1), *range(1, len(after) + 1), 0])
        nearness = np.sqrt(self.radius + 1 - abs(offsets))
        shares = np.linalg.pinv(np.vander(offsets, 2) * nearness[:, None])[1] * nearness
        error = torch.stack(
            [place * share for place, share in zip(before + after, shares[:-1], strict=True)]
        ).sum(0)
        width, height = present.format.size
        lines = functional.interpolate(error[None] * -self._strength, height, mode="linear")
        return warp_planes(
            present.planes, lines[..., None].expand(-1, -1, -1, width), present.format.chroma_step
        )


def _path(present: Clip, clips: Sequence[Clip], direction: int) -> list[Tensor]:
    """For each neighbour on one side, 2 x bands: how far across and down the present's lines lie in it."""
    path: list[Tensor] = []
    for origin, motion in zip([present, *clips], steps(present, clips, direction), strict=False):
        grid = np.s_[0, ..., ::_GRID, ::_GRID]
        luma, (across, down), trust = origin.planes[0][grid], motion.vectors[grid], motion.confidence[grid]
        upright, level = (slope(luma, axis).square_().clamp_(max=_STRONG_EDGE) * trust for axis in (-1, -2))
        swing = _usual(across, upright)
        hop = _usual(down.reshape(1, -1), level.reshape(1, -1)).expand_as(swing)
        path.append(torch.stack([swing, hop])[..., 0] + (path[-1] if path else 0))
    return path


def _usual(motion: Tensor, edges: Tensor) -> Tensor:
    """Rows x 1: the motion that most of the edges in and around each row share."""
    usual, weights = motion.median(1, keepdim=True).values, edges
    for _ in range(3):
        sums = blur(torch.stack([weights * motion, weights]).sum(2, keepdim=True), (), (1, 2, 4))
        usual = (sums[0] + usual) / (sums[1] + 1)
        weights = edges / ((motion - usual) / _OTHER_MOTION).square_().add_(1)
    return usual
