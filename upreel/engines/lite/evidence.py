"""What the network is shown: each frame beside its aligned past, folded into cells of 2x2 pixels."""

import math
from typing import NamedTuple

import torch
from einops import einsum, rearrange
from torch import Tensor

from upreel.engines.lite import motion

TO_YCBCR = torch.tensor([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])

PICTURE_CHANNELS = 12
CUES_PER_FRAME = 5

# Gains that bring each kind of value to about unit size.
_PICTURE_GAIN = 4
_CHANGE_GAIN = 16
_FAINTEST_CHANGE = 0.5 / 255


class Past(NamedTuple):
    """The cache that a stream carries from clip to clip. Oldest first."""

    luma: Tensor
    """depth x 1 x H x W."""
    flows: Tensor
    """depth x 2 x H/2 x W/2: from each of those frames back to the one before it."""


class Evidence(NamedTuple):
    """All are T x channels x H/2 x W/2."""

    picture: Tensor
    """The frame itself: Y, Cb and Cr of a cell's four pixels."""
    changes: Tensor
    """For each earlier frame, nearest first: its aligned luma less the present's, at the four pixels."""
    cues: Tensor
    """For each earlier frame: how badly it matches here, and where its pixels fell between the present's."""


def observe(clip: Tensor, past: Past | None, depth: int) -> tuple[Evidence, Past]:
    """Look `depth` frames back from each frame of `clip`. With no past, the first frame stands in for it."""
    ycbcr = einsum(TO_YCBCR.to(clip), clip, "plane rgb, t rgb h w -> t plane h w")
    present = ycbcr[:, :1]
    if past is None:
        first = present[:1].expand(depth, -1, -1, -1)
        past = Past(first, torch.zeros_like(first[..., ::2, ::2]).expand(-1, 2, -1, -1))
    luma = torch.cat([past.luma, present])
    flow = motion.estimate(present, luma[depth - 1 : -1])
    flows = torch.cat([past.flows, flow])
    changes, cues = [], []
    for lag in range(1, depth + 1):
        earlier = slice(depth - lag, -lag)
        change = motion.warp(luma[earlier], motion.double(flow), "bicubic").sub_(present)
        changes.append(change)
        cues += _cues(change, flow)
        if lag < depth:
            flow = motion.extend(flow, flows[earlier])
    picture = torch.cat([present - 0.5, ycbcr[:, 1:]], 1).mul_(_PICTURE_GAIN)
    evidence = Evidence(fold(picture), fold(torch.cat(changes, 1).mul_(_CHANGE_GAIN)), torch.cat(cues, 1))
    return evidence, Past(luma[-depth:], flows[-depth:])


def _cues(change: Tensor, flow: Tensor) -> list[Tensor]:
    """Aliasing turns with the fraction of a pixel that a frame moved, so the phase is what undoes it."""
    mismatch = motion.smooth(motion.halve(change.square())).add_(_FAINTEST_CHANGE**2)
    phase = flow * math.tau
    return [mismatch.log_().div_(3).add_(3), phase.sin(), phase.cos()]


def fold(planes: Tensor, side: int = 2) -> Tensor:
    """Cells of `side` x `side` pixels become channels."""
    return rearrange(planes, "t c (h y) (w x) -> t (c y x) h w", y=side, x=side)


def unfold(cells: Tensor, side: int = 2) -> Tensor:
    return rearrange(cells, "t (c y x) h w -> t c (h y) (w x)", y=side, x=side)
