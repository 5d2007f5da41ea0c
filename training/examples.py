"""Training examples from a pool of scenes: the network's input features, and the ideal correction."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from training import pool
from upreel.engines.lite.features import TO_YCBCR, Features, Past, fold, observe, recolor, remember
from upreel.engines.lite.network import Correction
from upreel.frames import Size
from upreel.imaging.resample import resize

_CELLS = pool.SIDE // 2


class Batch(NamedTuple):
    features: Features
    perfect: Correction
    plain_error: Tensor
    """The plain enlargement's mean squared error in luma, over the whole frame that each example is from."""


@dataclass(frozen=True)
class Examples:
    """Alignment has no learned weights, so it is computed once and stored in half precision."""

    parts: list[Tensor]
    plain_error: Tensor
    labels: list[tuple[str, str]]
    """Each example's content and damage."""

    @classmethod
    def load(cls, folder: Path, depth: int) -> "Examples":
        files = sorted(folder.glob("*.safetensors"))
        parts: list[Tensor] = []
        errors: list[Tensor] = []
        labels: list[tuple[str, str]] = []
        for file in files:
            scene = pool.read(file)
            features, perfect, plain_error = _examples(scene, depth)
            made = [*features, *perfect]
            parts = parts or [
                torch.empty(len(files) * len(part), *part.shape[1:], dtype=torch.half) for part in made
            ]
            for store, part in zip(parts, made, strict=True):
                store[len(labels) : len(labels) + len(part)] = part
            errors.append(plain_error)
            labels += [(scene.content, scene.damage)] * len(plain_error)
        return cls(parts, torch.cat(errors), labels)

    def __len__(self) -> int:
        return len(self.labels)

    def draw(self, generator: torch.Generator, count: int, side: int, device: torch.device) -> Batch:
        """Random patches of `side` x `side` cells."""
        numbers = torch.randint(len(self), (count,), generator=generator)
        corners = torch.randint(_CELLS - side + 1, (count, 2), generator=generator)
        return self._batch(numbers.tolist(), corners.tolist(), side, device)

    def whole(self, number: int, device: torch.device) -> Batch:
        return self._batch([number], [[0, 0]], _CELLS, device)

    def _batch(self, numbers: list[int], corners: list[list[int]], side: int, device: torch.device) -> Batch:
        def patches(part: Tensor) -> Tensor:
            cut = [
                part[number, :, top : top + side, left : left + side]
                for number, (top, left) in zip(numbers, corners, strict=True)
            ]
            return torch.stack(cut).to(device).float()

        *features, detail, chroma = map(patches, self.parts)
        return Batch(Features(*features), Correction(detail, chroma), self.plain_error[numbers].to(device))


def _examples(scene: pool.Scene, depth: int) -> Batch:
    past: Past = ()
    observed = []
    for number, frame in enumerate(scene.damaged[: scene.numbers[-1] + 1].split(1)):
        past = remember(frame, past, depth)
        if number in scene.numbers:
            observed.append(observe(frame, past))
    damaged, truth = (recolor(frames, TO_YCBCR) for frames in (scene.damaged[scene.numbers], scene.truth))
    scale = truth.shape[3] // pool.SIDE
    luma = truth[:, :1] - resize(damaged[:, :1], Size(pool.SIDE, pool.SIDE).times(scale))
    chroma = resize(truth[:, 1:], Size(pool.SIDE, pool.SIDE)) - damaged[:, 1:]
    features = Features(*map(torch.cat, zip(*observed, strict=True)))
    return Batch(features, Correction(fold(luma, 2 * scale), fold(chroma)), luma.square().mean((1, 2, 3)))
