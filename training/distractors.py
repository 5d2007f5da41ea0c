"""Things in a scene that look like damage and must survive: rain, sparkle, and small or fast objects.

Frames are T x 3 x side x side RGB, and are changed in place.
"""

import cmath
import math
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from training.chance import log_uniform
from training.optics import discrete_gaussian
from training.scenes import pixel_grid


def add_distractors(rng: Random, frames: Tensor, scale: int = 1) -> None:
    """They are `scale` times as large and as fast as usual, for frames that will be shrunk by that much."""
    for _ in range(rng.choice([0, 0, 1, 3])):
        _add_moving_object(rng, frames, scale)
    if rng.random() < 0.12:
        _add_fast_scenery(rng, frames)
    if rng.random() < 0.24:
        rng.choice([_add_rain, _add_sparkle, _add_stars, _add_stars])(rng, frames)
    frames.clamp_(0, 1)


def _add_moving_object(rng: Random, frames: Tensor, scale: int) -> None:
    """A ball, a bird, a hand or a stick: too small or too quick for optical flow, but in every frame."""
    count, side = len(frames), frames.shape[3]
    time = (torch.arange(count) - count // 2).view(-1, 1, 1)
    speed, heading = scale * log_uniform(rng, 0.7, 16), cmath.rect(1, rng.uniform(0, math.tau))
    middle = complex(rng.uniform(-0.5, 0.5), rng.uniform(-0.5, 0.5)) * side
    path = middle + speed * (time * heading + torch.randn(count, 1, 1) * 0.2)
    rotation = (1j * (rng.choice([0, rng.uniform(0, math.pi)]) + time * rng.gauss(0, 0.1))).exp()
    local = (pixel_grid(side) - path) * rotation
    width = scale * log_uniform(rng, 1, 9)
    length = width * rng.choice([1, 1.5, 2, 8])
    opacity = (1 - torch.hypot(local.real / length, local.imag / width)) * width * rng.uniform(0.4, 1.2) + 0.5
    stripes = 1 + rng.uniform(0, 0.4) * (local.real * rng.uniform(0.2, 1.2)).sin()
    color = (torch.rand(3, 1, 1) * rng.random() + rng.random()) * rng.uniform(0.1, 1)
    frames.lerp_(color * stripes[:, None], opacity.clamp(0, 1)[:, None])


def _add_fast_scenery(rng: Random, frames: Tensor) -> None:
    """Part of the view rushes past, as from a car's window, too fast and too blurred to be followed."""
    speed, edge = rng.choice([-1, 1]) * rng.randint(14, 50), rng.randint(24, frames.shape[3])
    loop = torch.cat([frames[0], frames[0].flip(2)], 2)
    loop = discrete_gaussian(loop, abs(speed) * rng.uniform(0.02, 0.15), 0)
    for number, frame in enumerate(frames):
        frame[..., :edge] = loop.roll(number * speed, 2)[..., :edge]


def _add_rain(rng: Random, frames: Tensor) -> None:
    """Rain or snow: many pale streaks of one slant, new in every frame."""
    drops = _random_points(frames, log_uniform(rng, 0.0015, 0.008))
    slant, length, width = rng.gauss(0, 0.25), rng.randint(2, 20), rng.uniform(0.5, 1)
    streaks = torch.stack([drops.roll((step, round(step * slant)), (2, 3)) for step in range(length)]).sum(0)
    opacity = discrete_gaussian(streaks, width, width) * rng.uniform(0.4, 1.6)
    frames.lerp_(torch.tensor(0.95), opacity.clamp(0, 1))


def _add_sparkle(rng: Random, frames: Tensor) -> None:
    """Sun on water: a patch in which highlights come and go."""
    patch = functional.interpolate(torch.randn(1, 1, 3, 3), frames.shape[3], mode="bicubic").clamp(0, 1)
    glints = _random_points(frames, patch * log_uniform(rng, 0.006, 0.04))
    opacity = discrete_gaussian(glints, rng.uniform(0.6, 2), rng.uniform(0.5, 1)) * rng.uniform(4, 12)
    frames.lerp_(torch.tensor(1.0), opacity.clamp(0, 1))


def _add_stars(rng: Random, frames: Tensor) -> None:
    """Faint points on a dark sky, which look like noise but keep their places."""
    points = _random_points(frames[:1], log_uniform(rng, 0.0005, 0.004)) * log_uniform(rng, 0.3, 5)
    width = log_uniform(rng, 0.4, 1.5)
    frames.mul_(rng.uniform(0.03, 0.25)).add_(discrete_gaussian(points, width, width))


def _random_points(frames: Tensor, density: float | Tensor) -> Tensor:
    """T x 1 x side x side: 0, but for scattered pixels of up to 1."""
    return (torch.rand_like(frames[:, :1]) < density) * torch.rand_like(frames[:, :1])
