"""Separable resizing, as sums of rows and small matrix products, which every device does quickly."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from upreel.frames import Size
from upreel.imaging.loops import filters, vectors
from upreel.imaging.loops.compiling import on_cpu

Filter = Literal["nearest", "linear", "bicubic", "lanczos", "sinc"]


def _cubic(distance: Tensor) -> Tensor:
    near = (1.5 * distance - 2.5) * distance**2 + 1
    far = ((-0.5 * distance + 2.5) * distance - 4) * distance + 2
    return torch.where(distance < 1, near, far)


# Each filter's radius, and its weight at a distance inside that radius.
_FILTERS: dict[Filter, tuple[float, Callable[[Tensor], Tensor]]] = {
    "nearest": (0.5, torch.ones_like),
    "linear": (1, lambda distance: 1 - distance),
    "bicubic": (2, _cubic),
    "lanczos": (3, lambda distance: torch.sinc(distance) * torch.sinc(distance / 3)),
    "sinc": (12, lambda distance: torch.sinc(distance) * torch.sinc(distance / 12.5)),
}


class Axis(NamedTuple):
    """Output sample i is taken at input position `first + i * step`."""

    length: int
    first: float
    step: float

    @classmethod
    def stretching(cls, before: int, after: int) -> "Axis":
        step = before / after
        return cls(after, step / 2 - 0.5, step)


@lru_cache(maxsize=64)
def _taps(length: int, axis: Axis, kind: Filter, device: torch.device) -> tuple[Tensor, Tensor]:
    """The inputs that make each output, and their weights. Both are outputs x taps."""
    radius, weigh = _FILTERS[kind]
    width = 1.0 if kind == "nearest" else max(1.0, axis.step)  # shrinking widens the filter
    centres = axis.first + axis.step * torch.arange(axis.length, dtype=torch.float64)[:, None]
    taps = (centres - radius * width).floor() + torch.arange(1, math.ceil(2 * radius * width) + 1)
    offsets = (taps - centres) / width
    weights = torch.where(offsets <= radius, weigh(offsets.abs()), 0.0)
    inside = taps.clamp(0, length - 1)  # the edge repeats
    return inside.to(device, torch.int64), (weights / weights.sum(1, keepdim=True)).to(device, torch.float32)


def _down(planes: Tensor, axis: Axis, kind: Filter) -> Tensor:
    height, width = planes.shape[-2:]
    mixed = _rows_mixed(planes.reshape(-1, height, width), *_taps(height, axis, kind, planes.device))
    return mixed.view(*planes.shape[:-2], axis.length, width)


@on_cpu(filters.rows_mixed)
def _rows_mixed(planes: Tensor, taps: Tensor, weights: Tensor) -> Tensor:
    """torch knows a weighted sum of chosen rows as a bag of embeddings."""
    count, height, width = planes.shape
    if count > 1:
        tops = torch.arange(0, count * height, height, device=planes.device)
        taps, weights = (taps + tops[:, None, None]).flatten(0, 1), weights.repeat(count, 1)
    rows = planes.flatten(0, 1).contiguous()
    return functional.embedding_bag(taps, rows, mode="sum", per_sample_weights=weights).view(count, -1, width)


@lru_cache(maxsize=64)
def _bands(length: int, axis: Axis, kind: Filter, device: torch.device) -> tuple[Tensor, Tensor]:
    """For each band of outputs, the first input that it reads, and its weights (inputs x outputs)."""
    # Narrow bands skip the zeros of the full matrix; a GPU would rather have few launches.
    outputs = vectors.WIDTH if device.type == "cpu" else 512
    whole = axis._replace(length=axis.length + -axis.length % outputs)
    taps, weights = (
        each.unflatten(0, (-1, outputs)) for each in _taps(length, whole, kind, torch.device("cpu"))
    )
    inputs = int((taps.amax((1, 2)) - taps.amin((1, 2))).max()) + 1
    firsts = taps.amin((1, 2)).clamp_(max=length - inputs)
    matrices = torch.zeros(len(taps), outputs, inputs).scatter_add_(2, taps - firsts[:, None, None], weights)
    return firsts, matrices.mT.contiguous().to(device)


def _across(planes: Tensor, axis: Axis, kind: Filter) -> Tensor:
    width = planes.shape[-1]
    mixed = _columns_mixed(planes.reshape(-1, width), *_bands(width, axis, kind, planes.device), axis.length)
    return mixed.view(*planes.shape[:-1], axis.length)


@on_cpu(filters.columns_mixed)
def _columns_mixed(rows: Tensor, firsts: Tensor, matrices: Tensor, length: int) -> Tensor:
    result = rows.new_empty(len(rows), length)
    for first, matrix, into in zip(
        firsts.tolist(), matrices, result.split(matrices.shape[2], 1), strict=True
    ):
        torch.mm(rows[:, first : first + len(matrix)], matrix[:, : into.shape[1]], out=into)
    return result


def resample(planes: Tensor, across: Axis, down: Axis, kind: Filter) -> Tensor:
    """Sample float32 planes (... x H x W) on a new grid. Not differentiable."""
    height, width = planes.shape[-2:]
    passes = [(_across, across, width), (_down, down, height)]
    # Passing across is the slower, so it runs where the rows are fewest.
    for run, axis, length in passes if down.length > height else reversed(passes):
        if axis != (length, 0, 1):
            planes = run(planes, axis, kind)
    return planes


def resize(planes: Tensor, size: Size, kind: Filter = "lanczos") -> Tensor:
    """Stretch float32 planes (... x H x W) to `size`. Planes of that size are returned as they are."""
    height, width = planes.shape[-2:]
    return resample(planes, Axis.stretching(width, size.width), Axis.stretching(height, size.height), kind)
