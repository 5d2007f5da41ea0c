"""The parts of the repairs' small networks, which work on cells of a few pixels. Planes are N x C x H x W."""

from functools import cache
from pathlib import Path

import torch
from einops import rearrange
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from upreel.frames import Size

_LEAK = 0.1


@cache
def trained(architecture: type[nn.Module], weights: Path, device: torch.device) -> nn.Module:
    """One copy of a network serves every shot."""
    network = architecture().requires_grad_(False)
    network.load_state_dict(load_file(weights))
    return network.to(device).to(memory_format=torch.channels_last)


class Layers(nn.ModuleList):
    """Convolutions, with a rectifier between each and the next."""

    def forward(self, features: Tensor) -> Tensor:
        features = features.contiguous(memory_format=torch.channels_last)
        for number, layer in enumerate(self):
            features = layer(functional.leaky_relu_(features, _LEAK) if number else features)
        return features.contiguous()


def weighted(planes: Tensor, weights: Tensor) -> Tensor:
    """The sum over K of planes (N x K x C x H x W), with a weight for each cell (N x K x rows x columns)."""
    rows, columns = weights.shape[2:]
    spread = weights[..., None].expand(-1, -1, -1, -1, planes.shape[-1] // columns).flatten(3)
    total: Tensor = (planes.unflatten(3, (rows, -1)) * spread[:, :, None, :, None]).sum(1)
    return total.flatten(2, 3)


def fold(planes: Tensor, cell: Size) -> Tensor:
    return rearrange(planes, "n c (h y) (w x) -> n (c y x) h w", y=cell.height, x=cell.width)


def unfold(cells: Tensor, cell: Size) -> Tensor:
    return rearrange(cells, "n (c y x) h w -> n c (h y) (w x)", y=cell.height, x=cell.width)
