"""The weights that a run starts from: a plain enlargement, or all that fits of another network."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from training.recipes import Weights
from training.recipes.restorer.branches import add_branches
from upreel.engines.restorer.loading import load_network
from upreel.engines.restorer.network import LEAK, Network, Shape


def starting_network(shape: Shape, start: Weights | None) -> Network:
    network = _fresh(shape) if start is None else _grown(load_network(start).state_dict(), shape)
    add_branches(network)
    return network


@torch.no_grad()
def _fresh(shape: Shape) -> Network:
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
def _grown(start: Weights, shape: Shape) -> Network:
    """A network that holds the weights of a smaller one, or one of its own shape.

    The channels that it inherits read nothing from its new ones, so it starts out doing the same.
    """
    network = _fresh(shape)
    for name, own in network.state_dict().items():
        if name in start and name.startswith(("guide.gains.", "guide.biases.")):
            inherited = _by_layer(start[name], Shape.of(start))
            for guided, rows in _by_layer(own, shape).items():
                _inherit(rows, inherited.get(guided, rows[:0]))
        elif name in start:
            _inherit(own, start[name])
    if added := network.luma.layers[Shape.of(start).luma_layers - 1 :]:
        _pass_through(added, network.luma.heads.values(), len(start["luma.layers.0.bias"]))
    return network


def _inherit(own: Tensor, smaller: Tensor) -> None:
    own[: len(smaller)] = 0
    own[tuple(map(slice, smaller.shape))] = smaller


def _by_layer(rows: Tensor, shape: Shape) -> dict[str, Tensor]:
    widths = shape.guided_widths
    return dict(zip(widths, rows.split(list(widths.values())), strict=True))


def _pass_through(layers: Iterable[nn.Module], heads: Iterable[nn.Module], channels: int) -> None:
    """Each channel goes through as itself and as its negative, whose difference a leaky ReLU only scales."""
    identity = reading = torch.eye(channels)
    for layer in layers:
        assert isinstance(layer, nn.Conv2d) and layer.bias is not None
        row, column = map(int, layer.padding)
        _inherit(layer.weight.zero_()[:, :, row, column], torch.cat([reading, -reading]))
        layer.bias.zero_()
        reading = torch.cat([identity, -identity], 1) / (1 + LEAK)
    for weight in (each for head in heads for each in head.parameters() if each.ndim == 4):
        weight[:, : 2 * channels] = torch.einsum("ocyx,cd->odyx", weight[:, :channels], reading)
