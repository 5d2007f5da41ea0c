"""Checkpoints of the earlier design, which saw four frames of the past and no real samples.

Today's network holds that one: each input that it lacked gets a weight of 0.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from upreel.engines.restorer.features import CUES_PER_NEIGHBOUR
from upreel.engines.restorer.network import Network, Shape
from upreel.engines.restorer.projector import CHROMA_BLENDS, CHROMA_CONTEXT, LUMA_BLENDS, LUMA_CONTEXT
from upreel.imaging.loops.restorer import LAGS

_PAST = 4
_FUTURE = len(LAGS) - _PAST


def is_earlier_design(tensors: Mapping[str, Tensor]) -> bool:
    return not any(".changes." in name for name in tensors)


def converted(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Weights that make the same pictures."""
    with torch.device("meta"):
        shapes = {name: each.shape for name, each in Network(Shape.of(tensors)).state_dict().items()}
    weights = {name: torch.zeros(shape) for name, shape in shapes.items() if ".changes." in name}
    for name, tensor in tensors.items():
        if name == "projector.gate.weight":
            tensor = functional.pad(tensor, (0, 0, 0, 0, _FUTURE * CUES_PER_NEIGHBOUR, 0))
        elif name.startswith("projector.filters."):
            sizes = [_PAST * LUMA_BLENDS, LUMA_CONTEXT, _PAST * CHROMA_BLENDS, CHROMA_CONTEXT]
            luma, luma_context, chroma, chroma_context = tensor.split(sizes)
            tensor = torch.cat([_with_future(luma), luma_context, _with_future(chroma), chroma_context])
        elif name.startswith("chroma.") and name.endswith("weight"):
            tensor = functional.pad(tensor, (1, 1))
        weights[name] = torch.zeros(shapes[name])
        weights[name][tuple(map(slice, tensor.shape))] = tensor
    return weights


def _with_future(taps: Tensor) -> Tensor:
    blends = taps.unflatten(0, (-1, _PAST))
    return torch.cat([torch.zeros_like(blends[:, :_FUTURE]), blends], 1).flatten(0, 1)
