"""Training examples from a pool of scenes: the network's input features, and the ideal corrections."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from training import pool
from upreel.engines.builtin.features import observe

_CELLS = pool.SIDE // 2


class Batch(NamedTuple):
    features: Tensor
    hints: Tensor
    ideal: dict[int, Tensor]
    """By scale."""
    plain_error: Tensor
    """The plain enlargement's mean squared error in luma, over the whole frame that each example is from."""


@dataclass(frozen=True)
class Examples:
    """Alignment has no learned weights, so it is computed once and stored in half precision."""

    features: list[Tensor]
    ideal: dict[int, list[Tensor]]
    hints: Tensor
    plain_error: Tensor
    labels: list[tuple[str, str]]
    """Each example's content and damage."""

    @classmethod
    def load(cls, folder: Path) -> "Examples":
        features: list[Tensor] = []
        ideal: dict[int, list[Tensor]] = {}
        hints, labels = [], []
        for scene in map(pool.read, sorted(folder.glob("*.safetensors"))):
            seen = slice(0, scene.numbers[-1] + 1)
            features += observe(scene.luma[seen], scene.chroma[seen], None)[0][scene.numbers].half()
            for scale, corrections in scene.corrections.items():
                ideal.setdefault(scale, []).extend(corrections.clone())
            hints += [scene.hints] * len(scene.numbers)
            labels += [(scene.content, scene.damage)] * len(scene.numbers)
        errors = [luma_and_chroma(each[None].float())[0].square().mean() for each in ideal[max(ideal)]]
        return cls(features, ideal, torch.stack(hints), torch.stack(errors), labels)

    def __len__(self) -> int:
        return len(self.labels)

    def draw(self, generator: torch.Generator, count: int, side: int, device: torch.device) -> Batch:
        """Random patches of `side` x `side` cells, with hints as wrong as planning's may be."""
        numbers = torch.randint(len(self), (count,), generator=generator)
        corners = torch.randint(_CELLS - side + 1, (count, 2), generator=generator)
        batch = self._batch(numbers.tolist(), corners.tolist(), side, device)
        errors = torch.randn(count, 4, generator=generator).to(device)
        noise, variances = batch.hints[:, :1], batch.hints[:, 1:].square()
        variances = variances + (0.16 + 0.16 * variances) * (errors[:, 1:2] + errors[:, 2:] / 2)
        return batch._replace(
            hints=torch.cat([noise * (errors[:, :1] / 8).exp(), variances.clamp(min=0).sqrt()], 1)
        )

    def whole(self, numbers: list[int], device: torch.device) -> Batch:
        return self._batch(numbers, [[0, 0]] * len(numbers), _CELLS, device)

    def _batch(self, numbers: list[int], corners: list[list[int]], side: int, device: torch.device) -> Batch:
        def patches(part: list[Tensor]) -> Tensor:
            cut = [
                part[number][:, top : top + side, left : left + side]
                for number, (top, left) in zip(numbers, corners, strict=True)
            ]
            return torch.stack(cut).to(device).float()

        ideal = {scale: patches(part) for scale, part in self.ideal.items()}
        return Batch(
            patches(self.features),
            self.hints[numbers].to(device),
            ideal,
            self.plain_error[numbers].to(device),
        )


def luma_and_chroma(correction: Tensor) -> tuple[Tensor, ...]:
    return correction.tensor_split([correction.shape[1] * 2 // 3], 1)
