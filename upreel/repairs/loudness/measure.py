"""Integrated loudness and true peak, as ITU-R BS.1770 defines them."""

import numpy as np

from upreel.analysis.sound import SoundAnalyser, blocks, decibels, power_of
from upreel.plan.series import Floats
from upreel.repairs.loudness.finding import Loudness

_TARGET_LUFS, _CEILING_DB, _MOST_GAIN_DB = -23, -1.2, 24
"""The ceiling is a little under R 128's, since an encoder moves the peaks."""
_NEGLIGIBLE_DB, _PLAIN_DB = 0.5, 6
"""Only a quiet recording is a fault: phones and the web are far louder than R 128 on purpose."""
_ABSOLUTE_GATE_LUFS, _RELATIVE_GATE_LU, _STEP_LU = -70, 10, 0.02
_NOISE_LUFS, _NOISE_RANGE_LU = -40, 2
_BIQUADS = (
    ([1.53512485958697, -2.69169618940638, 1.19839281085285], [1, -1.69065929318241, 0.73248077421585]),
    ([1, -2, 1], [1, -1.99004745483398, 0.99007225036621]),
)
"""K-weighting at 48 kHz, as numerators and denominators."""
_CHANNEL_WEIGHTS = {5: [1, 1, 1, 1.41, 1.41], 6: [1, 1, 1, 0, 1.41, 1.41], 8: [1, 1, 1, 0, 1, 1, 1.41, 1.41]}
_PEAK_TAPS, _PEAKS_TO_INTERPOLATE = np.arange(-8, 9), 2000


class LoudnessAnalyser(SoundAnalyser):
    def __init__(self, rate: int) -> None:
        super().__init__(rate)
        delay = np.exp(-2j * np.pi * np.fft.rfftfreq(rate // 10, 1 / rate).clip(0, 24_000) / 48_000)
        shelf, high_pass = (np.polyval(top, delay) / np.polyval(bottom, delay) for top, bottom in _BIQUADS)
        self._weighting = (2 * 10**-0.0691 * abs(shelf * high_pass) ** 2).astype(np.float32)
        self._edges_lufs = np.arange(_ABSOLUTE_GATE_LUFS, 20, _STEP_LU)
        self._counts, self._peak = np.zeros(len(self._edges_lufs) - 1), 0.0

    def add(self, samples: Floats) -> None:
        tenths = power_of(np.fft.rfft(blocks(samples, self.rate // 10), norm="forward")) @ self._weighting
        weights = _CHANNEL_WEIGHTS.get(len(samples), [1] * len(samples))
        momentary_lufs = decibels(blocks(weights @ tenths, 4, 1).mean(axis=1))
        self._counts += np.histogram(momentary_lufs, self._edges_lufs)[0]
        self._peak = max(self._peak, *(_true_peak(channel, self._peak) for channel in samples))

    def result(self) -> Loudness | None:
        if not self._counts.any():
            return None
        levels = self._edges_lufs[1:] - _STEP_LU / 2
        power = 10 ** (levels / 10)
        gate = decibels(np.average(power, weights=self._counts)) - _RELATIVE_GATE_LU
        lufs = float(decibels(np.average(power, weights=self._counts * (levels > gate))))
        is_steady = np.average(abs(levels - lufs), weights=self._counts) < _NOISE_RANGE_LU
        gain_db = min(_TARGET_LUFS - lufs, _CEILING_DB - float(decibels(self._peak**2)), _MOST_GAIN_DB)
        if abs(gain_db) < _NEGLIGIBLE_DB or (is_steady and lufs < _NOISE_LUFS):
            return None
        return Loudness(found=gain_db >= _PLAIN_DB, lufs=lufs, gain_db=gain_db)


def _true_peak(channel: Floats, peak: float) -> float:
    """Only around the highest samples is the wave between them worked out, at four times the rate."""
    heights = abs(channel)
    places = np.flatnonzero(heights > 0.7 * max(peak, heights.max()))
    places = places[heights[places].argsort()[-_PEAKS_TO_INTERPOLATE:]]
    offsets = _PEAK_TAPS[:, None] - np.arange(-2, 3) / 4
    kernels = np.sinc(offsets) * np.sinc(offsets / 9)
    return float(abs(channel.take(places[:, None] + _PEAK_TAPS, mode="clip") @ kernels).max(initial=0))
