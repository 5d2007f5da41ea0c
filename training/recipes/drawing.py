"""The recipe of the network that tells drawn pictures from live action, in planning."""

from itertools import pairwise
from random import Random

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.chance import log_uniform, weighted_choice
from training.damage import Footage, simulate
from training.damage.histories import ORIGINS
from training.material import Material
from training.optics import gaussian
from training.recipes import Batch, Errors, Lesson, Recipe, Scene, Weights
from training.scenes import Studio
from upreel.analysis.origin.drawing import WIDTHS, gradients
from upreel.frames import Size
from upreel.imaging.convert import rgb_clip
from upreel.imaging.resample import resize

_SIDE, _FRAMES, _PATCH = 224, 4, 95
_SHARES = {"photo": 11, "footage": 3, "drawing": 5}
_DOUBT = 0.04
"""Labels are softened by this much, since a patch of sky or of a painting could be either."""


class DrawingNetwork(nn.Module):
    def __init__(self, weights: Weights | None) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(*widths, 3, 2) for widths in pairwise(WIDTHS))
        self.head = nn.Linear(WIDTHS[-1], 1)
        if weights is not None:
            self.load_state_dict(weights)

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = layer(features).relu()
        odds: Tensor = self.head(features.mean((2, 3)))
        return odds


def _make_scene(rng: Random, material: Material, scale: int) -> Scene:
    content, frames = Studio(rng, material, _SIDE * scale, scale, _FRAMES).shoot(_SHARES)
    origin = weighted_choice(rng, ORIGINS)
    footage = simulate(rng, Footage(rgb_clip(frames, 0), scale), origin(rng))
    return scene_of(rng, (content, origin.__name__), footage)


def scene_of(rng: Random, labels: tuple[str, ...], footage: Footage) -> Scene:
    """Planning shrinks most pictures, and sees them at any softness, contrast and saturation."""
    side = round(_SIDE / log_uniform(rng, 1, 2.3))
    picture = torch.cat([resize(plane[2:3], Size(side, side), "bicubic") for plane in footage.clip.planes])
    softness = rng.choice([0, rng.uniform(0, 0.9)])
    picture = gaussian(picture, softness, softness) * log_uniform(rng, 0.4, 1.3)
    picture[1:] *= log_uniform(rng, 0.5, 1.6) * (rng.random() > 0.08)
    parts = {
        "gradients": torch.from_numpy(gradients(picture.numpy())),
        "drawn": torch.tensor([labels[0] == "drawing"]),
    }
    return Scene(labels, {name: part[None] for name, part in parts.items()})


def _loss(network: nn.Module, batch: Batch) -> Tensor:
    truth = batch["drawn"].clamp(_DOUBT, 1 - _DOUBT)
    return functional.binary_cross_entropy_with_logits(network(batch["gradients"]).float(), truth)


def _errors(network: nn.Module, batch: Batch) -> dict[str, Errors]:
    """Against taking every picture for live action."""
    truth = batch["drawn"][:, 0]
    return {"drawn": Errors(truth, (network(batch["gradients"])[:, 0].sigmoid() - truth).square())}


DRAWING = Recipe(
    lessons=(Lesson(2, _loss, patches=48, side=_PATCH),),
    scene=_make_scene,
    start=DrawingNetwork,
    load=DrawingNetwork,
    errors=_errors,
    scenes=16_000,
    steps_per_scene=1,
    steps=6000,
    learning_rate=2e-3,
)
