"""Attention between the kept pairs of windows, in two ways that give the same result.

Queries, keys, values and results are windows x 128 x heads x 128, and `kept` is heads x query windows x key
windows. A query window that keeps no key window gives zeros.
"""

from collections.abc import Callable
from typing import Any

import torch
from einops import rearrange
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import BlockMask, flex_attention

from upreel.engines.flashvsr.network.windows import WINDOW_TOKENS

Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


# Not cuDNN, which H100 and later cards prefer: it makes a plan for each new shape, and every batch is one.
@sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
def attend_by_gathering(queries: Tensor, keys: Tensor, values: Tensor, kept: Tensor) -> Tensor:
    """Copy out the key windows that each query window keeps, and attend to those. Runs on any device."""
    attended = torch.zeros_like(queries)
    counts, key_windows = _list_kept(kept.flatten(0, 1))
    # Rows with similar counts are batched together, so that little of a batch is padding.
    counts, rows = counts.sort(descending=True, stable=True)
    for batch, longest in _batches(counts.tolist(), most_windows=len(kept) * len(keys)):
        head, window = rows[batch] // len(queries), rows[batch] % len(queries)
        chosen = key_windows[rows[batch], :longest]
        real = torch.arange(longest * WINDOW_TOKENS, device=kept.device) < counts[batch, None] * WINDOW_TOKENS
        attended[window, :, head] = functional.scaled_dot_product_attention(
            queries[window, :, head][:, None],
            keys[chosen, :, head[:, None]].flatten(1, 2)[:, None],
            values[chosen, :, head[:, None]].flatten(1, 2)[:, None],
            attn_mask=real[:, None, None],
        )[:, 0]
    return attended


def _batches(counts: list[int], most_windows: int) -> list[tuple[slice, int]]:
    """Runs of rows that gather at most `most_windows` when padded to their first count. Counts descend."""
    batches = []
    start, end = 0, len(counts) - counts.count(0)
    while start < end:
        stop = min(start + most_windows // counts[start], end)
        batches.append((slice(start, stop), counts[start]))
        start = stop
    return batches


def attend_by_flex(
    queries: Tensor, keys: Tensor, values: Tensor, kept: Tensor, kernel: Callable[..., Any] = flex_attention
) -> Tensor:
    """Block-sparse attention, which copies nothing. Only a compiled `kernel` skips the dropped windows."""
    by_head = (rearrange(windows, "w t h c -> 1 h (w t) c") for windows in (queries, keys, values))
    attended: Tensor = kernel(*by_head, block_mask=block_mask(kept, compiled=kernel is not flex_attention))
    return rearrange(attended, "1 h (w t) c -> w t h c", t=WINDOW_TOKENS)


def block_mask(kept: Tensor, *, compiled: bool) -> BlockMask:
    """A window is one of FlexAttention's blocks. Every kept block is full, so no token is ever masked.

    Only the uncompiled call needs `mask_mod`, since it ignores the lists of blocks. In a compiled kernel it
    would take more shared memory than RTX 30 and 40 cards have.
    """

    def keeps(batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return kept[head, query // WINDOW_TOKENS, key // WINDOW_TOKENS]

    counts, key_windows = (listed.int().contiguous() for listed in _list_kept(kept[None]))
    return BlockMask.from_kv_blocks(
        kv_num_blocks=torch.zeros_like(counts),
        kv_indices=torch.zeros_like(key_windows),
        full_kv_num_blocks=counts,
        full_kv_indices=key_windows,
        BLOCK_SIZE=WINDOW_TOKENS,
        mask_mod=None if compiled else keeps,
        compute_q_blocks=False,  # Only the backward pass needs them.
    )


def _list_kept(kept: Tensor) -> tuple[Tensor, Tensor]:
    """How many key windows each row keeps, and the numbers of all of them with the kept ones first."""
    return kept.sum(-1), kept.int().argsort(dim=-1, descending=True, stable=True)
