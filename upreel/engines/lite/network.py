"""The network: a causal projector over the past, then an upscaler that corrects a plain enlargement."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from upreel.engines.lite import motion
from upreel.engines.lite.features import (
    CUES_PER_FRAME,
    PICTURE_CHANNELS,
    TO_YCBCR,
    Features,
    Past,
    observe,
    recolor,
    unfold,
)
from upreel.frames import Size
from upreel.imaging.resample import resize

_BLENDS = 4
_CONTEXT_CHANNELS = 4
_PROJECTED_CHANNELS = PICTURE_CHANNELS + 4 * _BLENDS + _CONTEXT_CHANNELS
_LEAK = 0.1
_CORRECTION_GAIN = 16  # Corrections are a few levels, and layers learn best with values near one.
_CHROMA_TO_RGB = TO_YCBCR.inverse()[:, 1:]

STORED_NAMES = {"gate": "judge", "chroma_head": "tinter"}
"""The modules that checkpoints and LoRAs know by another name."""


@dataclass(frozen=True)
class Shape:
    """The sizes that a checkpoint fixes."""

    scale: int
    depth: int = 4
    """How many earlier frames each frame sees."""
    gate_width: int = 32
    width: int = 48
    layers: int = 8
    chroma_width: int = 16
    chroma_layers: int = 4

    @classmethod
    def of(cls, tensors: Mapping[str, Tensor]) -> "Shape":
        def weights(part: str) -> list[Tensor]:
            count = sum(name.startswith(part) and name.endswith(".weight") for name in tensors)
            return [tensors[f"{part}.{number}.weight"] for number in range(count)]

        gate_width, gate_inputs, _, _ = tensors["projector.gate.weight"].shape
        upscaler, chroma_head = weights("upscaler"), weights("chroma_head")
        return cls(
            scale=math.isqrt(len(upscaler[-1]) // 4),
            depth=(gate_inputs - PICTURE_CHANNELS) // CUES_PER_FRAME,
            gate_width=gate_width,
            width=len(upscaler[0]),
            layers=len(upscaler),
            chroma_width=len(chroma_head[0]),
            chroma_layers=len(chroma_head),
        )


class Correction(NamedTuple):
    """The residual to add to a Lanczos enlargement, in float32. Both are T x channels x H/2 x W/2."""

    detail: Tensor
    """Luma, for each of the output pixels that a cell becomes, row by row."""
    chroma: Tensor
    """Cb and Cr of a cell's four pixels, to add before enlarging."""


class Projector(nn.Module):
    """Condenses a frame and its past into one set of features.

    `gate` is a causal 3-D convolution, evaluated as a 2-D one over stacked frames. From it, each cell gets
    its own temporal filters, so the past counts only where it agrees with the present.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.gate = nn.Conv2d(shape.depth * CUES_PER_FRAME + PICTURE_CHANNELS, shape.gate_width, 1)
        self.filters = nn.Conv2d(shape.gate_width, _BLENDS * shape.depth + _CONTEXT_CHANNELS, 1)

    def forward(self, features: Features) -> Tensor:
        hidden = _mix(self.gate, torch.cat([features.cues, features.picture], 1)).relu_()
        taps, context = _mix(self.filters, hidden).tensor_split([-_CONTEXT_CHANNELS], 1)
        taps = rearrange(taps, "t (blend lag) h w -> lag t blend 1 h w", blend=_BLENDS)
        changes = rearrange(features.changes, "t (lag pixel) h w -> lag t 1 pixel h w", pixel=4)
        (tap, change), *older = zip(taps, changes, strict=True)
        blends = tap * change
        for tap, change in older:
            blends.addcmul_(tap, change)
        return torch.cat([features.picture, blends.flatten(1, 2), context], 1)


def _mix(layer: nn.Conv2d, planes: Tensor) -> Tensor:
    """A 1x1 convolution computed as a matrix product, which keeps the planar memory layout."""
    assert layer.bias is not None
    weights = layer.weight.flatten(1).expand(len(planes), -1, -1)
    mixed = torch.baddbmm(layer.bias[:, None], weights, planes.flatten(2))
    return rearrange(mixed, "t c (h w) -> t c h w", h=planes.shape[2])


class CellLayers(nn.ModuleList):
    """Convolutions over 2x2 cells, with a leaky ReLU between each and the next.

    A 2x2 kernel has no centre, so layers shift half a cell one way and then half a cell back. Each layer can
    express any 3x3 convolution of pixels with a quarter of the channels, and runs faster on a CPU.
    """

    def __init__(self, inputs: int, width: int, outputs: int, count: int) -> None:
        widths = pairwise([inputs, *[width] * (count - 1), outputs])
        super().__init__(nn.Conv2d(*pair, 2, padding=1 - number % 2) for number, pair in enumerate(widths))

    def forward(self, features: Tensor) -> Tensor:
        features = features.contiguous(memory_format=torch.channels_last)
        for number, layer in enumerate(self):
            features = layer(functional.leaky_relu_(features, _LEAK) if number else features)
        return features


class LiteNetwork(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.projector = Projector(shape)
        self.upscaler = CellLayers(_PROJECTED_CHANNELS, shape.width, 4 * shape.scale**2, shape.layers)
        # Chroma has its own layers: in shared ones, training gives every channel to luma.
        self.chroma_head = CellLayers(PICTURE_CHANNELS, shape.chroma_width, 4 * 2, shape.chroma_layers)

    def forward(self, frame: Tensor, past: Past) -> Tensor:
        """Enlarge the newest frame of `past`: RGB float32, with sides that `motion.ALIGNMENT` divides."""
        detail, chroma = self.correct(observe(frame, past))
        detail = unfold(detail, 2 * self.shape.scale)
        corrected = recolor(unfold(chroma), _CHROMA_TO_RGB).add_(frame)
        return resize(corrected, Size(detail.shape[3], detail.shape[2])).add_(detail)

    def correct(self, features: Features) -> Correction:
        """The learned layers. Only these may run in half precision."""
        features = Features(*(part.to(self.projector.gate.weight.dtype) for part in features))
        detail = self.upscaler(self.projector(features))
        chroma = self.chroma_head(features.picture)
        return Correction(detail.float() / _CORRECTION_GAIN, chroma.float() / _CORRECTION_GAIN)

    @property
    def halo(self) -> int:
        """In pixels. Flows are chained, so each earlier frame adds up to one step of motion."""
        shape = self.shape
        layers = max(shape.layers, shape.chroma_layers) + 2
        cues = 4
        return layers + cues + (shape.depth - 1) * motion.LONGEST_STEP + 2 + motion.HALO

    @property
    def multiply_adds(self) -> int:
        """Per input pixel, with alignment and the plain enlargement."""
        shape = self.shape
        weights = sum(layer.weight.numel() for layer in self.modules() if isinstance(layer, nn.Conv2d))
        alignment = motion.MULTIPLY_ADDS + shape.depth * (motion.MULTIPLY_ADDS + _BLENDS)
        enlargement = 3 * 6 * (shape.scale + shape.scale**2)
        return weights // 4 + alignment + enlargement
