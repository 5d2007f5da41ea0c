"""A shot's noise, blur and halos, which guide the built-in models."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from upreel.analysis.estimator import Estimate, estimate
from upreel.analysis.grain import GrainMeter
from upreel.analysis.noise import sample_noise
from upreel.analysis.sampling import SPARSE, Sample
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.analysis.statistics import SMALLEST_SIDE, Statistics, statistics
from upreel.plan.condition import Condition, Weights
from upreel.plan.series import Floats

WEIGHTS = Path(__file__).with_name("estimator.safetensors")

_SHARP = 0.4
"""Pixels of estimated blur that are left alone: good cameras have as much."""
_FAINT_HALO, _PLAIN_HALO = 0.1, 0.25
"""Of the most that an equaliser takes off: below the first it is left out, and above the second whole."""
_HALF_WIDTH = 1.6  # a pixel aspect that no widescreen format has
_BLANK = 2.0  # levels; a picture that varies less has no edges to read


class ConditionMeter(ShotAnalyser[Condition]):
    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._noise, self._statistics = shot.sample(sample_noise, SPARSE), shot.sample(_statistics, SPARSE)
        self._grain = shot.analyser(GrainMeter)

    def result(self) -> Condition:
        noise = round(float(np.median([each.level for each in self._noise])), 2)
        if not (found := self._estimate()):
            return Condition(noise=noise, grain=self._grain.result())
        if self._shot.deinterlaced:
            found.down[1::2] = 0  # Only a field's own rows are real.
        return Condition(
            noise=noise,
            blur=np.sqrt((found.blur.clip(0) ** 2 - _SHARP**2).clip(0)).round(2).tolist(),
            equaliser=(_equaliser(found.across), _equaliser(found.down)),
            grain=self._grain.result(),
        )

    def _estimate(self) -> Estimate | None:
        """The median over the sampled frames."""
        if not (samples := list(filter(None, self._statistics))):
            return None
        edges, spectra = map(np.stack, zip(*samples, strict=True))
        formats = np.array([self._shot.deinterlaced, self._shot.pixel_aspect > _HALF_WIDTH], np.float32)
        return Estimate(
            *(np.median(each, 0).astype(float) for each in estimate(_weights(), edges, spectra, formats))
        )


@cache
def _weights() -> dict[str, Floats]:
    return load_file(WEIGHTS)


def _statistics(sample: Sample) -> Statistics | None:
    if min(sample.centres[0].shape) < SMALLEST_SIDE or sample.centres[0][::4, ::4].std() < _BLANK:
        return None
    pair = [0, -1]  # A shot's first frame stands in for the one before it.
    return statistics(np.array(sample.centres)[pair], np.array(sample.centre_colors)[pair])


def _equaliser(change: Floats) -> Weights:
    cut = -np.fft.rfft(np.roll(np.pad(change, (0, 64 - len(change))), -(len(change) // 2))).real.min()
    if cut <= _FAINT_HALO:
        return ()
    weights = (change * np.interp(cut, (_FAINT_HALO, _PLAIN_HALO), (0, 1))).round(4)
    weights[len(weights) // 2] += 1 - weights.sum()
    return tuple(weights.round(4).tolist())
