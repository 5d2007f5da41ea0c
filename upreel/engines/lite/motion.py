"""Lines earlier frames up with the present, to a fraction of a pixel. Nothing here is learned.

Pictures are N x 1 x H x W luma. A flow is N x 2 x H/2 x W/2: for each cell of 2x2 pixels, how many pixels
across and down its content lay in the earlier frame. The estimate is Lucas and Kanade's, from coarse to
fine. It varies smoothly with the pictures, so rounding cannot make a tile disagree with the whole.
"""

import torch
from torch import Tensor
from torch.nn import functional

ALIGNMENT = 8
"""The coarsest cell. Pictures measure a multiple of it."""

LONGEST_STEP = 8
"""Pixels from one frame to the next. Faster motion is not followed, which keeps the reach finite."""

REACH = 44
"""How far from a cell a pixel can affect its flow: 16 at the coarsest level, then 18 and 10 more."""

_STRIDES = (4, 2, 1)
_TRUSTED_STEP = 1.5  # in a level's own pixels; a gradient says nothing of what lies further
_DAMPING = 5e-5  # gradients fainter than about two levels a pixel leave the coarser estimate standing

MULTIPLY_ADDS = 90
"""For one flow, per pixel, counting every arithmetic operation as one."""


def halve(pictures: Tensor) -> Tensor:
    """The mean of each 2x2 cell. On a CPU, adding slices is several times faster than pooling."""
    rows = pictures[..., ::2, :] + pictures[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).div_(4)


def smooth(pictures: Tensor) -> Tensor:
    """The mean of each 3x3 neighbourhood."""
    padded = functional.pad(pictures, (1, 1, 1, 1), "replicate")
    rows = (padded[..., :-2, :] + padded[..., 2:, :]).add_(padded[..., 1:-1, :])
    return (rows[..., :-2] + rows[..., 2:]).add_(rows[..., 1:-1]).div_(9)


def double(flow: Tensor) -> Tensor:
    return functional.interpolate(flow, scale_factor=2, mode="bilinear")


def warp(pictures: Tensor, offsets: Tensor, mode: str = "bilinear") -> Tensor:
    """Read each sample from `offsets` (N x 2 x H x W, in samples) away. The edge repeats."""
    height, width = pictures.shape[2:]
    columns = (2 * torch.arange(width, device=pictures.device) + 1) / width - 1
    rows = (2 * torch.arange(height, device=pictures.device) + 1) / height - 1
    grid = torch.empty_like(offsets)
    torch.add(columns, offsets[:, 0], alpha=2 / width, out=grid[:, 0])
    torch.add(rows[:, None], offsets[:, 1], alpha=2 / height, out=grid[:, 1])
    return functional.grid_sample(pictures, grid.movedim(1, 3), mode, "border", align_corners=False)


def estimate(present: Tensor, earlier: Tensor) -> Tensor:
    """The flow that takes each picture of `present` back to its partner in `earlier`."""
    pyramid = [torch.cat([present, earlier], 1)]
    for _ in _STRIDES[1:]:
        pyramid.insert(0, halve(pyramid[0]))
    flow = None
    for stride, pair in zip(_STRIDES, pyramid, strict=True):
        now, before = smooth(pair).split(1, 1)
        if flow is None:
            flow = _step(now, before) * stride
        else:
            flow = double(flow)
            flow = flow.add(_step(now, warp(before, double(flow / stride))), alpha=stride)
    assert flow is not None
    return flow.clamp_(-LONGEST_STEP, LONGEST_STEP)


def _step(now: Tensor, before: Tensor) -> Tensor:
    """The small shift that best explains the difference, by least squares over 6x6 samples around a cell."""
    both = functional.pad(now + before, (1, 1, 1, 1), "replicate").div_(4)
    across, down = both[..., 1:-1, 2:] - both[..., 1:-1, :-2], both[..., 2:, 1:-1] - both[..., :-2, 1:-1]
    change = now - before
    pairs = (across, across), (across, down), (down, down), (across, change), (down, change)
    xx, xy, yy, xt, yt = (smooth(halve(first * second)) for first, second in pairs)
    xx, yy = xx + _DAMPING, yy + _DAMPING
    shift = torch.cat([yy * xt - xy * yt, xx * yt - xy * xt], 1).div_(xx * yy - xy * xy)
    return shift.clamp_(-_TRUSTED_STEP, _TRUSTED_STEP)


def extend(flow: Tensor, older: Tensor) -> Tensor:
    """Follow `flow` back to some frame, and then that frame's own flow, `older`, one frame further."""
    return flow + warp(older, flow / 2)
