"""Stills with what fields alias worst and photographs have little of: dense detail, and regular stripes."""

import math
from dataclasses import replace
from random import Random

import torch
from torch import Tensor

from training.material import Material
from upreel.frames import Size
from upreel.imaging.resample import resize

_SIDE = 384
_PATCHES = 14


def with_fine_detail(material: Material, rng: Random) -> Material:
    """Adds each still at under half its size, and for every other one, a copy of that behind gratings."""
    dense = [_shrunk(still, rng.uniform(2, 3)) for still in material.stills]
    return replace(material, stills=[*material.stills, *dense, *(_striped(rng, each) for each in dense[::2])])


def _shrunk(still: Tensor, factor: float) -> Tensor:
    size = Size(*(max(1, round(still.shape[axis] / factor)) for axis in (3, 2)))
    return resize(still.float(), size, "lanczos").clamp(0, 255).byte()


def _striped(rng: Random, still: Tensor) -> Tensor:
    """Like blinds, bricks, windows and cloth."""
    picture = still[..., :_SIDE, :_SIDE].float()
    for _ in range(_PATCHES):
        top, left = (rng.randrange(length) for length in picture.shape[2:])
        patch = picture[..., top : top + rng.randint(30, 140), left : left + rng.randint(30, 140)]
        heading = rng.choice([rng.gauss(0, 0.1), rng.gauss(0, 0.3), rng.uniform(0, math.pi)])
        stripes = _grating(rng, patch, heading, 2.6 * 3 ** rng.random())
        if rng.random() < 0.6:
            stripes *= _grating(rng, patch, heading + rng.gauss(math.pi / 2, 0.1), rng.uniform(3, 16))
        patch.lerp_(torch.tensor(rng.choice([20.0, 230.0])), stripes * rng.uniform(0.2, 0.9))
    return picture.byte()


def _grating(rng: Random, like: Tensor, heading: float, period: float) -> Tensor:
    """From 0 to 1, in slight perspective."""
    down, across = torch.arange(like.shape[2])[:, None], torch.arange(like.shape[3])
    place = (down * math.cos(heading) + across * math.sin(heading)) * (1 + across * rng.gauss(0, 0.0007))
    return (
        (place * math.tau / period).sin() * rng.uniform(0.5, period / 5 + 0.1) + rng.uniform(0.4, 0.8)
    ).clamp(0, 1)
