"""The ways in which lenses, tape and earlier enlargements soften a picture."""

import math
from collections.abc import Callable
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from upreel.frames import Size
from upreel.imaging.resample import Filter, resize

Optics = Callable[[Tensor], Tensor]
"""A linear filter of pictures, ... x H x W."""

_MARGIN = 16


def draw_optics(rng: Random) -> Optics:
    across = 0.4 * 6 ** rng.random()
    down = across * rng.choice([1, rng.uniform(0.7, 1), rng.uniform(0.2, 1)])
    if rng.random() < 0.25:
        return _enlarged_once(rng, 1 + 1.2 * across, 1 + 1.2 * down)
    # An exponent of 2 is Gaussian. A lens falls off more slowly, and a tape's electronics more steeply.
    exponent = rng.choice([2, 2, 2, rng.uniform(1.4, 2), rng.uniform(2, 4)])
    halo = rng.choice([0, 0, 0, 0, rng.uniform(0.2, 1)])

    def response(across_cycles: Tensor, down_cycles: Tensor) -> Tensor:
        spread = 2 * math.pi**2 * ((across * across_cycles) ** 2 + (down * down_cycles) ** 2)
        sharpening = 1 + halo * (1 - (-2 * math.pi**2 * (1.5 * across * across_cycles) ** 2).exp())
        return (-(spread ** (exponent / 2))).exp() * sharpening

    return lambda pictures: filtered(pictures, response)


def gaussian(pictures: Tensor, across: float, down: float) -> Tensor:
    return filtered(pictures, lambda x, y: (-2 * math.pi**2 * ((across * x) ** 2 + (down * y) ** 2)).exp())


def filtered(pictures: Tensor, response: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """`response` gives the gain at frequencies across and down, in cycles a pixel."""
    padded = functional.pad(pictures, (_MARGIN,) * 4, "reflect")
    height, width = padded.shape[-2:]
    gains = response(torch.fft.rfftfreq(width), torch.fft.fftfreq(height)[:, None])
    result: Tensor = torch.fft.irfft2(torch.fft.rfft2(padded) * gains, (height, width))
    return result[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


def blur_widths(optics: Optics, side: int) -> tuple[float, float]:
    """Across and down, the Gaussians that halve the contrast of stripes at the same fineness as `optics`."""
    cycles = torch.linspace(0.04, 0.45, 32)
    stripes = (math.tau * cycles[:, None, None] * torch.arange(side)).cos().expand(-1, side, -1)
    widths = []
    for chart in (stripes, stripes.mT):
        gains = (optics(chart.contiguous()) * chart).sum((1, 2)) / chart.square().sum((1, 2))
        finest = max(0, int((gains > 0.5).sum()) - 1)
        widths.append(math.sqrt(max(0, -math.log(gains[finest]) / 2)) / (math.pi * float(cycles[finest])))
    return widths[0], widths[1]


def _enlarged_once(rng: Random, across: float, down: float) -> Optics:
    filters: list[Filter] = ["linear", "bicubic", "bicubic", "lanczos"]
    shrinking, enlarging = rng.choices(filters, k=2)

    def optics(pictures: Tensor) -> Tensor:
        size = Size(pictures.shape[-1], pictures.shape[-2])
        small = Size(round(size.width / across), round(size.height / down))
        return resize(resize(pictures, small, shrinking), size, enlarging)

    return optics
