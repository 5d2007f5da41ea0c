"""Separable resizing, done as small matrix products so that it is fast on every device."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from upreel.frames import Size

Filter = Literal["nearest", "linear", "bicubic", "lanczos"]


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


class _Band(NamedTuple):
    """The weights (outputs x inputs) from a run of inputs to a run of outputs."""

    inputs: slice
    outputs: slice
    weights: Tensor


@lru_cache(maxsize=64)
def _bands(length: int, axis: Axis, kind: Filter, device: torch.device, cpu_band: int) -> list[_Band]:
    radius, weigh = _FILTERS[kind]
    width = 1.0 if kind == "nearest" else max(1.0, axis.step)  # shrinking widens the filter
    # Narrow bands skip the zeros of the full matrix; a GPU would rather have few launches.
    band_length = cpu_band if device.type == "cpu" else 512
    bands = []
    for start in range(0, axis.length, band_length):
        outputs = slice(start, min(start + band_length, axis.length))
        centres = axis.first + axis.step * torch.arange(outputs.start, outputs.stop, dtype=torch.float64)
        taps = (centres - radius * width).floor()[:, None] + torch.arange(1, int(2 * radius * width) + 2)
        offsets = (taps - centres[:, None]) / width
        weights = torch.where(offsets <= radius, weigh(offsets.abs()), 0.0)
        inside = taps.clamp(0, length - 1).long()  # the edge repeats
        inputs = slice(int(inside.min()), int(inside.max()) + 1)
        matrix = torch.zeros(len(centres), inputs.stop - inputs.start, dtype=torch.float64)
        matrix.scatter_add_(1, inside - inputs.start, weights / weights.sum(1, keepdim=True))
        bands.append(_Band(inputs, outputs, matrix.to(device, torch.float32)))
    return bands


def _across(planes: Tensor, axis: Axis, kind: Filter) -> Tensor:
    rows = planes.reshape(-1, planes.shape[-1])
    result = rows.new_empty(len(rows), axis.length)
    for band in _bands(rows.shape[1], axis, kind, planes.device, cpu_band=32):
        torch.mm(rows[:, band.inputs], band.weights.T, out=result[:, band.outputs])
    return result.view(*planes.shape[:-1], axis.length)


def _down(planes: Tensor, axis: Axis, kind: Filter) -> Tensor:
    stack = planes.reshape(-1, *planes.shape[-2:])
    result = stack.new_empty(len(stack), axis.length, stack.shape[2])
    bands = _bands(stack.shape[1], axis, kind, planes.device, cpu_band=16)
    for plane, into in zip(stack, result, strict=True):
        for band in bands:
            torch.mm(band.weights, plane[band.inputs], out=into[band.outputs])
    return result.view(*planes.shape[:-2], axis.length, stack.shape[2])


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
