"""The restorer's scenes: a history of damage, the network's inputs, and the ideal corrections."""

from random import Random

import numpy as np
import torch
from torch import Tensor

from training.chance import weighted_choice
from training.damage import Footage, noise, simulate, tape
from training.damage.composite import composite
from training.damage.histories import ORIGINS
from training.damage.response import blur_widths, ideal_equaliser
from training.distractors import add_distractors
from training.material import Material
from training.recipes import Scene, mean_square
from training.scenes import DRAWN, LIVE, Studio
from upreel.analysis.blocking import blockiness
from upreel.analysis.noise import luma_noise
from upreel.engines.restorer.conditioning import Hints
from upreel.engines.restorer.enlargement import ideal_correction
from upreel.engines.restorer.features import lowered, observe
from upreel.engines.restorer.neighbours import neighbourhood, shot_motion, with_stand_ins
from upreel.imaging.convert import rgb_clip
from upreel.imaging.equaliser import deepest_cut, equalised
from upreel.imaging.fields import Fields
from upreel.imaging.loops.restorer import LAGS
from upreel.imaging.window import Window

_SIDE = 96
"""Of a damaged frame, in pixels."""
_EXAMPLES = 2
"""Neighbouring frames teach much the same, so only two in a row become examples."""
_DRAWN_SHARE = 0.24
_SLIGHT_BLUR = 0.65  # pixels


def make_scene(rng: Random, material: Material, scale: int) -> Scene:
    is_drawn = rng.random() < _DRAWN_SHARE
    content, frames = Studio(rng, material, _SIDE * scale, scale).shoot(DRAWN if is_drawn else LIVE)
    if content != "drawing" and rng.random() < 0.35:
        add_distractors(rng, frames, scale)
    origin = weighted_choice(rng, ORIGINS)
    footage = simulate(rng, Footage(rgb_clip(frames, 0), scale), origin(rng))
    equaliser = _misestimated(rng, footage)
    hints = _hints(rng, footage, equaliser, is_drawn)
    parts = examples(rng, footage, equaliser) | {"hints": torch.tensor([hints] * _EXAMPLES)}
    return Scene((content, origin.__name__, *footage.history), parts, (bool(hints.fields), is_drawn))


def examples(rng: Random, footage: Footage, equaliser: list[list[float]]) -> dict[str, Tensor]:
    first = rng.randint(-min(LAGS), len(footage.luma) - max(LAGS) - _EXAMPLES)
    wanted = range(first, first + _EXAMPLES)
    # The frames at either end of a shot lack some of their neighbours.
    before, after = (
        reach if rng.random() < 0.9 else rng.randrange(reach) for reach in (-min(LAGS), max(LAGS))
    )
    shot = range(wanted.start - before, wanted.stop + after)
    fields = (
        Fields()
        if footage.first_field is None
        else Fields(shot.start, (np.array(shot) + footage.first_field) % 2)
    )

    clip = footage.with_planes(equalised(footage.luma, *equaliser)).clip
    frames = shot_motion(fields).follow(iter([clip.part(shot)]), len(shot))
    window = Window(np.array(wanted), dict(zip(shot, frames, strict=True)), shot)
    seen = with_stand_ins(neighbourhood(window, fields), window)
    parts = {"features": observe(seen)}
    for scale, truth in sorted(footage.truths.items()):
        luma, chroma = ideal_correction(clip.part(wanted), truth.part(wanted), seen.row_shift)
        parts |= {f"x{scale} luma": luma, f"x{scale} chroma": chroma, "frame_error": mean_square(luma)}
    return parts | {
        "truth": _lumas(footage, wanted, seen.row_shift, 1),
        "large truth": _lumas(footage, wanted, seen.row_shift, max(footage.truths)),
    }


def _lumas(footage: Footage, wanted: range, row_shift: Tensor, scale: int) -> Tensor:
    return lowered(footage.truths[scale].part(wanted).planes[0][:, None], row_shift * scale) - 128


def _misestimated(rng: Random, footage: Footage) -> list[list[float]]:
    """Planning finds halos only roughly: often too faint, and sometimes not at all."""
    share = rng.choice([rng.gauss(0.95, 0.12), rng.uniform(0.3, 1)]) * (rng.random() < 0.9)
    filters = []
    for weights in ideal_equaliser(footage):
        plain = (torch.arange(len(weights)) == len(weights) // 2).float()
        lopsided = torch.lerp(weights, weights.flip(0), rng.gauss(0.1, 0.12))
        filters.append(plain.lerp(lopsided, share * rng.gauss(1, 0.12)).tolist())
    return filters


def _hints(rng: Random, footage: Footage, equaliser: list[list[float]], is_drawn: bool) -> Hints:
    """Noise and blocks are what planning would measure, so that the network learns how far to trust that."""
    luma = footage.luma.numpy()
    level = np.mean([luma_noise(luma[at], luma[at - 1]).level for at in (5, 8)])
    is_tape = footage.has_been(tape.narrow_luma) and rng.random() < 0.85
    (blur_across, blur_down), (halo_across, halo_down) = blur_widths(footage), map(deepest_cut, equaliser)
    # Planning often misses a slight blur. A drawing's lines show any blur, so the network should go by them.
    may_be_missed = is_drawn or max(blur_across, blur_down) < _SLIGHT_BLUR
    noticed = rng.random() ** 2 if may_be_missed and rng.random() < 0.6 else 1
    return Hints(
        0 if footage.has_been(noise.kept_grain) else float(level),
        blur_across * noticed,
        blur_down * noticed,
        halo_across,
        halo_down,
        fields=(footage.first_field is not None) != (rng.random() < 0.03),
        tape=is_tape,
        dropouts=footage.has_been(tape.dropouts) or (is_tape and rng.random() < 0.08),
        composite=footage.has_been(composite) and rng.random() < 0.7,
        blocks=blockiness(luma[2:-2]),
        drawn=is_drawn,
        # A real encoder varies its step, and a lossless copy hides it.
        quantiser=footage.quantiser * rng.lognormvariate(0, 0.2) * (rng.random() < 0.85),
    )
