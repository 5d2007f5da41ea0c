"""Moving a whole picture by a small affine transform, without the softening of `grid_sample`'s filters."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

Affine = tuple[tuple[float, float, float], tuple[float, float, float]]
"""For the column and then the row to read from: the weights of an output pixel's column and row, and 1."""

_RADIUS = 4
_PHASES = 256


def warp_affine(plane: Tensor, source: Affine) -> Tensor:
    """Resample a plane (H x W) by Lanczos's 8-tap filter, down and then across. The edge repeats.

    Two passes do for any turn well short of a right angle. A move by whole pixels is exact.
    """
    (a, b, c), (d, e, f) = source
    rows, columns = (torch.arange(length, dtype=plane.dtype, device=plane.device) for length in plane.shape)
    # The first pass leaves each column where it is, and puts each pixel on the row where it will end.
    slope = d / a
    plane = _along_rows(plane.T, (slope * columns)[:, None] + ((e - slope * b) * rows + f - slope * c)).T
    return _along_rows(plane, (b * rows + c)[:, None] + a * columns)


def _along_rows(plane: Tensor, positions: Tensor) -> Tensor:
    height, width = plane.shape
    padded = functional.pad(plane[None], (_RADIUS - 1, _RADIUS), "replicate").reshape(-1)
    fine = positions.clamp_(0, width - 1).mul_(_PHASES).add_(0.5).int()
    row_starts = torch.arange(height, dtype=torch.int32, device=plane.device) * (width + 2 * _RADIUS - 1)
    firsts = (fine // _PHASES).add_(row_starts[:, None]).flatten()
    samples = padded.unfold(0, 2 * _RADIUS, 1).index_select(0, firsts)
    samples *= _weights(plane.device).index_select(0, fine.flatten() & (_PHASES - 1))
    return samples.sum(1).view(height, width)


@lru_cache
def _weights(device: torch.device) -> Tensor:
    distances = torch.arange(1 - _RADIUS, _RADIUS + 1) - torch.arange(_PHASES).double()[:, None] / _PHASES
    weights = torch.sinc(distances) * torch.sinc(distances / _RADIUS)
    return (weights / weights.sum(1, keepdim=True)).to(device, torch.float32)
