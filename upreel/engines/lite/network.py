"""The network: a causal projector over the past, then an upscaler that corrects a plain enlargement."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from einops import einsum, rearrange
from torch import Tensor, nn
from torch.nn import functional

from upreel.engines.lite import motion
from upreel.engines.lite.evidence import (
    CUES_PER_FRAME,
    PICTURE_CHANNELS,
    TO_YCBCR,
    Evidence,
    Past,
    observe,
    unfold,
)
from upreel.engines.resample import resize
from upreel.frames import Size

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
    coarse_width: int = 48
    coarse_layers: int = 4
    fine_width: int = 16
    fine_layers: int = 3
    tint_width: int = 16

    @classmethod
    def of(cls, tensors: Mapping[str, Tensor]) -> "Shape":
        def layers(prefix: str) -> int:
            return sum(name.startswith(prefix) and name.endswith(".weight") for name in tensors)

        gate_width, gate_inputs, _, _ = tensors["projector.judge.weight"].shape
        outputs, fine_width, _, _ = tensors["upscaler.tail.weight"].shape
        return cls(
            scale=math.isqrt(outputs),
            depth=(gate_inputs - PICTURE_CHANNELS) // CUES_PER_FRAME,
            gate_width=gate_width,
            coarse_width=len(tensors["upscaler.head.weight"]),
            coarse_layers=layers("upscaler.coarse."),
            fine_width=fine_width,
            fine_layers=layers("upscaler.fine."),
            tint_width=len(tensors["tinter.head.weight"]),
        )


class Correction(NamedTuple):
    """What the plain enlargement lacks, in float32."""

    detail: Tensor
    """T x scale² x H x W: luma, for each output pixel under its input pixel."""
    chroma: Tensor
    """T x 2 x H x W: Cb and Cr, to add before enlarging."""


class Projector(nn.Module):
    """Condenses a frame and its past into one set of features.

    `judge` is a causal 3-D convolution, evaluated as a 2-D one over stacked frames. From it, each cell gets
    its own temporal filters, so the past counts only where it agrees with the present.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.judge = nn.Conv2d(shape.depth * CUES_PER_FRAME + PICTURE_CHANNELS, shape.gate_width, 1)
        self.filters = nn.Conv2d(shape.gate_width, _BLENDS * shape.depth + _CONTEXT_CHANNELS, 1)

    def forward(self, evidence: Evidence) -> Tensor:
        verdict = _mix(self.judge, torch.cat([evidence.cues, evidence.picture], 1)).relu_()
        taps, context = _mix(self.filters, verdict).tensor_split([-_CONTEXT_CHANNELS], 1)
        taps = rearrange(taps, "t (blend lag) h w -> lag t blend 1 h w", blend=_BLENDS)
        changes = rearrange(evidence.changes, "t (lag pixel) h w -> lag t 1 pixel h w", pixel=4)
        (tap, change), *older = zip(taps, changes, strict=True)
        blends = tap * change
        for tap, change in older:
            blends.addcmul_(tap, change)
        return torch.cat([evidence.picture, blends.flatten(1, 2), context], 1)


def _mix(layer: nn.Conv2d, planes: Tensor) -> Tensor:
    """A 1x1 convolution as the matrix product that it is, which leaves planes as planes."""
    assert layer.bias is not None
    weights = layer.weight.flatten(1).expand(len(planes), -1, -1)
    mixed = torch.baddbmm(layer.bias[:, None], weights, planes.flatten(2))
    return rearrange(mixed, "t c (h w) -> t c h w", h=planes.shape[2])


