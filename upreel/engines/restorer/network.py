"""The network: a projector condenses a frame's neighbours, and layers correct a plain enlargement."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from torch import Tensor, nn

from upreel.engines.restorer.conditioning import Guide, MixedConvolution, Modulation, Stack
from upreel.engines.restorer.projector import CHROMA_INPUTS, LUMA_INPUTS, Projector, project
from upreel.imaging.convolution import Layer
from upreel.imaging.loops.restorer import CHANGE_LEVELS

LEAK = 0.1


@dataclass(frozen=True)
class Shape:
    """The sizes that a checkpoint fixes. Each stack of layers ends in a head for each scale."""

    scales: tuple[int, ...] = (1, 2, 4)
    guide_width: int = 64
    gate_width: int = 48
    luma_width: int = 56
    luma_layers: int = 8
    chroma_width: int = 20
    chroma_layers: int = 6

    @property
    def guided_widths(self) -> dict[str, int]:
        """The width of each layer that the hints modulate, in the order that they run."""
        luma = {f"luma.{at}": self.luma_width for at in range(self.luma_layers - 1)}
        chroma = {f"chroma.{at}": self.chroma_width for at in range(self.chroma_layers - 1)}
        return {"gate": self.gate_width} | luma | chroma

    @classmethod
    def of(cls, tensors: Mapping[str, Tensor]) -> "Shape":
        def weights(prefix: str) -> list[Tensor]:
            return [
                each for name, each in tensors.items() if name.startswith(prefix) and name.endswith("weight")
            ]

        luma, chroma = weights("luma.layers."), weights("chroma.layers.")
        return cls(
            scales=tuple(sorted(math.isqrt(len(head) // 4) for head in weights("luma.heads."))),
            guide_width=len(tensors["guide.hidden.weight"]),
            gate_width=len(tensors["projector.gate.weight"]),
            luma_width=len(luma[0]),
            luma_layers=len(luma) + 1,
            chroma_width=len(chroma[0]),
            chroma_layers=len(chroma) + 1,
        )


class CellLayers(nn.Module):
    """Convolutions over 2x2 cells, each followed by a leaky ReLU, and then a head for each scale.

    A kernel of even size has no centre, so layers shift half a cell one way and then half a cell back. One of
    2x2 can express any 3x3 convolution of pixels with a quarter of the channels, and runs faster on a CPU.
    """

    def __init__(self, widths: list[int], across: int, samples: int, scales: tuple[int, ...]) -> None:
        super().__init__()

        def layer(number: int, inputs: int, outputs: int) -> MixedConvolution:
            return MixedConvolution(inputs, outputs, (2, across), (1 - number % 2, across // 2 - number % 2))

        self._hidden = [layer(number, *pair) for number, pair in enumerate(pairwise(widths))]
        self._heads = {scale: layer(1, widths[-1], samples * scale**2) for scale in scales}
        self.layers = nn.ModuleList(self._hidden)
        self.heads = nn.ModuleDict({f"by{scale}": head for scale, head in self._heads.items()})

    def stack(self, hints: Tensor, modulations: list[Modulation]) -> Stack:
        heads = {scale: head.mixed(hints) for scale, head in self._heads.items()}
        return Stack([layer.mixed(hints, LEAK) for layer in self._hidden], modulations, heads)


class Network(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.guide = Guide(shape.guide_width, list(shape.guided_widths.values()))
        self.projector = Projector(shape.gate_width)
        luma_widths = [LUMA_INPUTS, *[shape.luma_width] * (shape.luma_layers - 1)]
        self.luma = CellLayers(luma_widths, 2, 4, shape.scales)
        # Chroma has its own layers: in shared ones, training gives every channel to luma. They reach further
        # across than down, as a tape's smear does.
        chroma_widths = [CHROMA_INPUTS, *[shape.chroma_width] * (shape.chroma_layers - 1)]
        self.chroma = CellLayers(chroma_widths, 4, 2, shape.scales)

    def forward(self, features: Tensor, hints: Tensor, *scales: int) -> list[tuple[Tensor, Tensor]]:
        guided = self.guided(hints)
        return guided.corrections(project(features, guided.gate), scales)

    def guided(self, hints: Tensor) -> "Guided":
        """For N x hints: those of N examples, or one row for all."""
        modulations, last = self.guide(hints), self.shape.luma_layers
        return Guided(
            self.projector.stack(hints, modulations[:1]),
            self.luma.stack(hints, modulations[1:last]),
            self.chroma.stack(hints, modulations[last:]),
        )

    @property
    def halo(self) -> int:
        """How many cells an output depends on in each direction."""
        return max(self.shape.luma_layers, 3 * self.shape.chroma_layers) // 2

    @property
    def multiply_adds(self) -> int:
        """The work of the learned layers at the largest scale, for each input pixel."""
        heads = (stack.heads[f"by{max(self.shape.scales)}"] for stack in (self.luma, self.chroma))
        layers = *self.projector.children(), *self.luma.layers, *self.chroma.layers, *heads
        return sum(Layer.of(layer).weight.numel() for layer in layers) // 4


class Guided(NamedTuple):
    """The network as one shot's hints make it."""

    gate: Stack
    luma: Stack
    chroma: Stack

    def corrections(self, projected: Tensor, scales: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
        """For each scale, what to add to a Lanczos enlargement of luma and of chroma, in levels.

        Each is N x channels x H/2 x W/2, with the samples that a cell becomes as its channels, row by row.
        """
        luma, chroma = projected.split([LUMA_INPUTS, CHROMA_INPUTS], 1)
        pairs = zip(self.luma(luma, scales), self.chroma(chroma, scales), strict=True)
        return [(bright * CHANGE_LEVELS, color * CHANGE_LEVELS) for bright, color in pairs]
