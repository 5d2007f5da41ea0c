"""Measuring a network's halo, the radius of its receptive field.

NaN spreads through every sum that it enters, however small its weight. So a stripe of NaN across a thin
strip of picture comes out wider by exactly that radius on each side.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Run = Callable[[Tensor], Tensor]

WIDEST_HALO = 96
"""Past this, margins cost more than the tiles inside them, and influence has faded enough to feather."""

_COARSEST_GRID = 16
_ROUNDING = 1e-4


class Halo(NamedTuple):
    pixels: int
    alignment: int
    """Tiles must start at multiples of this, for strides inside the network to fall on the same pixels."""


def measure_halo(network: Run, channels: int, multiple: int = 1, minimum: int = 0) -> Halo | None:
    """None if the halo is too wide or unbounded. `network` takes 1 x C x H x W pictures."""
    alignment = multiple
    while alignment <= _COARSEST_GRID:
        length = alignment * (2 * (WIDEST_HALO // alignment) + 5)
        noise = torch.Generator().manual_seed(0)
        strip = torch.rand(1, channels, max(minimum, alignment, 4), length, generator=noise)
        directions: list[Run] = [network, lambda picture: network(picture.mT).mT]
        pixels = 0
        for run in directions:
            spread = _spread(run, strip, alignment)
            if spread is None:
                return None
            pixels = max(pixels, spread)
        if all(_tiles_exactly(run, strip, Halo(pixels, alignment)) for run in directions):
            return Halo(pixels, alignment)
        alignment *= 2
    return None


def _spread(run: Run, strip: Tensor, alignment: int) -> int | None:
    length = strip.shape[-1]
    start = (length - alignment) // 2
    marked = strip.clone()
    marked[..., start : start + alignment] = torch.nan
    touched = run(marked).isnan().flatten(0, 2).any(0).view(length, -1).any(1).nonzero()
    if not len(touched):
        return None
    pixels = max(0, start - int(touched[0]), int(touched[-1]) + 1 - start - alignment)
    return pixels if pixels <= WIDEST_HALO else None


def _tiles_exactly(run: Run, strip: Tensor, halo: Halo) -> bool:
    """Whether a tile that starts one step in agrees with the whole strip, beyond its margin."""
    strip = strip[..., :-1]  # An odd size, since some networks are local only at round sizes.
    whole, tile = run(strip.clone()), run(strip[..., halo.alignment :].clone())
    kept = (strip.shape[-1] - halo.alignment - halo.pixels) * (whole.shape[-1] // strip.shape[-1])
    return torch.allclose(whole[..., -kept:], tile[..., -kept:], rtol=0, atol=_ROUNDING)
