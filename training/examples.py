"""Turns a pool into what the network learns from: evidence, and the correction that would be perfect."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from einops import einsum
from torch import Tensor

from training import pool
from upreel.engines.lite.evidence import TO_YCBCR, Evidence, fold, observe
from upreel.engines.lite.network import Correction
from upreel.engines.resample import resize
from upreel.frames import Size


class Batch(NamedTuple):
    evidence: Evidence
    perfect: Correction
    plain_error: Tensor
    """The plain enlargement's mean squared error in luma, over the whole frame that each example is from."""


@dataclass(frozen=True)
class Examples:
    """Alignment learns nothing, so it is done once and kept in half precision."""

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
            evidence, perfect, plain_error = _examples(scene, depth)
            made = [*evidence, *perfect]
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
        """Random square patches."""
        numbers = torch.randint(len(self), (count,), generator=generator)
        corners = 2 * torch.randint((pool.SIDE - side) // 2 + 1, (count, 2), generator=generator)
        return self._batch(numbers.tolist(), corners.tolist(), side, device)

    def whole(self, number: int, device: torch.device) -> Batch:
        return self._batch([number], [[0, 0]], pool.SIDE, device)

    def _batch(self, numbers: list[int], corners: list[list[int]], side: int, device: torch.device) -> Batch:
        def patches(part: Tensor) -> Tensor:
            cell = pool.SIDE // part.shape[2]
            cut = [
                part[number, :, top // cell : (top + side) // cell, left // cell : (left + side) // cell]
                for number, (top, left) in zip(numbers, corners, strict=True)
            ]
            return torch.stack(cut).to(device).float()

        *evidence, detail, chroma = map(patches, self.parts)
        return Batch(Evidence(*evidence), Correction(detail, chroma), self.plain_error[numbers].to(device))


def _examples(scene: pool.Scene, depth: int) -> Batch:
    evidence, _ = observe(scene.damaged[: scene.numbers[-1] + 1], None, depth)
    damaged, truth = (
        einsum(TO_YCBCR, frames, "plane rgb, t rgb h w -> t plane h w")
        for frames in (scene.damaged[scene.numbers], scene.truth)
    )
    scale = truth.shape[3] // pool.SIDE
    luma = truth[:, :1] - resize(damaged[:, :1], Size(pool.SIDE, pool.SIDE).times(scale))
    chroma = resize(truth[:, 1:], Size(pool.SIDE, pool.SIDE)) - damaged[:, 1:]
    evidence = Evidence(*(part[scene.numbers] for part in evidence))
    return Batch(evidence, Correction(fold(luma, scale), chroma), luma.square().mean((1, 2, 3)))
