"""A shot's noise, blur and halos, which guide the built-in models."""

from functools import cache, cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from upreel.analysis.blocking import blockiness
from upreel.analysis.estimator import Facts, estimate
from upreel.analysis.grain import GrainMeter
from upreel.analysis.noise import sample_noise
from upreel.analysis.ripple import RippleMeter
from upreel.analysis.sampling import SPARSE, Sample
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.analysis.statistics import SMALLEST_SIDE, Statistics, statistics
from upreel.plan.condition import Condition, Weights
from upreel.plan.series import Floats

WEIGHTS = Path(__file__).with_name("estimator.safetensors")

_SHARP, _SHARP_FIELD = 0.2, 0.45
"""Pixels of estimated blur that are left alone: good cameras have as much, and more down their fields."""
_HALO = 0.14, 0.3
"""Of the most that an equaliser takes off: below the first it is left out, and above the second whole."""
_HALF_WIDTH = 1.6  # a pixel aspect that no widescreen format has
_BLANK = 2.0  # levels; a picture that varies less has no edges to read


class ConditionMeter(ShotAnalyser[Condition]):
    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._noise, self._statistics = shot.sample(sample_noise, SPARSE), shot.sample(_statistics, SPARSE)
        self._blocks = shot.sample(_blockiness, SPARSE)
        self._grain, self._ripple = shot.analyser(GrainMeter), shot.analyser(RippleMeter)

    def result(self) -> Condition:
        return self.reading(is_tape=False)

    def reading(self, *, is_tape: bool) -> Condition:
        """Whether it is a tape is decided later, from all the shots."""
        condition, is_field = self._noisiness, self._shot.deinterlaced
        if not (samples := list(filter(None, self._statistics))):
            return condition
        edges, spectra = map(np.stack, zip(*samples, strict=True))
        blocks = round(float(np.mean(self._blocks)), 2)
        facts = np.array(Facts(is_field, self._shot.pixel_aspect > _HALF_WIDTH, is_tape, blocks), np.float32)
        across, down, blur = (
            np.median(each, 0).astype(float) for each in estimate(_weights(), edges, spectra, facts)
        )
        if is_field:
            # Only its own rows are real. Their aliasing looks like halos, which are likely only on tape.
            down[1::2] = 0
            down *= is_tape
        sharp = np.array([_SHARP, _SHARP_FIELD if is_field else _SHARP])
        return condition.replace(
            blur=tuple(np.sqrt((blur.clip(0) ** 2 - sharp**2).clip(0)).round(2).tolist()),
            equaliser=(_equaliser(across), _equaliser(down)),
            ripple=self._ripple.result(),
            blocks=blocks,
        )

    @cached_property
    def _noisiness(self) -> Condition:
        noise = round(float(np.median([each.level for each in self._noise])), 2)
        return Condition(noise=noise, grain=self._grain.result())


@cache
def _weights() -> dict[str, Floats]:
    return {name: each.astype(np.float32) for name, each in load_file(WEIGHTS).items()}


def _blockiness(sample: Sample) -> float:
    return blockiness(np.array(sample.centres))


def _statistics(sample: Sample) -> Statistics | None:
    if min(sample.centres[0].shape) < SMALLEST_SIDE or sample.centres[0][::4, ::4].std() < _BLANK:
        return None
    pair = [0, -1]  # A shot's first frame stands in for the one before it.
    return statistics(np.array(sample.centres)[pair], np.array(sample.centre_colors)[pair])


def _equaliser(change: Floats) -> Weights:
    cut = -np.fft.rfft(np.roll(np.pad(change, (0, 64 - len(change))), -(len(change) // 2))).real.min()
    if cut <= _HALO[0]:
        return ()
    weights = (change * np.interp(cut, _HALO, (0, 1))).round(4)
    weights[len(weights) // 2] += 1 - weights.sum()
    return tuple(weights.round(4).tolist())
