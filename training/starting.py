"""The weights that a run starts from: a plain enlargement, or all that fits of another network."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from upreel.engines.builtin.network import Network, Shape


@torch.no_grad()
def fresh_network(shape: Shape) -> Network:
    """It starts as a plain Lanczos enlargement, with inner layers close to the identity."""
    network = Network(shape)
    for stack in (network.luma, network.chroma):
        for layer in stack.layers[1:]:
            assert isinstance(layer, nn.Conv2d)
            row, column = map(int, layer.padding)
            layer.weight.div_(2)[:, :, row, column].diagonal().add_(1)
    for part in (network.luma.heads, network.chroma.heads, network.guide.gains, network.guide.biases):
        for parameter in part.parameters():
            parameter.zero_()
    return network


@torch.no_grad()
def grown(start: Mapping[str, Tensor], shape: Shape) -> Network:
    """A network that holds the weights of a smaller one, or one of its own shape.

    The channels that it inherits read nothing from its new ones, so it starts out doing much the same.
    """
    network = fresh_network(shape)
    for name, own in network.state_dict().items():
        if name in start and name.startswith(("guide.gains.", "guide.biases.")):
            inherited = _by_layer(start[name], Shape.of(start))
            for guided, rows in _by_layer(own, shape).items():
                _inherit(rows, inherited.get(guided, rows[:0]))
        elif name in start:
            _inherit(own, start[name])
    width = len(start["luma.layers.0.bias"])
    for at, layer in enumerate(network.luma.layers):
        if f"luma.layers.{at}.bias" not in start:
            _pass_through(layer, width)
    return network


def _inherit(own: Tensor, smaller: Tensor) -> None:
    own[: len(smaller)] = 0
    own[tuple(map(slice, smaller.shape))] = smaller


def _by_layer(rows: Tensor, shape: Shape) -> dict[str, Tensor]:
    widths = shape.guided_widths
    return dict(zip(widths, rows.split(list(widths.values())), strict=True))


def _pass_through(layer: nn.Module, channels: int) -> None:
    assert isinstance(layer, nn.Conv2d) and layer.bias is not None
    row, column = map(int, layer.padding)
    layer.weight[:channels], layer.bias[:channels] = 0, 0
    layer.weight[:channels, :, row, column].diagonal().fill_(1)


def from_first_design(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The luma layers of a `lite@1` checkpoint, which has four samples of each chroma in a cell."""

    def picture_columns(weight: Tensor) -> list[Tensor]:
        luma, cb, cr = weight.split(4, 1)
        return [luma, torch.cat([cb.sum(1, keepdim=True), cr.sum(1, keepdim=True)], 1)]

    count = sum(name.startswith("upscaler.") for name in tensors) // 2
    head = f"luma.heads.by{round((len(tensors[f'upscaler.{count - 1}.bias']) / 4) ** 0.5)}"
    names = {f"upscaler.{at}": f"luma.layers.{at}" for at in range(count - 1)}
    names |= {
        f"upscaler.{count - 1}": head,
        "projector.judge": "projector.gate",
        "projector.filters": "projector.filters",
    }
    start = {
        f"{new}.{part}": tensors[f"{old}.{part}"] for old, new in names.items() for part in ("weight", "bias")
    }
    cues, picture = start["projector.gate.weight"].tensor_split([-12], 1)
    start["projector.gate.weight"] = torch.cat([cues, *picture_columns(picture)], 1)
    picture, blends, context = start["luma.layers.0.weight"].tensor_split([12, -4], 1)
    luma, chroma = picture_columns(picture)
    start["luma.layers.0.weight"] = torch.cat([luma, blends, chroma, context], 1)
    return start
