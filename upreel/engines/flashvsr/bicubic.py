"""The resize that FlashVSR's input goes through: Pillow's 8-bit bicubic, to the last bit, on any device."""

from functools import lru_cache

import torch
from torch import Tensor

from upreel.frames import Size

_WEIGHT_BITS = 22
_RADIUS = 2


def resize_as_pillow(clip: Tensor, size: Size) -> Tensor:
    """Round T x 3 x H x W frames in [0, 1] to 8 bits and stretch them to `size`, larger or smaller."""
    resized = clip.new_empty(len(clip), 3, size.height, size.width)
    for frame, into in zip(clip, resized, strict=True):
        levels = (frame * 255).round_().clamp_(0, 255).int()
        # The pass across is rounded to 8 bits before the pass down, so their order matters.
        levels = _resize_rows(levels.mT.contiguous(), size.width).mT.contiguous()
        torch.div(_resize_rows(levels, size.height), 255, out=into)
    return resized


def _resize_rows(levels: Tensor, rows: int) -> Tensor:
    channels, rows_before, columns = levels.shape
    if rows == rows_before:
        return levels
    total = levels.new_full((channels, rows, columns), 1 << (_WEIGHT_BITS - 1))
    for sources, weights in zip(*_taps(rows_before, rows, levels.device), strict=True):
        total += levels.index_select(1, sources).mul_(weights[:, None])
    return total.bitwise_right_shift_(_WEIGHT_BITS).clamp_(0, 255)


@lru_cache(maxsize=16)
def _taps(before: int, after: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The inputs that each output reads, and their fixed-point weights: both taps x outputs."""
    step = before / after
    stretch = max(step, 1.0)  # shrinking widens the filter
    centres = (torch.arange(after, dtype=torch.float64) + 0.5) * step
    first = (centres - _RADIUS * stretch + 0.5).floor()
    sources = first + torch.arange(int(2 * _RADIUS * stretch) + 1)[:, None]
    weights = _catmull_rom(((sources - centres + 0.5) / stretch).abs())
    weights *= (sources >= 0) & (sources < before)  # beyond the edge is left out, not repeated
    weights *= 2**_WEIGHT_BITS / weights.sum(0)
    rounded = (weights + 0.5 * weights.sign()).trunc()
    return sources.clamp(0, before - 1).long().to(device), rounded.int().to(device)


def _catmull_rom(distance: Tensor) -> Tensor:
    inner = (1.5 * distance - 2.5) * distance * distance + 1
    outer = -0.5 * (((distance - 5) * distance + 8) * distance - 4)
    return torch.where(distance < 1, inner, outer) * (distance < _RADIUS)
