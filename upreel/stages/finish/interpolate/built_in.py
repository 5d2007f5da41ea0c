"""The built-in interpolator. Both frames' motion is carried forward to the wanted moment.

It works on a map with a sample for each vector of the motion estimate. A velocity is in the map's samples,
and always runs from the first frame to the second. Tensors of both frames have them on their first axis.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from upreel.frames import Size
from upreel.imaging.clip import Clip
from upreel.imaging.kernels import blur, enlarge, length, median, sample, shrink, stays_within
from upreel.imaging.motion import Pyramid, match_halved, pyramid
from upreel.stages.finish.interpolate.warps import Warps, luma_of, usual_velocity

_LARGEST_SIDE = 1024  # pixels; a larger picture is halved until it fits, to estimate its motion
_CELL = 4  # samples of the map to each of the coarse grid that wide averages are taken on
_GOOD_MATCH_LEVELS = 3.0
_BAD_MATCH_LEVELS = 6.0
# Vectors that land on the same place compete, by their mismatch in levels and these additions to it.
_DISTRUST_LEVELS = 8.0
_BACKGROUND_LEVELS = 2.0  # for moving with the background, which is what others pass in front of
_CHOICE_LEVELS = 2.0  # the two frames' winners are mixed unless one is better by about this much
_RANKS_PER_LEVEL = 8
_INDEX_BITS = 32
_UNREACHED = 1 << 50
_LOST_FROM, _LOST_AT = 0.45, 0.7  # the share of a region that is unmatched in both frames


class Picture(NamedTuple):
    pyramid: Pyramid
    map: Tensor
    step: int
    """Pixels to a sample of the map."""
    size: Size


class BuiltIn:
    filter = "bicubic"

    def prepare(self, frame: Clip) -> Picture:
        factor = 1 << ((max(frame.format.size) - 1) // _LARGEST_SIDE).bit_length()
        luma = shrink(luma_of(frame.planes, frame)[None], factor)
        return Picture(pyramid(luma[0]), shrink(luma, 2), 2 * factor, frame.format.size)

    def between(self, first: Picture, second: Picture) -> "Interval":
        return Interval(first, second)


class Interval:
    def __init__(self, first: Picture, second: Picture) -> None:
        self._step, self._size = first.step, first.size
        flows, trust = map(torch.cat, zip(*match_halved(first.pyramid, second.pyramid), strict=True))
        maps, trust = torch.cat([first.map, second.map]), trust[:, None]
        mismatch = blur((maps - sample(maps.flip(0), flows)).abs_())
        velocities = _by_frame(flows, 1, -1)
        usual = usual_velocity(velocities)

        # What leaves the picture has no match, so it moves with its surroundings.
        self._smooth = _smoothed(velocities, trust / (1 + (mismatch / _GOOD_MATCH_LEVELS).square_()), usual)
        leaves = 1 - stays_within(_by_frame(self._smooth, 1, -1))[:, None]
        self._velocities = velocities.lerp(self._smooth, leaves * (1 - trust))

        distrust = (1 - trust) * (1 - leaves)
        self._unmatched = distrust * (mismatch / _BAD_MATCH_LEVELS).clamp_(max=1)
        behind = (1 - length(velocities - usual) / 4).clamp_(min=0)
        cost = mismatch + (1 - trust) * _DISTRUST_LEVELS + behind * _BACKGROUND_LEVELS
        # A rank holds a cost and then a place, so the least is found in one pass, and alike on any device.
        places = torch.arange(cost.numel(), device=cost.device).view(2, -1)
        self._ranks = (cost * _RANKS_PER_LEVEL).long().flatten(1) << _INDEX_BITS | places

    def __call__(self, t: float) -> Warps:
        velocity = self._carried_to(t)
        # Where a whole region found no match, it moves as one piece and fades, which is better than melting.
        unmatched = sample(self._unmatched, _by_frame(velocity, -t, 1 - t)).amin(0, keepdim=True)
        region = blur(blur(shrink(unmatched, 2 * _CELL)))
        lost = _enlarged(((region - _LOST_FROM) / (_LOST_AT - _LOST_FROM)).clamp_(0, 1), 2 * _CELL, velocity)
        velocity = velocity.lerp(self._smooth.mean(0, keepdim=True), lost)

        # At the picture's borders, only one frame has seen what is there now.
        seen = blur(stays_within(_by_frame(velocity, -t, 1 - t))[:, None]).add_(1e-3)
        early, late = _by_frame(seen, 1 - t, t).split(1)
        width, height = self._size
        whole = enlarge(torch.cat([velocity * self._step, late / (early + late)], 1), self._step)
        velocity, share = whole[..., :height, :width].split([2, 1], 1)
        return Warps(velocity * -t, velocity * (1 - t), share)

    def _carried_to(self, t: float) -> Tensor:
        """The velocity at each place at moment `t`: that of the best match that passes through it."""
        velocities = self._velocities
        height, width = velocities.shape[2:]
        across, down = _by_frame(velocities, t, t - 1).unbind(1)
        columns = (across + torch.arange(width, device=across.device)).round_().clamp_(0, width - 1)
        rows = (down + torch.arange(height, device=down.device)[:, None]).round_().clamp_(0, height - 1)
        landings = (rows * width + columns).long().flatten(1)
        # A place that nothing reaches keeps the velocity that it had.
        winners = (self._ranks + _UNREACHED).scatter_reduce_(1, landings, self._ranks, "amin")
        places = winners & ((1 << _INDEX_BITS) - 1)
        early, late = velocities.transpose(0, 1).flatten(1)[:, places].view(2, 2, height, width).unbind(1)
        early_cost, late_cost = (winners >> _INDEX_BITS).view(2, height, width)
        choice = ((early_cost - late_cost) / (_RANKS_PER_LEVEL * _CHOICE_LEVELS)).sigmoid_()
        return median(early.lerp(late, choice)[None])


def _smoothed(velocities: Tensor, weights: Tensor, usual: Tensor) -> Tensor:
    """The weighted mean over a region, or over a far wider one where the region has no weight."""
    near = blur(blur(shrink(torch.cat([velocities * weights, weights], 1), _CELL)), 2)
    sums, total = near.add_(blur(blur(near, 4), 8), alpha=0.1).split([2, 1], 1)
    return _enlarged((sums + 1e-4 * usual) / (total + 1e-4), _CELL, velocities)


def _by_frame(planes: Tensor, for_first: float, for_second: float) -> Tensor:
    """Both frames' planes, or the same for both, each times a factor of its own."""
    return torch.stack([planes[0] * for_first, planes[-1] * for_second])


def _enlarged(planes: Tensor, factor: int, like: Tensor) -> Tensor:
    return enlarge(planes, factor)[..., : like.shape[2], : like.shape[3]]
