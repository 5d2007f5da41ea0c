"""The size of a shot's grain, and its strength from the shadows to the highlights."""

from typing import NamedTuple

import numpy as np

from upreel.analysis.noise import BLOCK, blocks, sample_changes
from upreel.analysis.sampling import SPARSE, Sample
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.plan.condition import GRAIN_TONES, Grain
from upreel.plan.series import Floats

_QUIET_SHARE, _QUIET_BIAS = 0.3, 0.93
"""Motion adds to the other blocks. The second is the level of that quantile in pure noise of 1."""
_FEWEST_BLOCKS = 20
_MOST_CORRELATION = 0.9
_UNEVEN = 2.0  # the most that one tone's grain is taken to exceed the picture's, or fall short of it


class _Blocks(NamedTuple):
    tones: Floats
    levels: Floats
    correlations: Floats
    """Of neighbouring pixels' changes, across and down."""


class GrainMeter(ShotAnalyser[Grain | None]):
    def __init__(self, shot: AnalysedShot) -> None:
        self._samples = shot.sample(_blocks, SPARSE)

    def result(self) -> Grain | None:
        if not (samples := [each for each in self._samples if each and len(each.tones) >= _FEWEST_BLOCKS]):
            return None
        tones, levels, correlations = map(np.concatenate, zip(*samples, strict=True))
        usual, nearest = np.quantile(levels, _QUIET_SHARE), abs(tones[:, None] - GRAIN_TONES).argmin(1)
        shown = [at for at in range(len(GRAIN_TONES)) if (nearest == at).sum() >= _FEWEST_BLOCKS]
        own = [np.quantile(levels[nearest == at], _QUIET_SHARE) for at in shown]
        by_tone = np.interp(range(len(GRAIN_TONES)), shown or [0], own or [usual])
        # White noise that a Gaussian has blurred has this correlation from one pixel to the next.
        widths = (
            -4 * np.log(np.median(correlations[levels <= np.median(levels)], 0).clip(1e-9, _MOST_CORRELATION))
        ) ** -0.5
        by_tone = by_tone.clip(usual / _UNEVEN, usual * _UNEVEN) / _QUIET_BIAS
        return Grain(levels=by_tone.round(2).tolist(), size=widths.round(2).tolist())


def _blocks(sample: Sample) -> _Blocks | None:
    if (change := sample.once(sample_changes)) is None:
        return None
    tones, change = blocks(sample.centres[0]).mean(1), change.reshape(-1, BLOCK, BLOCK)
    power = (change**2).mean((1, 2))
    steps = np.stack([(np.diff(change, axis=axis) ** 2).mean((1, 2)) for axis in (2, 1)], 1)
    is_live = power > 0.01  # Bars and clipped highlights have no grain.
    return _Blocks(tones[is_live], np.sqrt(power[is_live]), 1 - steps[is_live] / (2 * power[is_live, None]))
