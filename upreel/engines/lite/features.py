"""The network's input: each frame beside its aligned past, folded into cells of 2x2 pixels."""

import math
from itertools import accumulate
from typing import NamedTuple

import torch
from einops import rearrange
from torch import Tensor

from upreel.engines.lite import motion
from upreel.frames import LUMA_WEIGHTS
from upreel.imaging.convert import mix

# BT.601, with the chroma rows rounded as they were when the shipped weights were trained.
TO_YCBCR = torch.tensor([LUMA_WEIGHTS["bt601"], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])

PICTURE_CHANNELS = 12
CUES_PER_FRAME = 5

# Gains that bring each kind of value to about unit size.
_PICTURE_GAIN = 4
_CHANGE_GAIN = 16
_FAINTEST_CHANGE = _CHANGE_GAIN * 0.5 / 255


class PastFrame(NamedTuple):
    """What is kept of a frame: its luma in the two forms that alignment reads, and its motion."""

    dense: Tensor
    pyramid: list[Tensor]
    flow: Tensor
    """The backward flow, to the frame before this one."""


Past = tuple[PastFrame, ...]
"""The cache that a stream carries from clip to clip. Newest first, and empty at the start of a shot."""


class Features(NamedTuple):
    """All are T x channels x H/2 x W/2."""

    picture: Tensor
    """The frame itself: Y, Cb and Cr of a cell's four pixels."""
    changes: Tensor
    """For each earlier frame, nearest first: its aligned luma minus this frame's, at the four pixels."""
    cues: Tensor
    """For each earlier frame: how badly it matches here, and the sub-pixel phase of its motion."""


def remember(frame: Tensor, past: Past, depth: int) -> Past:
    """Add a frame (1 x 3 x H x W) to the past, keeping `depth` before it. A first frame is repeated."""
    luma = recolor(frame, TO_YCBCR[:1])
    pyramid = motion.pyramid(luma)
    flow = motion.estimate(pyramid, past[0].pyramid if past else pyramid)
    seen = PastFrame(motion.densify(luma), pyramid, flow)
    return (seen, *(past[:depth] or [seen] * depth))


def observe(frame: Tensor, past: Past) -> Features:
    """Align the earlier frames of `past` with `frame`, which is its newest."""
    picture = fold(recolor(frame, TO_YCBCR))
    present = picture[:, :4]
    flows = accumulate((seen.flow for seen in past[:-1]), motion.extend)
    changes, cues = [], []
    for earlier, flow in zip(past[1:], flows, strict=True):
        changes.append(motion.fetch(earlier.dense, flow).sub_(present).mul_(_CHANGE_GAIN))
        cues += _cues(changes[-1], flow)
    present.sub_(0.5)
    return Features(picture.mul_(_PICTURE_GAIN), torch.cat(changes, 1), torch.cat(cues, 1))


def _cues(change: Tensor, flow: Tensor) -> list[Tensor]:
    """The local mismatch, and the flow's sub-pixel phase, which the network needs to undo aliasing."""
    mismatch = motion.smooth(change.square().mean(1, keepdim=True)).add_(_FAINTEST_CHANGE**2)
    phase = flow * math.tau
    return [mismatch.log_().div_(3).add_(1), phase.sin(), phase.cos()]


def recolor(planes: Tensor, matrix: Tensor) -> Tensor:
    """Mix the channels of T x C x H x W. The matrix stays on the host: sending it would stall a GPU."""
    result = planes.new_empty(len(planes), len(matrix), *planes.shape[2:])
    for weights, into in zip(matrix.tolist(), result.unbind(1), strict=True):
        mix(planes.unbind(1), weights, into)
    return result


def fold(planes: Tensor, side: int = 2) -> Tensor:
    """Cells of `side` x `side` pixels become channels."""
    return rearrange(planes, "t c (h y) (w x) -> t (c y x) h w", y=side, x=side)


def unfold(cells: Tensor, side: int = 2) -> Tensor:
    return rearrange(cells, "t (c y x) h w -> t c (h y) (w x)", y=side, x=side)
