"""Making a picture between two frames from an interpolator's warps, with the safeguards that any needs.

The frames' own planes are warped, so new frames go through no colour conversion that kept ones do not.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from upreel.frames import LUMA_WEIGHTS
from upreel.imaging.clip import Clip, Planes
from upreel.imaging.convert import mix
from upreel.imaging.kernels import blur, enlarge, length, sample
from upreel.imaging.motion import subsample

_SAME_LEVELS = 1.5  # a neighbourhood that changes by less is still; wholly so at half of it
_UNRELATED_LEVELS = 16.0
_CELL = 4  # pixels

Prepared = TypeVar("Prepared")


class Warps(NamedTuple):
    """Where each pixel of the new picture lies in the frames on either side."""

    to_first: Tensor
    """1 x 2 x H x W, in pixels."""
    to_second: Tensor
    share: Tensor
    """1 x 1 x H x W: how much of the pixel comes from the second frame."""


class Interpolator(Protocol[Prepared]):
    filter: str
    """How pixels are fetched: bilinear or bicubic."""

    def prepare(self, frame: Clip) -> Prepared:
        """What is worked out once for a frame, for the intervals on both its sides."""

    def between(self, first: Prepared, second: Prepared) -> Callable[[float], Warps]:
        """The warps for any moment, from 0 at the first frame to 1 at the second."""


def luma_of(planes: Planes, like: Clip) -> Tensor:
    """In 8-bit levels."""
    is_rgb = like.format.matrix == "rgb"
    return mix(planes, [255 * weight for weight in LUMA_WEIGHTS["bt709"]]) if is_rgb else planes[0]


def usual_velocity(velocity: Tensor) -> Tensor:
    """The median vector of N x 2 x H x W, which is the background's as a rule: 1 x 2 x 1 x 1."""
    return velocity[..., ::8, ::8].transpose(0, 1).flatten(1).median(1).values.view(1, 2, 1, 1)


class Mixer:
    """For one pair of frames."""

    def __init__(self, first: Clip, second: Clip, filter: str) -> None:
        self._first, self._second, self._filter = first, second, filter
        change = blur((luma_of(first.planes, first) - luma_of(second.planes, second)).abs_()[None])
        self._unchanged = change.mul_(-2 / _SAME_LEVELS).add_(2).clamp_(0, 1)

    def mix(self, warps: Warps, t: float) -> Planes:
        first, second = self._first, self._second
        early, late = self._warped(first, warps.to_first), self._warped(second, warps.to_second)
        # Warps that disagree over most of the picture mean a flash or a missed cut, and mixing would show.
        disagreement = (luma_of(early, first) - luma_of(late, second))[:, ::_CELL, ::_CELL].abs_()
        unrelated = (disagreement > _UNRELATED_LEVELS).float().mean() > 0.5
        unmoved = torch.where(unrelated, 1.0, self._still(warps))
        fade = torch.where(unrelated, float(t > 0.5), t)
        steps = [(1, 1), *[first.format.chroma_step] * 2]
        return tuple(
            a.lerp(b, warps.share[0, :, ::down, ::across]).lerp_(
                before.lerp(after, fade), unmoved[0, :, ::down, ::across]
            )
            for a, b, before, after, (across, down) in zip(
                early, late, first.planes, second.planes, steps, strict=True
            )
        )

    def _warped(self, frame: Clip, flow: Tensor) -> Planes:
        step = frame.format.chroma_step
        if step == (1, 1):
            return sample(torch.stack(frame.planes, 1), flow, self._filter).unbind(1)
        chroma = sample(torch.stack(frame.planes[1:], 1), subsample(flow, step), self._filter)
        return sample(frame.planes[0][None], flow, self._filter)[0], *chroma.unbind(1)

    def _still(self, warps: Warps) -> Tensor:
        """1 for pixels that are copied, such as a logo's or a subtitle's, and 0 for those that are warped.

        Background that a fast thing crosses in between is the same in both frames too. Of standing still and
        the motion that was found, whichever differs more from the background's is taken to be in front.
        """
        to_first, to_second = (flow[..., ::_CELL, ::_CELL] for flow in warps[:2])
        velocity = to_second - to_first
        usual = usual_velocity(velocity)
        in_front = (length(usual) + 2 - length(velocity - usual)).clamp_(0, 1)
        height, width = self._unchanged.shape[2:]
        return enlarge(in_front, _CELL)[..., :height, :width] * self._unchanged
