"""Dense motion between two pictures, how far to trust it, and pictures moved along it.

Pictures and planes are N x H x W, in 8-bit levels. A flow is N x 2 x H x W: for each pixel of one picture,
how many pixels across and down its content lies in the other. `optical_flow` holds the estimator.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from upreel.frames import Size
from upreel.imaging.filters import enlarge
from upreel.imaging.optical_flow import SMOOTHNESS, Pyramid, estimate
from upreel.imaging.sampling import sample, stays_within

_ROUND_TRIP = 0.5  # samples at half size; a flow and its reverse that disagree so get half confidence
_ROUND_TRIP_SHARE = 0.05  # of the flow's length, tolerated besides: fast motion is blurred


class Motion(NamedTuple):
    """Where each pixel of one frame lies in another."""

    vectors: Tensor
    """The flow, N x 2 x H x W."""
    confidence: Tensor
    """N x H x W, from 1 down to 0 where the pixel is hidden, has left the picture or was not found."""

    def subsampled(self, step: tuple[int, int]) -> "Motion":
        """The same motion for a chroma plane, in that plane's own samples."""
        return Motion(subsample(self.vectors, step), self.confidence[:, :: step[1], :: step[0]])

    def enlarged(self, factor: int, size: Size) -> "Motion":
        """The same motion for pictures that many times as large, cut to `size`."""
        within = ..., slice(size.height), slice(size.width)
        confidence = enlarge(self.confidence[:, None], factor)[:, 0]
        return Motion(enlarge(self.vectors * factor, factor)[within], confidence[within])


class FrameMotion(NamedTuple):
    """What `shot_motion` knows of one frame. No other module looks inside it."""

    identity: object
    """A token for the frame, which stays the same when its pixels or its number change."""
    estimates: Mapping[tuple[object, object], Motion]
    """Keyed by the identities of the frame that each starts from and the frame that it leads to."""


def match_halved(
    first: Pyramid, second: Pyramid, smoothness: float = SMOOTHNESS, is_checked: bool = True
) -> tuple[Motion, Motion]:
    """The motion from the first picture to the second, and back. It is estimated at half size."""
    there, back = estimate(first, second, smoothness).chunk(2)
    if not is_checked:
        return Motion(there, unknown := torch.zeros_like(there[:, 0])), Motion(back, unknown)
    return Motion(there, _confidence(there, back)), Motion(back, _confidence(back, there))


def compose(near: Motion, far: Motion) -> Motion:
    """Follow `near` to some frame, and then that frame's own motion, `far`, to a third."""
    vectors, confidence = sample(far.vectors, near.vectors), sample(far.confidence[:, None], near.vectors)
    return Motion(vectors.add_(near.vectors), confidence[:, 0].mul_(near.confidence))


def warp(plane: Tensor, flow: Tensor) -> Tensor:
    """A plane of the other frame, lined up with the frame that the flow starts from. The edge repeats.

    The filter is bicubic, so it can overshoot.
    """
    return sample(plane[:, None], flow, "bicubic")[:, 0]


def warp_planes(
    planes: tuple[Tensor, ...], flow: Tensor, chroma_step: tuple[int, int], filter: str = "bicubic"
) -> tuple[Tensor, ...]:
    """`warp` for all three planes of a frame."""
    if chroma_step == (1, 1):
        return sample(torch.stack(planes, 1), flow, filter).unbind(1)
    chroma = sample(torch.stack(planes[1:], 1), subsample(flow, chroma_step), filter)
    return sample(planes[0][:, None], flow, filter)[:, 0], *chroma.unbind(1)


def subsample(flow: Tensor, step: tuple[int, int]) -> Tensor:
    """A flow of luma as the flow of a subsampled plane, in that plane's own samples."""
    across, down = step
    return torch.stack([flow[:, 0, ::down, ::across] / across, flow[:, 1, ::down, ::across] / down], 1)


def _confidence(flow: Tensor, reverse: Tensor) -> Tensor:
    """The forward-backward check: a hidden or mismatched pixel does not come back to where it started.

    The pictures themselves are not compared, so a speck of dust or a dropout keeps its surroundings' trust.
    """
    miss = (flow + sample(reverse, flow)).square_().sum(1)
    allowed = flow.square().sum(1).mul_(_ROUND_TRIP_SHARE**2).add_(_ROUND_TRIP**2)
    return miss.div_(allowed).square_().add_(1).reciprocal_().mul_(stays_within(flow))
