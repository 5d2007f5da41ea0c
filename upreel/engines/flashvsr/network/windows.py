"""The windows that self-attention works in, and the choice of which pairs of windows attend.

A token covers 16 x 16 pixels of one latent. A slab is two consecutive latents, and a window is the 2 x 8 x 8
tokens of a slab that cover 128 x 128 pixels. The DiT keeps its tokens in window order from start to end:
windows by slab, row and column, and a window's tokens by latent, row and column.
"""

import math

import torch
from einops import rearrange
from torch import Tensor

from upreel.frames import Size
from upreel.models.flashvsr_options import FlashVsrOptions

LATENT_PIXELS = 8
TOKEN_PIXELS = 16
WINDOW_PIXELS = 128
SLAB_LATENTS = 2
FIRST_STEP_SLABS = 3
WINDOW_SIDE = WINDOW_PIXELS // TOKEN_PIXELS
WINDOW_TOKENS = SLAB_LATENTS * WINDOW_SIDE**2
HEAD_WIDTH = 128

# The picture for which the sparse ratio is stated.
_RATED_HEIGHT, _RATED_WIDTH = 768, 1280
_GRID_AXES = "(slab t) (row y) (column x) c"
_WINDOW_AXES = "(slab row column) (t y x) c"


def padded_size(size: Size) -> Size:
    """The smallest size of whole windows that holds `size`."""
    return Size(*(math.ceil(side / WINDOW_PIXELS) * WINDOW_PIXELS for side in size))


def key_windows_per_query(sparse_ratio: float) -> float:
    """What the budget comes to on average, at any size."""
    return sparse_ratio * _RATED_HEIGHT * _RATED_WIDTH / WINDOW_PIXELS**2


class WindowGrid:
    """The windows of one slab of a tile, whose size is in whole windows."""

    def __init__(self, size: Size, options: FlashVsrOptions, device: torch.device) -> None:
        self.rows, self.columns = size.height // WINDOW_PIXELS, size.width // WINDOW_PIXELS
        self.count = self.rows * self.columns
        self._axes = {"row": self.rows, "column": self.columns, "y": WINDOW_SIDE, "x": WINDOW_SIDE}

        # The ratio is the tile's own, not the picture's, so that a window gets as many keys as it would
        # untiled. The order of these operations decides how they round, and so the budget at some sizes.
        topk_ratio = options.sparse_ratio * _RATED_HEIGHT * _RATED_WIDTH / size.pixels
        self.budget = max(math.floor(self.count**2 * topk_ratio) - 1, 0)

        near_rows = _within_range(self.rows, options.local_range, device)
        near_columns = _within_range(self.columns, options.local_range, device)
        near = near_rows[:, None, :, None] & near_columns[None, :, None, :]
        self._far = ~near.reshape(self.count, self.count)

    def to_windows(self, tokens: Tensor) -> Tensor:
        """Latents x h x w x C -> windows x 128 x C."""
        return rearrange(tokens, f"{_GRID_AXES} -> {_WINDOW_AXES}", t=SLAB_LATENTS, **self._axes)

    def from_windows(self, windows: Tensor) -> Tensor:
        return rearrange(windows, f"{_WINDOW_AXES} -> {_GRID_AXES}", t=SLAB_LATENTS, **self._axes)

    def select(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Which pairs of windows attend: heads x query windows x key windows, bool.

        Queries and keys are windows x 128 x heads x 128. All the query windows of a slab compete for one
        budget, so some keep many key windows and some none. Pairs that tie at the threshold are all dropped.
        """
        means = (windows.mean(1, dtype=torch.float32) for windows in (queries, keys))
        scores = torch.einsum("qhc,khc->hqk", *means) / math.sqrt(HEAD_WIDTH)
        far = self._far.repeat(len(queries) // self.count, len(keys) // self.count)
        probabilities = scores.masked_fill_(far, -math.inf).softmax(-1)

        pooled = probabilities.reshape(-1, self.count * len(keys))  # a row for each head and query slab
        first_dropped = min(self.budget + 1, pooled.shape[1])
        threshold = pooled.topk(first_dropped, sorted=False).values.amin(1, keepdim=True)
        return (pooled > threshold).view(probabilities.shape)


def _within_range(length: int, local_range: int, device: torch.device) -> Tensor:
    """Query places x key places along one axis. At a border the range is cut off, not shifted inward."""
    places = torch.arange(length, device=device)
    into_range = places[None, :] - (places[:, None] - local_range // 2)
    return (into_range >= 0) & (into_range < local_range)
