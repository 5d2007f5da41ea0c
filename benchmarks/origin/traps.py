"""Things and lights in a scene that look like dust or flicker. Each changes T x H x W x 3 RGB in place."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from upreel.plan.series import Floats

_WHITE, _REACH = (245, 245, 245), 24


def _draw(
    frame: Floats, place: Floats, color: object, radius: float, trail: complex = 0, glow: float = 0
) -> None:
    """A disc, drawn out along its `trail`. Places are x and y, and wrap round the picture."""
    x, y = np.mod(place, frame.shape[1::-1])
    window = np.s_[max(0, int(y) - _REACH) : int(y) + _REACH, max(0, int(x) - _REACH) : int(x) + _REACH]
    rows, columns = np.indices(frame[window].shape[:2])
    points = complex(window[1].start - x, window[0].start - y) + columns + 1j * rows
    distance = abs(points - trail * (points / (trail or 1)).real.clip(-0.5, 0.5))
    cover = np.maximum(radius + 0.5 - distance, glow / (1 + (distance / radius) ** 2) ** 1.2).clip(0, 1)
    frame[window] += cover[..., None] * (np.array(color) - frame[window])


def _places(rng: Generator, *shape: int) -> Floats:
    return rng.uniform(0, 10_000, (*shape, 2)).astype(np.float32)


def _flight(rng: Generator, frames: Floats, count: int, velocity: Floats) -> Floats:
    """T x count x 2."""
    return _places(rng, count) + np.arange(len(frames))[:, None, None] * velocity


def rain(rng: Generator, frames: Floats) -> None:
    trail, radius = complex(rng.normal(0, 0.2), 1) * rng.uniform(5, 30), rng.uniform(0.1, 0.7)
    for frame, drops in zip(frames, _places(rng, len(frames), rng.integers(4, 40)), strict=True):
        for drop in drops:
            _draw(frame, drop, _WHITE, radius, trail)


def snow(rng: Generator, frames: Floats) -> None:
    count = int(rng.integers(4, 40))
    velocity = rng.normal((0, 1), 0.25, (count, 2)) * rng.uniform(4, 30)
    for frame, flakes in zip(frames, _flight(rng, frames, count, velocity), strict=True):
        for number, flake in enumerate(flakes):
            _draw(frame, flake, _WHITE, 1 + number % 3 / 2, complex(*velocity[number]) / 6)


def birds(rng: Generator, frames: Floats) -> None:
    count = int(rng.integers(2, 12))
    for frame, flock in zip(frames, _flight(rng, frames, count, rng.normal(0, 20, (count, 2))), strict=True):
        for bird in flock:
            _draw(frame, bird + rng.normal(0, 0.7, 2), (25, 25, 25), 1.5, complex(5, rng.normal(0, 2)))


def sparks(rng: Generator, frames: Floats) -> None:
    frames *= 0.4
    for frame, each in zip(frames, _places(rng, len(frames), rng.integers(3, 20)), strict=True):
        for spark in each:
            color = 255, rng.uniform(130, 220), rng.uniform(30, 130)
            _draw(frame, spark, color, rng.uniform(0.4, 1.5), complex(*rng.normal((0, -5), 4)))


def flashes(rng: Generator, frames: Floats) -> None:
    frames *= 0.4
    for frame, each in zip(frames, _places(rng, len(frames), rng.integers(1, 8)), strict=True):
        for flash in each:
            _draw(frame, flash, _WHITE, rng.uniform(1.5, 3), glow=rng.uniform(0.8, 1.6))


def glints(rng: Generator, frames: Floats) -> None:
    """Sun on a patch of water."""
    size, count = np.array(frames.shape[2:0:-1]), rng.integers(3, 30)
    middle = rng.uniform(0.3, 0.7, 2) * size
    for frame in frames:
        for glint in rng.normal(middle, size * (0.12, 0.06), (count, 2)):
            _draw(frame, glint, _WHITE, rng.uniform(0.6, 1.8), rng.uniform(0, 3))


def posts(rng: Generator, frames: Floats) -> None:
    speed, spacing, width = rng.uniform(15, 60), rng.uniform(130, 400), rng.uniform(1, 3)
    for number, frame in enumerate(frames):
        cover = (width - abs((np.arange(frame.shape[1]) + speed * number) % spacing - 40)).clip(0, 1)
        frame += cover[:, None] * (30 - frame)


def _lit(rng: Generator, frames: Floats, levels: Floats, color: object, reach: float) -> None:
    """A lamp of these levels, at a random place, beside a dim and steady light."""
    height, width = frames.shape[1:3]
    rows, columns = np.indices((height, width))
    distance = np.hypot(columns / width - rng.random(), (rows - rng.random() * height) / width)
    glow = (np.exp(-((distance / reach) ** 2))[..., None] * color).astype(np.float32)
    for frame, level in zip(frames, levels, strict=True):
        frame *= 0.35 + glow * level


def _wavering(rng: Generator, count: int) -> Floats:
    return np.convolve(rng.normal(size=count + 2), (0.3, 0.4, 0.3), "valid").astype(np.float32)


def firelight(rng: Generator, frames: Floats) -> None:
    levels = 0.7 + rng.uniform(0.1, 0.3) * _wavering(rng, len(frames))
    _lit(rng, frames, levels, (1, 0.6, 0.2), rng.uniform(0.4, 1.5))


def television(rng: Generator, frames: Floats) -> None:
    levels = rng.uniform(0.2, 0.7, len(frames)).repeat(rng.integers(1, 4))[: len(frames)]
    _lit(rng, frames, levels, (0.6, 0.8, 1), rng.uniform(0.4, 1))


def welding(rng: Generator, frames: Floats) -> None:
    _lit(rng, frames, rng.uniform(0.3, 0.8, len(frames)), (1, 1, 1), rng.uniform(0.25, 0.6))


def lightning(rng: Generator, frames: Floats) -> None:
    _lit(rng, frames, (rng.random(len(frames)) < 0.25) * rng.uniform(0.2, 0.9, len(frames)), (1, 1, 1), 3)


def strobe(rng: Generator, frames: Floats) -> None:
    _lit(
        rng, frames, (np.arange(len(frames)) % rng.integers(2, 5) == 0) * rng.uniform(0.1, 0.6), (1, 1, 1), 3
    )


def party(rng: Generator, frames: Floats) -> None:
    turns = np.arange(len(frames))[:, None] * rng.uniform(0.4, 1.5, 3) + rng.uniform(0, 6, 3)
    frames *= (0.7 + 0.3 * np.sin(turns))[:, None, None]


def haze(rng: Generator, frames: Floats) -> None:
    frames += rng.uniform(0.2, 0.4) * (190 - frames)


TRAPS: list[Callable[[Generator, Floats], None]] = [
    *(rain, snow, birds, sparks, flashes, glints, posts),
    *(firelight, television, welding, lightning, strobe, party, haze),
]
