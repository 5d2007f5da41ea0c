"""Rotary position embedding over time, rows and columns, with no limit on time.

Angles are kept as whole numbers of 2**-32 turns. Those wrap exactly, so the millionth latent is as precise
as the first, with neither float64 (which Apple's GPUs lack) nor a copy from the host in each step.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from upreel.engines.flashvsr.network.windows import SLAB_LATENTS, WINDOW_SIDE, WindowGrid

_TURN = 2**32
_PAIRS_BY_AXIS = (22, 21, 21)  # time, rows, columns


class Rotation(NamedTuple):
    """The angles of a step's tokens, windows x 128 x 1 x 64, in float32."""

    cos: Tensor
    sin: Tensor

    def apply(self, heads: Tensor) -> Tensor:
        """Turn each pair of adjacent channels of windows x 128 x heads x 128."""
        a, b = heads.unflatten(-1, (-1, 2)).unbind(-1)
        first = (a * self.cos - b * self.sin).to(heads.dtype)
        second = (a * self.sin + b * self.cos).to(heads.dtype)
        return torch.stack([first, second], -1).flatten(-2)


class Rope:
    def __init__(self, grid: WindowGrid, device: torch.device) -> None:
        # 3 x 64: how far one step along each axis turns each pair of channels.
        rates = torch.block_diag(*(_rates(pairs) for pairs in _PAIRS_BY_AXIS)).to(device)
        lengths = SLAB_LATENTS, grid.rows * WINDOW_SIDE, grid.columns * WINDOW_SIDE
        places = torch.meshgrid([torch.arange(length, device=device) for length in lengths], indexing="ij")
        time, row, column = (place[..., None] * rate for place, rate in zip(places, rates, strict=True))
        self._first_slab = grid.to_windows(time + row + column)
        self._per_slab = SLAB_LATENTS * rates[0]

    def of_slabs(self, slabs: range) -> Rotation:
        phases = torch.cat([self._first_slab + slab * self._per_slab for slab in slabs])
        angles = (phases & (_TURN - 1)).float()[:, :, None] * (math.tau / _TURN)
        return Rotation(angles.cos(), angles.sin())


def _rates(pairs: int) -> Tensor:
    return torch.tensor([round(10000 ** (-pair / pairs) / math.tau * _TURN) for pair in range(pairs)])
