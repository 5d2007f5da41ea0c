"""The projector: it condenses a frame and its neighbours into the inputs of the layers."""

from typing import NamedTuple

import torch
from einops import rearrange
from torch import Tensor, nn

from upreel.engines.restorer.conditioning import MixedConvolution, Modulation, Stack
from upreel.engines.restorer.features import (
    COLOR_BANDS,
    GATED,
    Features,
    Neighbourhood,
    color_bands,
    observe,
)
from upreel.imaging.cells import sum_of_products
from upreel.imaging.loops import compiling
from upreel.imaging.loops import restorer as loops
from upreel.imaging.loops.restorer import LAGS, NEAR

LUMA_BLENDS, CHROMA_BLENDS = 4, 2
LUMA_CONTEXT, CHROMA_CONTEXT = 10, 2
_LUMA_WIDTHS = [4, 4 * LUMA_BLENDS, 2, LUMA_CONTEXT, 16 + 8]
_CHROMA_WIDTHS = [4 + 4, 2 * CHROMA_BLENDS, 2, CHROMA_CONTEXT, COLOR_BANDS]
"""Of the parts of `_Projected`."""
LUMA_INPUTS, CHROMA_INPUTS = sum(_LUMA_WIDTHS), sum(_CHROMA_WIDTHS)
PROJECTED = LUMA_INPUTS + CHROMA_INPUTS
_FILTERS = [LUMA_BLENDS * len(LAGS), LUMA_CONTEXT, CHROMA_BLENDS * len(LAGS), CHROMA_CONTEXT, NEAR]


class Projector(nn.Module):
    """`gate` is a 3-D convolution, evaluated as a 2-D one over stacked frames. From it, each cell gets its
    own temporal filters, so a neighbour counts only where it agrees.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate, self.filters = MixedConvolution(GATED, width), MixedConvolution(width, sum(_FILTERS))

    def stack(self, hints: Tensor, modulations: list[Modulation]) -> Stack:
        return Stack([self.gate.mixed(hints, leak=0)], modulations, {1: self.filters.mixed(hints)})


class _Projected(NamedTuple):
    """The inputs for luma, and then those for chroma."""

    own_luma: Tensor
    luma: Tensor
    """Blends of the neighbours' changes."""
    own_chroma: Tensor
    luma_context: Tensor
    samples: Tensor
    """The neighbours' innovations, splatted."""
    lumas_for_chroma: Tensor
    """The frame's own, and the first blend."""
    chroma: Tensor
    chroma_itself: Tensor
    chroma_context: Tensor
    color_bands: Tensor

    @classmethod
    def within(cls, joined: Tensor) -> "_Projected":
        return cls(*joined.split(_LUMA_WIDTHS + _CHROMA_WIDTHS, 1))


def project(joined: Tensor, gate: Stack) -> Tensor:
    """From the joined `Features`, to the joined inputs of the layers."""
    features, (filters,) = Features.of(joined), gate(joined[:, -GATED:], [1])
    luma_taps, luma_context, chroma_taps, chroma_context, trust = filters.split(_FILTERS, 1)
    luma, chroma = features.changes.unflatten(1, (len(LAGS), -1)).split([4, 2], 2)
    (own_luma, own_chroma), blends = features.picture.split([4, 2], 1), _blend(luma_taps, luma)
    projected = _Projected(
        own_luma,
        blends,
        own_chroma,
        luma_context,
        _splat(features, trust),
        torch.cat([own_luma, blends[:, :4]], 1),
        _blend(chroma_taps, chroma),
        own_chroma,
        chroma_context,
        features.color_bands,
    )
    return torch.cat(projected, 1)


def observe_and_project(seen: Neighbourhood, gate: Stack) -> Tensor:
    """For one shot's gate. A CPU does both a row at a time, so the features never leave its cache."""
    hidden, head = gate.folded(1).layers
    if not (compiling.is_plain(seen.luma) and compiling.is_plain(hidden.weight)):
        return project(observe(seen).to(hidden.weight.dtype), gate)
    own = seen.own()
    joined = own.picture.new_empty(len(own.picture), PROJECTED, *own.picture.shape[2:])
    parts, usual = _Projected.within(joined), torch.empty_like(own.picture)
    layers = tuple((each.weight.flatten(1).numpy(), each.bias.numpy()) for each in (hidden, head))
    given = *own, seen.luma[:, 1:], seen.chroma[:, 1:].flatten(1, 2), seen.flows, seen.real_rows
    results = parts.luma, parts.luma_context, parts.chroma, parts.chroma_context, parts.samples, usual
    for at in range(len(joined)):
        frame, written = (tuple(each[at].numpy() for each in part) for part in (given, results))
        loops.project(frame, layers, written)
    parts.own_luma[:], parts.own_chroma[:] = own.normalised.split([4, 2], 1)
    parts.lumas_for_chroma[:], parts.chroma_itself[:] = joined[:, :8], parts.own_chroma
    parts.color_bands[:] = color_bands(usual, own.picture)
    return joined


def _blend(taps: Tensor, changes: Tensor) -> Tensor:
    """For each filter and each of a cell's samples, a weighted sum over the neighbours."""
    filters = rearrange(taps, "n (blend lag) h w -> n lag blend 1 h w", lag=len(LAGS))
    return sum_of_products(filters, changes[:, :, None], 1).flatten(1, 2)


def _splat(features: Features, log_trust: Tensor) -> Tensor:
    """For each quarter of each pixel: the mean of the innovations that land near it, and their weight."""
    across, down = (
        torch.stack([each + 0.25, each - 0.25], 2).square_().div_(-2 * loops.SPLAT_WIDTH**2)
        for each in (features.offsets[:, 0::2], features.offsets[:, 1::2])
    )
    across, down = across.exp_(), down.add_(log_trust.clamp(max=loops.MOST_LOG_TRUST)[:, :, None]).exp_()
    weights = rearrange(
        down[:, :, :, None] * across[:, :, None], "n k down across h w -> n k (down across) 1 1 h w"
    )
    innovations = rearrange(features.innovations, "n (k y x) h w -> n k 1 y x h w", y=2, x=2)
    real_rows = rearrange(features.real_rows, "n (k y) h w -> n k 1 y 1 h w", y=2)
    share = 1 / (sum_of_products(weights, real_rows, 1) + 1)
    return torch.cat(
        [(sum_of_products(weights, innovations, 1) * share).flatten(1, 3), (1 - share).flatten(1, 3)], 1
    )
