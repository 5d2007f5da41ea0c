"""The pool: damaged scenes with their truth, made once and kept on disk, a file to a scene."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from training.damage import damage
from training.material import SCENE_FRAMES, Material
from training.scenes import film
from upreel.frames import FrameFormat, Size
from upreel.imaging.convert import to_clip, to_rgb

SIDE = 96
"""The side of a damaged frame, in pixels."""

_TRUE_FRAMES = 4  # neighbouring frames teach much the same, so only a few keep their truth
_PLANES = ("luma", "cb", "cr")


@dataclass(frozen=True)
class Scene:
    """Frames are RGB in [0, 1]. `truth` holds only the frames that `numbers` lists."""

    content: str
    damage: str
    damaged: Tensor
    numbers: Tensor
    truth: Tensor


def fill(folder: Path, material: Material, scale: int, scenes: int, seed: int) -> None:
    """Make the scenes that `folder` lacks. Each depends on the material, its name and the seed alone."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(scenes):
        file = folder / f"{number:06}.safetensors"
        if not file.exists():
            _make(file, material, scale, Random(f"{seed} {scale} {folder.name} {number}"))


def _make(file: Path, material: Material, scale: int, rng: Random) -> None:
    torch.manual_seed(rng.getrandbits(32))
    content, truth = film(rng, material, SIDE * scale, scale)
    kind, frames, format = damage(rng, truth, scale)
    numbers = torch.tensor(sorted(rng.sample(range(SCENE_FRAMES), _TRUE_FRAMES)))
    stacks = (torch.from_numpy(np.stack(planes)) for planes in zip(*frames, strict=True))
    tensors = dict(zip(_PLANES, stacks, strict=True))
    tensors |= {"numbers": numbers, "truth": (truth[numbers] * 255).round().byte().contiguous()}
    partial = file.with_suffix(".partial")
    save_file(tensors, partial, {"content": content, "damage": kind, "matrix": format.matrix})
    partial.replace(file)


def read(file: Path) -> Scene:
    """Damaged frames go through upreel's own conversion, so that training sees what a job will."""
    with safe_open(file, "pt") as stored:
        facts = stored.metadata()
        frames = list(zip(*(stored.get_tensor(name).numpy() for name in _PLANES), strict=True))
        damaged = to_rgb(
            to_clip(frames, 0, FrameFormat(Size(SIDE, SIDE), facts["matrix"]), torch.device("cpu"))
        )
        numbers, truth = stored.get_tensor("numbers"), stored.get_tensor("truth") / 255
    return Scene(facts["content"], facts["damage"], damaged, numbers, truth)
