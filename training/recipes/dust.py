"""The recipe of the `dust` repair's network."""

from collections.abc import Iterator
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.chance import weighted_choice
from training.damage import Footage, Link, camera, capture, codec, film, keep_as_truth, simulate
from training.distractors import add_distractors
from training.material import Material
from training.optics import gaussian
from training.recipes import Batch, Errors, Lesson, Recipe, Scene, Weights, mean_square
from training.scenes import Studio
from upreel.imaging.clip import Clip
from upreel.imaging.convert import rgb_clip
from upreel.imaging.window import Window
from upreel.repairs.dust.network import RADIUS, DustFeatures, DustNetwork, observe
from upreel.repairs.dust.stage import Despot, aligned

_SIDE, _FRAMES = 128, 7
_INVISIBLE_ERROR = 0.15  # squared levels
_VISIBLE_DIRT = 3.0  # levels
_MASK_WEIGHT = 20.0


def history(rng: Random) -> Iterator[Link]:
    """Up to the scan. Flicker and grain are not dirt, so they are in the truth."""
    yield from (camera.ycbcr, capture.digitised, film.flicker, film.grain, keep_as_truth)
    if rng.random() < 0.8:
        yield film.dirt
        if rng.random() < 0.6:
            yield film.fine_dirt


def _make_scene(rng: Random, material: Material, scale: int) -> Scene:
    content, frames = Studio(rng, material, _SIDE, rng.choice([1, 1, 2]), _FRAMES).shoot()
    softness = rng.uniform(0.5, 1.3) if rng.random() < 0.15 else 0
    frames = gaussian(frames, softness, softness)
    add_distractors(rng, frames)
    scan = simulate(rng, Footage(rgb_clip(frames, 0)), history(rng))
    storage = weighted_choice(rng, {codec.uncompressed: 8, codec.h264: 1, codec.mpeg2: 1})
    stored = simulate(rng, scan, [storage])
    # The ideal change takes off the dirt, and leaves what the codec did.
    ideal = scan.truths[1].planes[0] - scan.clip.planes[0]
    numbers = [RADIUS, RADIUS + 2, rng.choice([0, 1, 3, 3, 5, 6])]
    examples = _observed(stored.clip, numbers)._asdict() | {"ideal": ideal[numbers, None]}
    return Scene((content, *stored.history), examples)


def _observed(shot: Clip, numbers: list[int]) -> DustFeatures:
    """What the repair's stage shows the network of these frames."""
    frames = Despot.motion.follow(iter([shot]), len(shot.frames))
    seen = aligned(Window(np.array(numbers), dict(enumerate(frames)), shot.frames))
    return observe(seen.luma, seen.confidence)


@torch.no_grad()
def _network(weights: Weights | None) -> DustNetwork:
    network = DustNetwork()
    if weights is not None:
        network.load_state_dict(weights)
        return network
    # Hidden layers start by keeping the variance of their input, and the last by changing almost nothing.
    for layer in network.layers:
        for parameter in layer.parameters():
            parameter.mul_(0.05 if layer is network.layers[-1] else 1.7)
    return network


def _predict(network: nn.Module, batch: Batch) -> tuple[Tensor, Errors]:
    """Each pixel's log odds of being dirt, and the error of filling it in by those odds."""
    features = DustFeatures(*(batch[name] for name in DustFeatures._fields))
    log_odds, fill, _ = network(features)
    change = log_odds.sigmoid() * (fill - features.luma[:, :1])
    return log_odds, Errors(mean_square(batch["ideal"]), mean_square(change - batch["ideal"]))


def _errors(network: nn.Module, batch: Batch) -> dict[str, Errors]:
    return {"luma": _predict(network, batch)[1]}


def _loss(network: nn.Module, batch: Batch) -> Tensor:
    """The picture's log error, which makes the mean one of PSNRs, plus the mask's cross-entropy."""
    log_odds, errors = _predict(network, batch)
    is_dirt = (batch["ideal"].abs() / _VISIBLE_DIRT - 0.5).clamp(0, 1)
    mask_loss = functional.binary_cross_entropy_with_logits(log_odds, is_dirt)
    return (errors.after + _INVISIBLE_ERROR).log().mean() + _MASK_WEIGHT * mask_loss


DUST = Recipe(
    lessons=(Lesson(1, _loss, patches=8, side=16),),
    scene=_make_scene,
    start=_network,
    load=_network,
    errors=_errors,
    scenes=1100,
    steps_per_scene=8,
    steps=15_000,
    learning_rate=3e-3,
)
