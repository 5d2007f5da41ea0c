"""Cells of a few pixels, on which the built-in networks work. Planes are N x C x H x W."""

from einops import rearrange
from torch import Tensor

from upreel.frames import Size
from upreel.imaging.loops import cells
from upreel.imaging.loops.compiling import on_cpu


@on_cpu(cells.fold)
def fold(planes: Tensor, cell: Size) -> Tensor:
    """Each of a cell's samples becomes a channel."""
    return rearrange(planes, "n c (h y) (w x) -> n (c y x) h w", y=cell.height, x=cell.width)


@on_cpu(cells.unfold)
def unfold(folded: Tensor, cell: Size) -> Tensor:
    return rearrange(folded, "n (c y x) h w -> n c (h y) (w x)", y=cell.height, x=cell.width)


@on_cpu(cells.weighted)
def weighted(planes: Tensor, weights: Tensor) -> Tensor:
    """The sum over K of planes (N x K x C x H x W), with a weight for each cell (N x K x rows x columns)."""
    rows, columns = weights.shape[2:]
    spread = weights[..., None].expand(-1, -1, -1, -1, planes.shape[-1] // columns).flatten(3)
    total: Tensor = (planes.unflatten(3, (rows, -1)) * spread[:, :, None, :, None]).sum(1)
    return total.flatten(2, 3)
