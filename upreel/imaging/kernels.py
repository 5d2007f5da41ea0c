"""The small filters that motion is estimated with, on N x C x H x W. The edge repeats.

They add slices, which on a CPU is faster than torch's convolution, pooling and interpolation of so few
channels.
"""

import torch
from torch import Tensor
from torch.nn import functional

from upreel.imaging.loops import filters, sampling
from upreel.imaging.loops.compiling import on_cpu


@on_cpu(filters.blur)
def blur(planes: Tensor, spacing: int = 1) -> Tensor:
    """The binomial filter of 3x3 taps."""
    planes = functional.pad(planes, (spacing,) * 4, "replicate")
    for axis in (2, 3):
        first, middle, last = _taps(planes, axis, spacing)
        planes = (first + last).add_(middle, alpha=2)
    return planes.mul_(1 / 16)


@on_cpu(filters.median)
def median(planes: Tensor) -> Tensor:
    """The median of three down and then across, which drops stray values and keeps edges."""
    planes = functional.pad(planes, (1, 1, 1, 1), "replicate")
    for axis in (2, 3):
        first, middle, last = _taps(planes, axis, 1)
        planes = middle.clamp(torch.minimum(first, last), torch.maximum(first, last))
    return planes


def neighbours(planes: Tensor, reach: int) -> tuple[Tensor, ...]:
    """What lies `reach` samples above, below, left and right."""
    return _neighbours(planes, reach).unbind()


@on_cpu(filters.neighbours)
def _neighbours(planes: Tensor, reach: int) -> Tensor:
    padded = functional.pad(planes, (reach,) * 4, "replicate")
    above, level, below = _taps(padded, 2, reach)
    left, _, right = _taps(level, 3, reach)
    return torch.stack([above[..., reach:-reach], below[..., reach:-reach], left, right])


@on_cpu(filters.halve)
def halve(planes: Tensor) -> Tensor:
    """The mean of each 2x2 samples."""
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(1 / 4)


def shrink(planes: Tensor, factor: int) -> Tensor:
    """The mean of each square, for a power of two. A side that it does not divide is rounded up."""
    if factor == 1:
        return planes
    height, width = planes.shape[2:]
    if height % 2 or width % 2:
        planes = functional.pad(planes, (0, width % 2, 0, height % 2), "replicate")
    return shrink(halve(planes), factor // 2)


@on_cpu(filters.enlarge)
def enlarge(planes: Tensor, factor: int) -> Tensor:
    """Bilinear enlargement."""
    planes = functional.pad(planes, (1, 1, 1, 1), "replicate")
    for axis in (3, 2):
        before, middle, after = _taps(planes, axis, 1)
        offsets = [(phase + 0.5) / factor - 0.5 for phase in range(factor)]
        phases = [middle.lerp(before if offset < 0 else after, abs(offset)) for offset in offsets]
        planes = torch.stack(phases, axis + 1).flatten(axis, axis + 1)
    return planes


def sample(planes: Tensor, flow: Tensor, mode: str = "bilinear") -> Tensor:
    """Read each sample from where the flow, N x 2 x H x W in samples across and down, points.

    A flow with fewer rows gives only the top of the picture.
    """
    return {"bilinear": _bilinear, "bicubic": _bicubic}[mode](planes, flow)


@on_cpu(sampling.bilinear)
def _bilinear(planes: Tensor, flow: Tensor) -> Tensor:
    return _grid_sample(planes, flow, "bilinear")


@on_cpu(sampling.bicubic)
def _bicubic(planes: Tensor, flow: Tensor) -> Tensor:
    return _grid_sample(planes, flow, "bicubic")


def _grid_sample(planes: Tensor, flow: Tensor, mode: str) -> Tensor:
    height, width = planes.shape[2:]
    grid = torch.empty_like(flow, memory_format=torch.contiguous_format)
    torch.add(centres(width, flow), flow[:, 0], alpha=2 / width, out=grid[:, 0])
    torch.add(centres(height, flow)[: flow.shape[2], None], flow[:, 1], alpha=2 / height, out=grid[:, 1])
    return functional.grid_sample(planes, grid.movedim(1, 3), mode, "border", align_corners=False)


def length(flow: Tensor) -> Tensor:
    """Of each vector: N x 1 x H x W."""
    return torch.hypot(flow[:, :1], flow[:, 1:])


def stays_within(flow: Tensor) -> Tensor:
    """N x H x W: 1 where the flow ends within the picture, falling to 0 half a sample beyond its edge."""
    height, width = flow.shape[2:]
    across = torch.add(centres(width, flow), flow[:, 0], alpha=2 / width).abs_().sub_(1).mul_(width)
    down = torch.add(centres(height, flow)[:, None], flow[:, 1], alpha=2 / height).abs_().sub_(1).mul_(height)
    return torch.maximum(across, down).neg_().add_(1).clamp_(0, 1)


def centres(count: int, like: Tensor) -> Tensor:
    """Where samples sit on an axis that runs from -1 to 1."""
    return torch.linspace(1 / count - 1, 1 - 1 / count, count, device=like.device)


def _taps(padded: Tensor, axis: int, spacing: int) -> tuple[Tensor, ...]:
    count = padded.shape[axis] - 2 * spacing
    return tuple(padded.narrow(axis, tap * spacing, count) for tap in range(3))
