"""The pool: damaged scenes with their truth, made once and kept on disk, a file to a scene."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from training.damage import Damaged, damage
from training.material import Material
from training.scenes import film
from upreel.analysis.condition import noise_level
from upreel.engines.builtin.enlargement import ideal_correction
from upreel.imaging.convert import to_clip

SIDE = 96
"""The side of a damaged frame, in pixels."""

_TRUE_FRAMES = 4
"""Neighbouring frames teach much the same, so only a few keep their truth."""


@dataclass(frozen=True)
class Scene:
    content: str
    damage: str
    luma: Tensor
    chroma: Tensor
    hints: Tensor
    numbers: Tensor
    corrections: dict[int, Tensor]
    """By scale, what the network should give for the frames that `numbers` lists."""


def fill(folder: Path, material: Material, scale: int, scenes: int, seed: int) -> None:
    """Make the scenes that `folder` lacks. Each depends on the material, its name and the seed alone."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(scenes):
        file = folder / f"{number:06}.safetensors"
        if not file.exists():
            _make(file, material, scale, Random(f"{seed} {folder.name} {number}"))


def read(file: Path) -> Scene:
    with safe_open(file, "pt") as stored:
        facts, tensors = stored.metadata(), {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    luma, chroma, hints, numbers = map(tensors.pop, ("luma", "chroma", "hints", "numbers"))
    corrections = {int(scale): correction for scale, correction in tensors.items()}
    return Scene(facts["content"], facts["damage"], luma.float(), chroma.float(), hints, numbers, corrections)


def _make(file: Path, material: Material, scale: int, rng: Random) -> None:
    torch.manual_seed(rng.getrandbits(32))
    content, pictures = film(rng, material, SIDE * scale, scale)
    damaged = damage(rng, pictures, scale)
    clip = to_clip(damaged.frames, 0, damaged.truths[1].format, torch.device("cpu"))
    # The first frames of a shot, which have little past, are rare in real footage.
    numbers = sorted(rng.sample(range(0 if rng.random() < 0.4 else 4, len(pictures)), _TRUE_FRAMES))
    tensors = {
        "luma": clip.planes[0][:, None].byte(),
        "chroma": torch.stack(clip.planes[1:], 1).byte(),
        "hints": torch.tensor([_noise_hint(damaged), *damaged.blur]),
        "numbers": torch.tensor(numbers),
    }
    for times, truth in damaged.truths.items():
        tensors[str(times)] = ideal_correction(clip, truth)[numbers].half().contiguous()
    partial = file.with_suffix(".partial")
    save_file(tensors, partial, {"content": content, "damage": damaged.kind})
    partial.replace(file)


def _noise_hint(damaged: Damaged) -> float:
    """What planning would measure, so that the network learns how far to trust that."""
    lumas = [frame[0].astype(np.float32) for frame in damaged.frames]
    measured = [
        noise_level(present, previous) for present, previous in zip(lumas[3::4], lumas[2::4], strict=False)
    ]
    return 0.0 if damaged.keeps_grain else float(np.median(measured))
