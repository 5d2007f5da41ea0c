"""The training loop, for any recipe."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils import parametrize

from training.chance import seeded
from training.pool import Pool, Scenes, stacked
from training.recipes import Recipe
from training.soap import Soap

_STEPS_BETWEEN_SAVES = 2000
_WARM_UP_STEPS = 200
_DECAYING_SHARE = 0.8
_WEIGHT_DECAY = 0.01
_LARGEST_GRADIENT = 2.0


@dataclass
class Run:
    """A step's random numbers depend only on the seed and the step, so resuming is exact."""

    recipe: Recipe
    network: nn.Module
    device: torch.device
    seed: int = 0
    bfloat16: bool = False
    compiles: bool = False
    step: int = 0

    def __post_init__(self) -> None:
        self._optimiser = Soap(self.network.to(self.device).parameters(), _WEIGHT_DECAY)
        self._learner = cast(nn.Module, torch.compile(self.network, dynamic=False, disable=not self.compiles))

    def train(self, scenes: Scenes, checkpoint: Path) -> Iterator[int]:
        """Goes on from any state saved beside `checkpoint`. Yields the step each time it has saved both."""
        state = checkpoint.with_suffix(".pt")
        if state.exists():
            self._resume(state)
        pool = Pool(scenes, self.step)
        while self.step < self.recipe.steps:
            self.learn(pool)
            if self.step % _STEPS_BETWEEN_SAVES == 0 or self.step == self.recipe.steps:
                self._save(checkpoint, state)
                yield self.step

    def learn(self, pool: Pool) -> None:
        """Takes one step."""
        recipe = self.recipe
        lesson = recipe.lessons[self.step % len(recipe.lessons)]
        scenes, rng = pool.at(self.step, lesson.scale), seeded(f"{self.seed} step {self.step}")
        variant = rng.choice(scenes).variant
        alike = rng.choices([scene for scene in scenes if scene.variant == variant], k=lesson.patches)
        patches = [scene.patch(rng, lesson.side, lesson.frames) for scene in alike]
        batch = stacked(patches, self.device)
        with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
            loss = lesson.loss(self._learner, batch)
        self._optimiser.zero_grad()
        weights = self.network.named_parameters()
        loss.backward(inputs=[each for name, each in weights if lesson.teaches in name])
        nn.utils.clip_grad_norm_(self.network.parameters(), _LARGEST_GRADIENT)
        warm_up, decay = (self.step + 1) / _WARM_UP_STEPS, (1 - self.step / recipe.steps) / _DECAYING_SHARE
        self._optimiser.descend(recipe.learning_rate * min(warm_up, 1, decay))
        self.step += 1

    def _save(self, checkpoint: Path, state: Path) -> None:
        """The state is written last, so that a run which is stopped in between writes both again."""
        partial = checkpoint.with_suffix(".partial")
        save_file({name: each.half() for name, each in plain_weights(self.network).items()}, partial)
        partial.replace(checkpoint)
        torch.save((self.step, self.network.state_dict(), self._optimiser.state_dict()), partial)
        partial.replace(state)

    def _resume(self, state: Path) -> None:
        self.step, network, optimiser = torch.load(state, "cpu", weights_only=True)
        self.network.load_state_dict(network)
        self._optimiser.load_state_dict(optimiser)


@torch.no_grad()
def plain_weights(network: nn.Module) -> dict[str, Tensor]:
    """As a job loads them: any parametrization that served in training is folded into its layer."""
    weights = {name: each for name, each in network.named_parameters() if ".parametrizations." not in name}
    for name, layer in network.named_modules():
        if parametrize.is_parametrized(layer):
            weights[f"{name}.weight"] = layer.weight
    return {name: tensor.detach().cpu().contiguous() for name, tensor in weights.items()}
