"""Seeded random scenes, spread over fields in each of the ways that video has been made."""

from typing import NamedTuple

import numpy as np

# How many fields each picture is shown for, in a cycle.
CADENCES = {
    "progressive": (2,),
    "interlaced": (1,),
    "telecined": (2, 3),
    "shifted": (2,),
    "euro": (2,) * 11 + (3,),
}
MOTIONS = ("pan", "tilt", "small mover", "large mover")
SIZES = ((64, 48), (128, 96), (176, 144), (352, 240), (720, 480))


class Scene(NamedTuple):
    frames: list[np.ndarray]
    moments: list[int]
    """Which picture each field shows, in order of time."""
    bottom_first: bool


def texture(random, width, height):
    """Soft blotches, with some hard-edged boxes and thin lines over them."""
    down, across = np.meshgrid(np.fft.fftfreq(height), np.fft.rfftfreq(width), indexing="ij")
    spectrum = np.fft.rfft2(random.normal(size=(height, width)))
    soft = np.fft.irfft2(
        spectrum / (0.01 + np.hypot(down, across)) ** random.uniform(1.3, 2.5), (height, width)
    )
    picture = 128 + random.uniform(20, 40) * (soft - soft.mean()) / soft.std()
    for _ in range(random.integers(0, 30)):
        top, left = random.integers(0, height), random.integers(0, width)
        tall = random.choice([2, height // 20 + 2, height // 6])
        picture[top : top + tall, left : left + random.integers(2, width // 5)] = random.uniform(30, 220)
    return picture.astype(np.float32)


def shifted(picture, across, down):
    for axis, distance in ((1, across), (0, down)):
        whole, part = int(np.floor(distance)), np.float32(distance % 1)
        picture = np.roll(picture, whole, axis)
        picture = picture + part * (np.roll(picture, 1, axis) - picture)
    return picture


def filmed(random, motion, width, height):
    """A function from time, in fields, to the picture."""
    ground = texture(random, width, height)
    speed = random.uniform(0.6, 2.5) * max(1, width / 240) * random.choice([-1, 1])
    if motion in ("pan", "tilt"):
        across, down = (
            (speed, speed * random.uniform(-0.3, 0.3)) if motion == "pan" else (speed / 2, speed * 1.3)
        )
        return lambda time: shifted(ground, across * time, down * time)
    side = max(12, height // (12 if motion == "small mover" else 3))
    cover, level = np.zeros_like(ground), random.choice([16, 235])
    cover[height // 3 :][:side, :side] = 1
    slope = random.uniform(-0.2, 0.2)
    return lambda time: ground + (level - ground) * shifted(cover, speed * time, speed * slope * time)


def scene(seed, cadence, motion, size, noise, frames=40):
    random = np.random.default_rng(seed)
    picture_at, bottom_first = filmed(random, motion, *size), bool(random.integers(2))
    cycle = CADENCES[cadence]
    moments = [number for number in range(4 * frames) for _ in range(cycle[number % len(cycle)])]
    moments = moments[2 * random.integers(5) + (cadence == "shifted") :][: 2 * frames]
    pictures = {moment: picture_at(moment * np.mean(cycle)) for moment in set(moments)}
    woven = []
    for first, second in zip(moments[::2], moments[1::2], strict=True):
        top, bottom = (second, first) if bottom_first else (first, second)
        frame = pictures[top].copy()
        frame[1::2] = pictures[bottom][1::2]
        frame += noise * random.standard_normal(frame.shape, np.float32)
        woven.append(frame.round().clip(0, 255).astype(np.uint8))
    return Scene(woven, moments, bottom_first)


def dithered(picture, side):
    """Black and white, by Bayer's ordered pattern."""
    order = np.zeros((1, 1))
    while len(order) < side:
        order = np.block([[4 * order, 4 * order + 2], [4 * order + 3, 4 * order + 1]])
    down, across = np.indices(picture.shape)
    return (255 * (picture * side * side / 256 > order[down % side, across % side])).astype(np.uint8)
