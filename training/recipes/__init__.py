"""A recipe is all that the training loop needs to know of one network."""

from collections.abc import Callable, Mapping
from random import Random
from typing import NamedTuple

from torch import Tensor, nn

from training.material import Material

Batch = dict[str, Tensor]
"""Examples, along the first axis of each named part. Parts with four axes are pictures, N x C x H x W."""
Weights = Mapping[str, Tensor]


class Scene(NamedTuple):
    labels: tuple[str, ...]
    """Its content, and the links of its history. The report has a row for each."""
    examples: Batch
    variant: tuple[bool, ...] = ()
    """Which of the network's weights it teaches. A step learns from scenes of one variant."""

    def patch(self, rng: Random, side: int, frames: int) -> Batch:
        """The same random square of each picture, in a random run of its examples."""
        if not side:
            return self.examples
        count, _, _, smallest = min(
            (part.shape for part in self.examples.values() if part.ndim == 4), key=lambda shape: shape[3]
        )
        first, top, left = (
            rng.randint(0, count - frames),
            *(rng.randint(0, smallest - side) for _ in range(2)),
        )

        def square(part: Tensor) -> Tensor:
            times = part.shape[3] // smallest
            return part.narrow(2, top * times, side * times).narrow(3, left * times, side * times)

        run = {name: part[first : first + frames] for name, part in self.examples.items()}
        return {name: square(part) if part.ndim == 4 else part for name, part in run.items()}


class Errors(NamedTuple):
    """Each example's mean squared error in 8-bit levels, without the network and with it."""

    before: Tensor
    after: Tensor


class Lesson(NamedTuple):
    """One kind of step."""

    scale: int
    """Each has scenes of its own."""
    loss: Callable[[nn.Module, Batch], Tensor]
    patches: int
    side: int = 0
    """In samples of an example's smallest picture. 0 takes examples whole."""
    frames: int = 1
    """So many of a scene's examples in a row give each patch."""
    teaches: str = ""
    """Only the weights whose names hold this learn from it."""


class Recipe(NamedTuple):
    lessons: tuple[Lesson, ...]
    """Steps take these in turn."""
    scene: Callable[[Random, Material, int], Scene]
    """Makes one for a scale."""
    start: Callable[[Weights | None], nn.Module]
    """The network to train, from a checkpoint or from nothing."""
    load: Callable[[Weights], nn.Module]
    """A checkpoint's network, as a job would run it."""
    errors: Callable[[nn.Module, Batch], dict[str, Errors]]
    """The report has a column for each."""
    # The command's defaults:
    scenes: int
    """How many are held in memory."""
    steps_per_scene: int
    """After so many steps, a new scene replaces the oldest."""
    steps: int
    learning_rate: float


def mean_square(pictures: Tensor) -> Tensor:
    return pictures.square().mean((1, 2, 3))
