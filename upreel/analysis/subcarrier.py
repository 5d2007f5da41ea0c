"""Finds a composite signal's subcarrier.

A decoder parts luma from chroma gradually, so some frequencies of the signal end up in both: in luma as they
were, and in chroma lowered by the subcarrier's. The product of the two has a spectral line at that frequency.
"""

import numpy as np

from upreel.analysis.planes import to_levels
from upreel.analysis.sampling import SPARSE, Sample
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.plan.series import Floats

_LENGTH = 4096
_FREQUENCIES = np.fft.rfftfreq(_LENGTH)
_POSSIBLE = (_FREQUENCIES > 0.26) & (_FREQUENCIES < 0.368)
"""In cycles a pixel, for lines of 640 to 768. A codec's blocks make lines just outside, at 2/8 and 3/8."""
_WIDTHS = range(200, 1025)
_LINES = 60
_CLEAR_LINE, _CLEAR_USUAL_LINE = 1.7, 1.35
"""The least ratio of the line's power to the power around it. Chance seldom puts one at a usual frequency."""
_USUAL = np.array([3.579545, 4.433619]) / 13.5


class SubcarrierMeter(ShotAnalyser[float]):
    """Its frequency in cycles a pixel, or 0 if there is no such line."""

    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._spectra = shot.sample(_crosstalk, SPARSE) if shot.format.size.width in _WIDTHS else []

    def result(self) -> float:
        if not self._spectra:
            return 0
        power = np.mean(self._spectra, 0)
        peak = int(power.argmax())
        frequency = round(float(_FREQUENCIES[_POSSIBLE][peak]), 5)
        is_usual = self._shot.format.size.width in (704, 720) and abs(_USUAL - frequency).min() < 2 / _LENGTH
        least = _CLEAR_USUAL_LINE if is_usual else _CLEAR_LINE
        return frequency if power[peak] > least * np.quantile(power, 0.8) else 0


def _crosstalk(sample: Sample) -> Floats:
    """The mean power spectrum of that product, in which each line of the picture counts alike."""
    (luma, *chroma), (across, down) = sample.frames[0], sample.format.chroma_step
    rows = np.linspace(0.1, 0.9, _LINES) * len(luma)
    bright = np.diff(to_levels(luma[rows.astype(int)], sample.format), 2)
    color = to_levels(np.array([plane[(rows / down).astype(int)] for plane in chroma]), sample.format)
    color = np.diff(color, 2).repeat(across, 2)[..., : bright.shape[1] - across + 1]
    products = np.tanh(bright[:, across - 1 :][:, : color.shape[2]] / 8) * np.tanh(color / 2)
    power = abs(np.fft.rfft(products, _LENGTH)[..., _POSSIBLE]) ** 2
    mean: Floats = (power / (power.mean(2, keepdims=True) + 1)).mean((0, 1))
    return mean
