"""Optical flow that aligns earlier frames with the present one, to a fraction of a pixel. It is not learned.

A picture is 1 x 1 x H x W luma. A flow is 1 x 2 x H/2 x W/2: for each cell of 2x2 pixels, how many pixels
across and down its content lay in the earlier frame. The estimate is Lucas and Kanade's, from coarse to
fine. It varies smoothly with the pictures, so rounding cannot make a tile disagree with the whole.
"""

import torch
from torch import Tensor
from torch.nn import functional

from upreel.frames import Size
from upreel.imaging.resample import Axis, resample

ALIGNMENT = 8
"""The side of the coarsest cell. A picture's sides must be multiples of it."""

LONGEST_STEP = 8
"""Pixels from one frame to the next. Faster motion is not followed, which keeps the halo finite."""

HALO = 44
"""How far from a cell a pixel can affect its flow: 16 at the coarsest level, then 18 and 10 more."""

_LEVELS = 3
_TRUSTED_STEP = 1.5  # In a level's own pixels. The linearisation does not hold for larger shifts.
_DAMPING = 5e-5  # Where gradients are under about two levels a pixel, the coarser estimate is kept.

MULTIPLY_ADDS = 90
"""For one flow, per pixel, counting every arithmetic operation as one."""


def _halve(pictures: Tensor) -> Tensor:
    """The mean of each 2x2 cell. On a CPU, adding slices is several times faster than pooling."""
    rows = pictures[..., ::2, :] + pictures[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).div_(4)


def smooth(pictures: Tensor) -> Tensor:
    """The mean of each 3x3 neighbourhood."""
    padded = functional.pad(pictures, (1, 1, 1, 1), "replicate")
    rows = (padded[..., :-2, :] + padded[..., 2:, :]).add_(padded[..., 1:-1, :])
    return (rows[..., :-2] + rows[..., 2:]).add_(rows[..., 1:-1]).div_(9)


def pyramid(picture: Tensor) -> list[Tensor]:
    """What `estimate` compares: the picture, softened, at each resolution. Finest first."""
    levels = [picture]
    while len(levels) < _LEVELS:
        levels.append(_halve(levels[-1]))
    return [smooth(level) for level in levels]


def estimate(present: list[Tensor], earlier: list[Tensor]) -> Tensor:
    """The flow that takes one picture back to another, from their pyramids."""
    stride = 2 ** (_LEVELS - 1)
    flow = _step(present[-1], earlier[-1]).mul_(stride)
    for now, before in zip(present[-2::-1], earlier[-2::-1], strict=True):
        flow, stride = _double(flow), stride // 2
        flow.add_(_step(now, _warp(before, _double(flow), stride)), alpha=stride)
    return flow.clamp_(-LONGEST_STEP, LONGEST_STEP)


def _step(now: Tensor, before: Tensor) -> Tensor:
    """The small shift that best explains the difference, by least squares over 6x6 samples around a cell."""
    both = functional.pad(now + before, (1, 1, 1, 1), "replicate").div_(4)
    across, down = both[..., 1:-1, 2:] - both[..., 1:-1, :-2], both[..., 2:, 1:-1] - both[..., :-2, 1:-1]
    change = now - before
    pairs = (across, across), (across, down), (down, down), (across, change), (down, change)
    xx, xy, yy, xt, yt = (smooth(_halve(first * second)) for first, second in pairs)
    xx, yy = xx + _DAMPING, yy + _DAMPING
    shift = torch.cat([yy * xt - xy * yt, xx * yt - xy * xt], 1).div_(xx * yy - xy * xy)
    return shift.clamp_(-_TRUSTED_STEP, _TRUSTED_STEP)


def extend(flow: Tensor, older: Tensor) -> Tensor:
    """Follow `flow` back to some frame, and then that frame's own flow, `older`, one frame further."""
    return _warp(older, flow, stride=2).add_(flow)


def densify(picture: Tensor) -> Tensor:
    """Upsample by two with Lanczos, so that `fetch` stays sharp with a cheap, bilinear filter."""
    height, width = picture.shape[2:]
    return resample(picture, Axis(2 * width, 0, 0.5), Axis(2 * height, 0, 0.5), "lanczos")


def fetch(dense: Tensor, flow: Tensor) -> Tensor:
    """Each cell's pixels, from where `flow` finds them in a densified picture: 1 x 4 x H/2 x W/2."""
    height, width = flow.shape[2:]
    size = Size(width, height).times(2)
    # A pixel is every other dense sample. Axes: row in the cell, column in the cell, row, column.
    columns = _centres(2 * size.width, flow.device)[::2].view(width, 2).T[:, None, :]
    rows = _centres(2 * size.height, flow.device)[::2].view(height, 2).T[:, None, :, None]
    return _sample(dense, size, columns.contiguous(), rows, flow).view(1, 4, height, width)


def _double(flow: Tensor) -> Tensor:
    return functional.interpolate(flow, scale_factor=2, mode="bilinear")


def _warp(planes: Tensor, offsets: Tensor, stride: int) -> Tensor:
    """Read each sample from `offsets` pixels away. Samples are `stride` pixels apart."""
    height, width = planes.shape[2:]
    columns, rows = _centres(width, planes.device), _centres(height, planes.device)[:, None]
    return _sample(planes, Size(width, height).times(stride), columns, rows, offsets)


def _centres(count: int, device: torch.device) -> Tensor:
    """Where samples sit on an axis that runs from -1 to 1."""
    return torch.linspace(1 / count - 1, 1 - 1 / count, count, device=device)


def _sample(planes: Tensor, size: Size, columns: Tensor, rows: Tensor, offsets: Tensor) -> Tensor:
    """Read planes that span `size` pixels, at `offsets` pixels from the given places. The edge repeats."""
    places = torch.broadcast_tensors(columns, rows)
    grid = offsets.new_empty(2, *places[0].shape)
    for place, offset, length, into in zip(places, offsets[0], size, grid, strict=True):
        torch.add(place, offset, alpha=2 / length, out=into)
    grid = grid.flatten(1, -2).movedim(0, 2)[None]
    return functional.grid_sample(planes, grid, "bilinear", "border", align_corners=False)
