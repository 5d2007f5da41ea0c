"""The scenes that a run learns from. New ones keep replacing old ones, so none is learned by heart.

A scene depends only on the material, the seed and its own number, so a resumed run makes the same ones again.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import torch
from torch.utils.data import DataLoader, Dataset

from training.chance import seeded
from training.material import Material
from training.recipes import Batch, Recipe, Scene


@dataclass
class Scenes(Dataset[Scene]):
    """An endless series, whose scales come in the proportions of the recipe's lessons."""

    recipe: Recipe
    material: Material
    name: str
    workers: int = 0
    """How many other processes make them."""

    def scale(self, number: int) -> int:
        return self.recipe.lessons[number % len(self.recipe.lessons)].scale

    def __getitem__(self, number: int) -> Scene:
        scene = self.recipe.scene(seeded(f"{self.name} {number}"), self.material, self.scale(number))
        return scene._replace(examples={name: part.half() for name, part in scene.examples.items()})

    def starting_at(self, first: int) -> Iterator[Scene]:
        for labels, made, variant in DataLoader(self, None, sampler=count(first), num_workers=self.workers):
            # A worker's tensors lie in shared memory, of which a process may hold only so many pieces.
            yield Scene(tuple(labels), {name: part.clone() for name, part in made.items()}, tuple(variant))


class Pool:
    """The scenes of one step, by scale."""

    def __init__(self, scenes: Scenes, step: int) -> None:
        self._scenes, self._held = scenes, defaultdict[int, deque[Scene]](deque)
        self._oldest = self._next = step // scenes.recipe.steps_per_scene
        self._coming = scenes.starting_at(self._next)

    def at(self, step: int, scale: int) -> Sequence[Scene]:
        recipe = self._scenes.recipe
        oldest = step // recipe.steps_per_scene
        while self._next < oldest + max(recipe.scenes, len(recipe.lessons)):
            self._held[self._scenes.scale(self._next)].append(next(self._coming))
            self._next += 1
        while self._oldest < oldest:
            self._held[self._scenes.scale(self._oldest)].popleft()
            self._oldest += 1
        return self._held[scale]


def stacked(batches: Sequence[Batch], device: torch.device) -> Batch:
    return {name: torch.cat([batch[name] for batch in batches]).to(device).float() for name in batches[0]}
