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
_CORRECTION_GAIN = 16  # corrections are a few levels, and layers learn best near unit size
_CHROMA_TO_RGB = TO_YCBCR.inverse()[:, 1:]


@dataclass(frozen=True)
class Shape:
    """The sizes that a checkpoint fixes."""

    scale: int
    depth: int = 4
    """Earlier frames that each frame sees."""
    gate_width: int = 32
    width: int = 48
    layers: int = 8
    tint_width: int = 16
    tint_layers: int = 4

    @classmethod
    def of(cls, tensors: Mapping[str, Tensor]) -> "Shape":
        def weights(part: str) -> list[Tensor]:
            count = sum(name.startswith(part) and name.endswith(".weight") for name in tensors)
            return [tensors[f"{part}.{number}.weight"] for number in range(count)]

        gate_width, gate_inputs, _, _ = tensors["projector.judge.weight"].shape
        upscaler, tinter = weights("upscaler"), weights("tinter")
        return cls(
            scale=math.isqrt(len(upscaler[-1]) // 4),
            depth=(gate_inputs - PICTURE_CHANNELS) // CUES_PER_FRAME,
            gate_width=gate_width,
            width=len(upscaler[0]),
            layers=len(upscaler),
            tint_width=len(tinter[0]),
            tint_layers=len(tinter),
        )


class Correction(NamedTuple):
    """What the plain enlargement lacks, in float32. Both are T x channels x H/2 x W/2."""

    detail: Tensor
    """Luma, for each of the output pixels that a cell becomes, row by row."""
    chroma: Tensor
    """Cb and Cr of a cell's four pixels, to add before enlarging."""


class Projector(nn.Module):
    """Condenses a frame and its past into one set of features.

    `judge` is a causal 3-D convolution, evaluated as a 2-D one over stacked frames. From it, each cell gets
    its own temporal filters, so the past counts only where it agrees with the present.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.judge = nn.Conv2d(shape.depth * CUES_PER_FRAME + PICTURE_CHANNELS, shape.gate_width, 1)
        self.filters = nn.Conv2d(shape.gate_width, _BLENDS * shape.depth + _CONTEXT_CHANNELS, 1)

    def forward(self, features: Features) -> Tensor:
        verdict = _mix(self.judge, torch.cat([features.cues, features.picture], 1)).relu_()
        taps, context = _mix(self.filters, verdict).tensor_split([-_CONTEXT_CHANNELS], 1)
        taps = rearrange(taps, "t (blend lag) h w -> lag t blend 1 h w", blend=_BLENDS)
        changes = rearrange(features.changes, "t (lag pixel) h w -> lag t 1 pixel h w", pixel=4)
        (tap, change), *older = zip(taps, changes, strict=True)
        blends = tap * change
        for tap, change in older:
            blends.addcmul_(tap, change)
        return torch.cat([features.picture, blends.flatten(1, 2), context], 1)


def _mix(layer: nn.Conv2d, planes: Tensor) -> Tensor:
    """A 1x1 convolution as the matrix product that it is, which leaves planes as planes."""
    assert layer.bias is not None
    weights = layer.weight.flatten(1).expand(len(planes), -1, -1)
    mixed = torch.baddbmm(layer.bias[:, None], weights, planes.flatten(2))
    return rearrange(mixed, "t c (h w) -> t c h w", h=planes.shape[2])


class CellLayers(nn.ModuleList):
    """Convolutions over 2x2 cells, with a rectifier between each and the next.

    A 2x2 kernel has no centre, so they step half a cell one way and then half a cell back. Each can do all
    that a 3x3 convolution of pixels does with a quarter of the channels, and a processor runs it faster.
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
        # Left to the upscaler, chroma loses every channel to luma.
        self.tinter = CellLayers(PICTURE_CHANNELS, shape.tint_width, 4 * 2, shape.tint_layers)

    def forward(self, frame: Tensor, past: Past) -> Tensor:
        """Enlarge the newest frame of `past`: RGB float32, with sides that `motion.ALIGNMENT` divides."""
        detail, chroma = self.correct(observe(frame, past))
        detail = unfold(detail, 2 * self.shape.scale)
        tinted = recolor(unfold(chroma), _CHROMA_TO_RGB).add_(frame)
        return resize(tinted, Size(detail.shape[3], detail.shape[2])).add_(detail)

    def correct(self, features: Features) -> Correction:
        """The part that learns. It alone may run in half precision."""
        features = Features(*(part.to(self.projector.judge.weight.dtype) for part in features))
        detail = self.upscaler(self.projector(features))
        chroma = self.tinter(features.picture)
        return Correction(detail.float() / _CORRECTION_GAIN, chroma.float() / _CORRECTION_GAIN)

    @property
    def halo(self) -> int:
        """Pixels. The oldest frame is found by a flow that lies where all the later flows led."""
        shape = self.shape
        layers = max(shape.layers, shape.tint_layers) + 2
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
