"""The recipe of the network that reads a shot's blur and halos, in planning."""

import cmath
from random import Random

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.chance import weighted_choice
from training.damage import FREQUENCIES, Footage, resize, simulate, tape
from training.damage.histories import ORIGINS, taped
from training.damage.response import blur_widths, ideal_equaliser
from training.material import Material
from training.optics import gaussian
from training.recipes import Batch, Errors, Lesson, Recipe, Scene, Weights
from training.scenes import Studio, pixel_grid
from upreel.analysis.blocking import blockiness
from upreel.analysis.estimator import LAYERS, Estimate, Facts, estimate
from upreel.analysis.statistics import EDGES, statistics
from upreel.imaging.convert import rgb_clip

_SIDE, _FRAMES, _HISTORIES = 224, 4, 8
_EDGES_SHOWN, _SPECTRUM_NOISE = 32, 0.08
_SHARES = {"photo": 11, "footage": 3, "drawing": 5}
_ROUNDING, _TAPE_ROUNDING, _BLUR_ROUNDING = 1e-3, 0.4, 0.4
"""Smaller errors count as their squares. So a tape's halos get the mean, and so does a slight blur."""


class Estimator(nn.ModuleDict):
    def __init__(self, weights: Weights | None) -> None:
        super().__init__({name: nn.Linear(*sizes) for name, sizes in LAYERS.items()})
        if weights is not None:
            self.load_state_dict(weights)

    def forward(self, batch: Batch) -> Estimate:
        edges = batch["edges"].unflatten(1, (2, -1))
        return estimate(dict(self.named_parameters()), edges, batch["spectra"], batch["facts"])


def _make_scene(rng: Random, material: Material, scale: int) -> Scene:
    """One shot, through several histories."""
    content, frames = Studio(rng, material, _SIDE * scale, scale, _FRAMES).shoot(_SHARES)
    if content != "drawing" and rng.random() < 0.25:
        _add_lattice(rng, frames)
    if rng.random() < 0.25:  # Home video is full of blown windows, whose edges are its steepest.
        frames = (frames * rng.uniform(1, 2.5)).clamp(max=1)
    shot = resize.shrink(rng, Footage(rgb_clip(frames, 0), scale))
    origins = (weighted_choice(rng, ORIGINS | {taped: 45}) for _ in range(_HISTORIES))
    examples = [example(rng, simulate(rng, shot, origin(rng))) for origin in origins]
    return Scene((content,), {name: torch.stack([each[name] for each in examples]) for name in examples[0]})


def _add_lattice(rng: Random, frames: Tensor) -> None:
    """Windows, railings or bricks. Beside each of their edges lies another, much as a halo does."""
    side = frames.shape[3]
    cell = torch.rand(1, 1, *(rng.choice([1, 2, 2, 3, 4]) for _ in range(2))) - 0.5
    cell = functional.interpolate(cell, [rng.randint(7, 36) for _ in range(2)])[0, 0]
    places = (
        pixel_grid(side)
        * cmath.rect(1, rng.gauss(0, 0.08))
        * (1 + rng.gauss(0, 0.3) * pixel_grid(side) / side)
    )
    pattern = cell[places.imag.floor().long() % len(cell), places.real.floor().long() % cell.shape[1]]
    where = functional.interpolate(torch.randn(1, 1, 5, 5), side, mode="bicubic") > rng.uniform(-1, 0.5)
    frames.mul_(1 + gaussian(pattern[None], 0.7, 0.7) * where * rng.uniform(0.4, 1.8)).clamp_(0, 1)


def example(rng: Random, footage: Footage) -> Batch:
    lumas, chromas = footage.luma[[2, 1]].numpy(), footage.chroma.transpose(0, 1)[[2, 1]].numpy()
    edges, spectra = map(torch.from_numpy, statistics(lumas, chromas))
    across, down = (
        weights - (torch.arange(len(weights)) == len(weights) // 2).float()
        for weights in ideal_equaliser(footage)
    )
    # Planning misses some tapes, and now and then sees one that is not there.
    is_tape = rng.random() < (0.8 if footage.has_been(tape.narrow_luma) else 0.03)
    facts = Facts(footage.line_step == 2, footage.pixel_width == 2, is_tape, blockiness(lumas))
    return {
        "edges": edges.flatten(0, 1),
        "spectra": spectra,
        "facts": torch.tensor(facts),
        "gains": footage.response.abs(),
    } | Estimate(across, down, torch.tensor(blur_widths(footage)))._asdict()


def _halo_error(batch: Batch, across: Tensor, down: Tensor) -> Tensor:
    """The share of a usual picture's detail, which falls with frequency, that these filters get wrong."""
    power = FREQUENCIES.to(across.device).square().add(0.3**2).reciprocal()
    errors = (
        torch.fft.rfft(each, 2 * len(FREQUENCIES) - 2)
        for each in (across - batch["across"], down - batch["down"])
    )
    squares = torch.stack([torch.view_as_real(each).square().sum(2) for each in errors], 1)
    return (squares * batch["gains"].square() * power).sum((1, 2)) / power.sum()


def _loss(network: nn.Module, batch: Batch) -> Tensor:
    """Absolute errors, whose best answer is the median: most footage then gets no equaliser at all."""
    # Shown every edge and the exact spectra, it would know each scene by heart.
    edges = batch["edges"].unflatten(1, (2, -1))[:, :, torch.randperm(EDGES)[:_EDGES_SHOWN]].flatten(1, 2)
    spectra = batch["spectra"] + torch.randn_like(batch["spectra"]) * _SPECTRUM_NOISE
    found = Estimate(*(each.float() for each in network(batch | {"edges": edges, "spectra": spectra})))
    is_tape = batch["facts"][:, Facts._fields.index("is_tape")]
    rounding = _ROUNDING + is_tape * (_TAPE_ROUNDING - _ROUNDING)
    halos = (_halo_error(batch, found.across, found.down) + rounding**2).sqrt().mul(1 + is_tape).mean()
    return 6 * halos + functional.smooth_l1_loss(found.blur, batch["blur"], beta=_BLUR_ROUNDING) * 4


def _errors(network: nn.Module, batch: Batch) -> dict[str, Errors]:
    """Against taking every shot for sharp and free of halos. They are scaled to be like levels."""
    found = network(batch)
    both = Estimate(*map(torch.zeros_like, found)), found
    return {
        "halos": Errors(*(1000 * _halo_error(batch, each.across, each.down) for each in both)),
        "blur": Errors(*((each.blur - batch["blur"]).square().sum(1) for each in both)),
    }


ESTIMATOR = Recipe(
    lessons=(Lesson(2, _loss, patches=16),),
    scene=_make_scene,
    start=Estimator,
    load=Estimator,
    errors=_errors,
    scenes=3000,
    steps_per_scene=8,
    steps=6000,
    learning_rate=2e-3,
)
