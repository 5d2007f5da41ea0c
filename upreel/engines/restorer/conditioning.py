"""How a shot's hints change the network: they mix each layer's weights, and scale and shift its channels.

Both are folded into plain layers once for a shot, and so cost nothing for each pixel.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from upreel.imaging.convolution import Convolutions, Layer

VARIANTS = ("fields", "drawn", "detail")
"""The hints that have weights of their own."""
_LARGEST = 64  # no layer's values exceed this, except on contrived pictures


class Hints(NamedTuple):
    """What the network is told of a shot."""

    noise: float = 0
    """The deviation of the noise to remove, in 8-bit levels."""
    blur_across: float = 0
    blur_down: float = 0
    """The blur to undo, as the deviation of a Gaussian in pixels."""
    halo_across: float = 0
    halo_down: float = 0
    """The logarithm of the most that the equaliser before the network has turned any frequency down."""
    fields: float = 0
    """1 if most frames are single fields."""
    tape: float = 0
    """Up to 1 for an analogue recording, whose colour is smeared and streaky."""
    dropouts: float = 0
    composite: float = 0
    """Up to 1 for dot crawl and rainbows."""
    blocks: float = 0
    """The shot's `blockiness`."""
    drawn: float = 0
    detail: float = 0
    """From 0, the most faithful picture, to 1, the most textured."""
    quantiser: float = 0
    """MPEG's usual step, from 2 to 62. 0 for other codecs."""


class MixedConvolution(nn.Conv2d):
    """A convolution that holds, for each of `VARIANTS`, a change to its weights."""

    def __init__(
        self, inputs: int, outputs: int, size: tuple[int, int] = (1, 1), padding: tuple[int, int] = (0, 0)
    ) -> None:
        super().__init__(inputs, outputs, size, padding=padding)
        self.changes = nn.ParameterDict({name: torch.zeros(self.weight.shape) for name in VARIANTS})

    def mixed(self, hints: Tensor, leak: float = 1.0) -> Layer:
        """The first example's hints serve for all."""
        layer = Layer.of(self, leak)
        changes = (hints[0, Hints._fields.index(name)] * self.changes[name] for name in VARIANTS)
        return layer._replace(weight=sum(changes, layer.weight))


class Modulation(NamedTuple):
    """What the hints do to one layer's channels: N x channels, for N examples or for all alike."""

    gain: Tensor
    bias: Tensor

    def folded_into(self, layer: Layer) -> Layer:
        (gain,), (bias,) = self
        return layer._replace(
            weight=layer.weight * gain[:, None, None, None], bias=bias.addcmul(layer.bias, gain)
        )


class Guide(nn.Module):
    """Turns the hints into a gain and a bias for every hidden channel (feature-wise linear modulation)."""

    def __init__(self, width: int, guided_widths: list[int]) -> None:
        super().__init__()
        self._widths = guided_widths
        self.hidden = nn.Linear(len(Hints._fields), width)
        self.gains, self.biases = (nn.Linear(width, sum(guided_widths), bias=False) for _ in range(2))

    def forward(self, hints: Tensor) -> list[Modulation]:
        noise, others, quantiser = hints.tensor_split([1, -1], 1)
        inputs = torch.cat([noise.log1p(), others, quantiser.log1p() / 3], 1)
        hidden = functional.silu(self.hidden(inputs * 2 - 1.5))
        gains, biases = self.gains(hidden) / 4 + 1, self.biases(hidden) / 16
        return list(map(Modulation, gains.split(self._widths, 1), biases.split(self._widths, 1)))


@dataclass(frozen=True)
class Stack:
    """Hidden layers, each with its modulation, and a head for each scale."""

    hidden: Sequence[Layer]
    modulations: Sequence[Modulation]
    heads: Mapping[int, Layer]
    _folded: dict[int, Convolutions] = field(default_factory=dict)

    def __call__(self, planes: Tensor, scales: Iterable[int]) -> list[Tensor]:
        if len(self.modulations[0].gain) == 1:
            return [self.folded(scale)(planes) for scale in scales]
        planes = planes.contiguous(memory_format=torch.channels_last)
        for layer, (gain, bias) in zip(self.hidden, self.modulations, strict=True):
            planes = layer._replace(leak=1)(planes) * gain[..., None, None] + bias[..., None, None]
            planes = functional.leaky_relu_(planes, layer.leak)
        return [self.heads[scale](planes) for scale in scales]

    def folded(self, scale: int) -> Convolutions:
        """If all examples have the same hints."""
        if scale not in self._folded:
            hidden = map(Modulation.folded_into, self.modulations, self.hidden)
            self._folded[scale] = Convolutions([*hidden, self.heads[scale]], _LARGEST)
        return self._folded[scale]