class Upscaler(nn.Module):
    """Works first on cells of 2x2 pixels, where width is cheap, and then on pixels."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        fine = shape.fine_width
        widths = [shape.coarse_width] * shape.coarse_layers + [4 * fine]
        self.head = nn.Conv2d(_PROJECTED_CHANNELS, shape.coarse_width, 3, padding=1)
        # A 2x2 kernel has no centre, so these step half a cell one way and then half a cell back.
        self.coarse = nn.ModuleList(
            nn.Conv2d(*pair, 2, padding=1 - number % 2) for number, pair in enumerate(pairwise(widths))
        )
        self.bypass = nn.Conv2d(_PROJECTED_CHANNELS, 4 * fine, 1)
        self.fine = nn.ModuleList(nn.Conv2d(fine, fine, 3, padding=1) for _ in range(shape.fine_layers))
        self.tail = nn.Conv2d(fine, shape.scale**2, 3, padding=1)

    def forward(self, projected: Tensor) -> Tensor:
        cells = _through(self.coarse, self.head(projected)).add_(self.bypass(projected))
        pixels = rearrange(cells, "t (y x c) h w -> t (h y) (w x) c", y=2, x=2)
        detail: Tensor = self.tail(_through(self.fine, rearrange(pixels, "t h w c -> t c h w")))
        return detail


def _through(layers: nn.ModuleList, features: Tensor) -> Tensor:
    for layer in layers:
        features = layer(functional.leaky_relu_(features, _LEAK))
    return features


class Tinter(nn.Module):
    """Mends the chroma of each frame by itself. Left to the upscaler, chroma loses every channel to luma."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.head = nn.Conv2d(PICTURE_CHANNELS, shape.tint_width, 3, padding=1)
        self.middle = nn.Conv2d(shape.tint_width, shape.tint_width, 3, padding=1)
        self.tail = nn.Conv2d(shape.tint_width, 2 * 4, 3, padding=1)

    def forward(self, picture: Tensor) -> Tensor:
        features = self.head(picture)
        features = self.middle(functional.leaky_relu(features, _LEAK)).add_(features)
        return unfold(self.tail(functional.leaky_relu_(features, _LEAK)))


class LiteNetwork(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.projector = Projector(shape)
        self.upscaler = Upscaler(shape)
        self.tinter = Tinter(shape)

    def forward(self, clip: Tensor, past: Past | None) -> tuple[Tensor, Past]:
        """Enlarge T x 3 x H x W RGB float32 frames, whose sides are multiples of `motion.ALIGNMENT`."""
        evidence, past = observe(clip, past, self.shape.depth)
        detail, chroma = self.correct(evidence)
        detail = unfold(detail, self.shape.scale)
        tinted = einsum(_CHROMA_TO_RGB.to(clip), chroma, "rgb plane, t plane h w -> t rgb h w").add_(clip)
        return resize(tinted, Size(detail.shape[3], detail.shape[2])).add_(detail), past

    def correct(self, evidence: Evidence) -> Correction:
        """The part that learns. It alone may run in half precision."""
        evidence = Evidence(*(part.to(self.upscaler.tail.weight.dtype) for part in evidence))
        detail = self.upscaler(self.projector(evidence).contiguous(memory_format=torch.channels_last))
        chroma = self.tinter(evidence.picture.contiguous(memory_format=torch.channels_last))
        return Correction(detail.float() / _CORRECTION_GAIN, chroma.float() / _CORRECTION_GAIN)

    @property
    def reach(self) -> int:
        """Pixels. The oldest frame is found by a flow that lies where all the later flows led."""
        shape = self.shape
        layers = 2 * (1 + shape.coarse_layers // 2) + shape.fine_layers + 2
        cues = 4
        return layers + cues + (shape.depth - 1) * motion.LONGEST_STEP + 2 + motion.REACH

    @property
    def multiply_adds(self) -> int:
        """Per input pixel, with alignment and the plain enlargement."""
        shape = self.shape
        weights = sum(layer.weight.numel() for layer in self.modules() if isinstance(layer, nn.Conv2d))
        per_pixel = sum(layer.weight.numel() for layer in (*self.upscaler.fine, self.upscaler.tail))
        alignment = motion.MULTIPLY_ADDS + shape.depth * (motion.MULTIPLY_ADDS + _BLENDS)
        enlargement = 3 * 6 * (shape.scale + shape.scale**2)
        return (weights - per_pixel) // 4 + per_pixel + alignment + enlargement
