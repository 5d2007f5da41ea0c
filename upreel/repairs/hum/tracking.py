"""Following mains hum through other sound.

All harmonics share one phase, which drifts with the mains, and one gain, which a camcorder's level control
moves. Both are fitted by weighted least squares. A harmonic counts where little else sounds near it, so the
hum is measured in the pauses and between the notes, and carried across the rest.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from upreel.analysis.sound import SILENT_DB, blocks, hann, power_of
from upreel.plan.series import Floats
from upreel.repairs.hum.comb import Amplitudes, Comb, phasors

_CYCLES_PER_HOP = 2
"""A window of twice as many cycles of the mains has nulls at the neighbouring harmonics."""
_KNOT_FRAMES, _BRIEF_FRAMES, _STEADY_FRAMES, _SEARCH_FRAMES = 6, 10, 150, 64
_SEARCHED_OFFSETS = np.linspace(-0.2, 0.2, 41)
"""In radians a frame, which is nearly 1 Hz each way."""
_HARMONICS_BY_STEP = (2, 2, 4, 4, 8, 8, 16, 32, 100)
"""An error of phase grows with the order, so the low harmonics are fitted first."""
_PHASE_STIFFNESS, _KEPT_COHERENCE = 5000, 0.9
_SIGNIFICANT = 8
"""The ratio of an estimate's square to its variance under which it is taken for chance."""
_STEADY_SCATTER, _VARIATION_RATIO = 0.2, 3
_LINE_OVER_MEDIAN, _RIVAL_SHARES = 150, (0.03, 0.2)
"""A rival has the first share of a harmonic's power and is a sharp line, or else has the second."""
_APART = 0.02
"""In cycles a frame, about 0.5 Hz. What is nearer is the hum's own swell."""


def harmonics_of(mains_hz: float, highest_hz: float, rate: int) -> Comb:
    orders = np.arange(1, min(highest_hz, 0.48 * rate) // mains_hz + 1)
    return Comb(orders * mains_hz, rate, round(_CYCLES_PER_HOP * rate / mains_hz))


class HumFit:
    """The hum that best explains what `harmonics_of` has heard."""

    def __init__(self, heard: Amplitudes, mains_hz: float) -> None:
        self._heard, self._orders = heard, np.arange(1, heard.shape[2] + 1, dtype=np.float32)
        is_heard = power_of(heard).sum(axis=2, keepdims=True) > 10 ** (SILENT_DB / 10)
        self._counts = is_heard.copy()
        self._counts[:, [0, -2, -1]] = False
        self._weights = self._weights_beside(np.diff(heard, axis=1, prepend=heard[:, :1]))
        self._first_weights = self._weights.copy()
        """These do not depend on the fit, so they can be used to judge it."""
        phase = self._coarse_phase()
        for fitted, count in pairwise(_HARMONICS_BY_STEP):
            refined = self._refined(phase, count)
            # A held note that lies on a high harmonic would draw the phase away from the low ones.
            if self._coherence(refined, fitted) >= _KEPT_COHERENCE * self._coherence(phase, fitted):
                phase = refined
        drift = phasors(np.outer(phase, self._orders))
        baseband = heard * drift.conj()
        mean = self._mean(baseband, _STEADY_FRAMES)
        self._rest = baseband - mean
        self.gain = self._gain(mean)
        self.amplitudes = is_heard * self.gain * mean * drift
        self.offset_hz = mains_hz * float(np.median(np.diff(phase))) / (2 * np.pi * _CYCLES_PER_HOP)
        self.power = power_of(self.gain * mean).mean(axis=1) / 2
        """Channels x harmonics."""
        residual = power_of(self._mean(baseband - self.gain * mean, _BRIEF_FRAMES)) / 2
        self.scatter = np.quantile(residual, 0.8, axis=1) / (self.power + 1e-20)
        """The power by which a second's own estimate strays from the fit, as a share of the fit's."""
        self.steady_power = self.power * (self.scatter < _STEADY_SCATTER)

    def lone_power(self) -> Floats:
        """Of the steady harmonics that have no rival nearby. A beat makes a whole row of lines."""
        weights = self._first_weights / (self._first_weights.sum(axis=1, keepdims=True) + 1e-9)
        spectrum = power_of(np.fft.fft(weights * self._rest, 2 * weights.shape[1], axis=1)) / 2
        rivals = spectrum[:, abs(np.fft.fftfreq(spectrum.shape[1])) > _APART].max(axis=1)
        bounds = [share * self.power for share in _RIVAL_SHARES]
        least = np.clip(_LINE_OVER_MEDIAN * np.median(spectrum, axis=1), *bounds)
        return np.where(rivals < least, self.steady_power, 0)

    def _weights_beside(self, other_sound: Amplitudes) -> Floats:
        power = np.pad(power_of(other_sound), ((0, 0), (1, 1), (0, 0)), "edge")
        power = (power[:, :-2] + power[:, 1:-1] + power[:, 2:]) / 3
        floor = np.partition(power, power.shape[1] // 10, axis=1)[:, None, power.shape[1] // 10]
        return np.asarray(self._counts / (power + floor + 1e-14))

    def _coarse_phase(self) -> Floats:
        """From the offset of frequency at which the harmonics' weighted periodograms peak together."""
        hop, low = _SEARCH_FRAMES // 4, slice(16)
        weighted, weights = (
            blocks(np.pad(each[..., low].mT, ((0, 0), (0, 0), (2 * hop, 2 * hop))), _SEARCH_FRAMES, hop)
            * hann(_SEARCH_FRAMES)
            for each in (self._heard * self._weights, self._weights)
        )
        kernels = phasors(-self._orders[low, None, None] * np.outer(range(_SEARCH_FRAMES), _SEARCHED_OFFSETS))
        scores = power_of(weighted @ kernels) / (_SIGNIFICANT * weights.sum(axis=-1, keepdims=True) + 1e-9)
        scores = _smooth((np.log1p(scores) / self._orders[low, None, None]).sum(axis=(0, 1)), 1)
        best = _SEARCHED_OFFSETS[scores.argmax(axis=1)]
        return np.cumsum(np.interp(np.arange(self._heard.shape[1]) / hop, range(len(best)), best))

    def _refined(self, phase: Floats, count: int) -> Floats:
        """One Gauss-Newton step towards the smooth phase that best fits the first harmonics."""
        orders, weights = self._orders[:count], self._weights[..., :count]
        baseband = self._without_drift(phase, count)
        total = weights.sum(axis=1, keepdims=True) + 1e-9
        mean = (weights * baseband).sum(axis=1, keepdims=True) / total
        mean *= _shrinkage(power_of(mean) * total)
        weights[:] = self._weights_beside(baseband - mean)
        gradient = ((weights * baseband * mean.conj()).imag @ orders).sum(axis=0)
        curvature = (weights * power_of(mean) @ orders**2).sum(axis=0, dtype=float) + 1e-3
        splines = _splines(len(phase), _KNOT_FRAMES)
        roughness = np.diff(np.eye(splines.shape[1]), 2, axis=0)
        normal = (splines.T * curvature) @ splines + _PHASE_STIFFNESS * roughness.T @ roughness
        return splines @ np.linalg.solve(normal, splines.T @ (curvature * phase + gradient))

    def _without_drift(self, phase: Floats, count: int) -> Amplitudes:
        return self._heard[..., :count] * phasors(-np.outer(phase, self._orders[:count]))

    def _coherence(self, phase: Floats, count: int) -> float:
        """How much of the first harmonics this phase explains."""
        weights, baseband = self._first_weights[..., :count], self._without_drift(phase, count)
        sums = (weights * baseband).sum(axis=1)
        return float((power_of(sums) / (weights.sum(axis=1) + 1e-9)).sum())

    def _gain(self, mean: Amplitudes) -> Floats:
        """1, except where the hum is plainly louder or softer than its mean."""
        # A change of gain shows in every harmonic alike, and a note in only one.
        brief_means, power = self._mean(self._rest, _BRIEF_FRAMES), power_of(mean)
        moving, steady = (each.sum(axis=1, keepdims=True) for each in (power_of(brief_means), power))
        variation = moving / (steady + 1e-20)
        least = variation[..., :3].min(axis=2, keepdims=True)
        is_steady = variation < _VARIATION_RATIO * least + _STEADY_SCATTER / 4
        gradient, curvature = (
            _smooth((self._first_weights * is_steady * each).sum(axis=2, keepdims=True), _KNOT_FRAMES)
            for each in ((self._rest * mean.conj()).real, power)
        )
        change = gradient / (curvature + 1e-9)
        return (1 + change * _shrinkage(change * gradient / 2)).clip(0, 4)

    def _mean(self, values: Amplitudes, frames: int) -> Amplitudes:
        sums = _smooth((self._weights * values).view(np.float32), frames).view(np.complex64)
        return sums / (_smooth(self._weights, frames) + np.float32(1e-9))


def is_mains(power: Floats) -> bool:
    """Whether harmonics of this power are those of the mains, not of a note that one of them lies near."""
    orders = np.flatnonzero(power.max(axis=0) > power.max() / 1000) + 1
    return bool(len(orders) and (orders[0] <= 3 or len(orders) > 3) and np.gcd.reduce(orders) <= 3)


def _shrinkage(square_over_variance: Floats) -> Floats:
    """A factor that takes an estimate to zero if it could be chance, and leaves a significant one."""
    return (1 - _SIGNIFICANT / (square_over_variance + 1e-9)).clip(0)


def _smooth(values: Floats, frames: int) -> Floats:
    """Down the last axis but one, a weighted sum over about twice this many frames each way."""
    splines = _splines(values.shape[-2], frames)
    return splines @ (splines.T @ values)


@lru_cache(16)
def _splines(count: int, spacing: int) -> Floats:
    """Frames x knots: cubic B-splines."""
    distances = abs(np.arange(count)[:, None] / spacing - np.arange(-1, count // spacing + 3))
    return np.asarray(((2 - distances).clip(0) ** 3 - 4 * (1 - distances).clip(0) ** 3) / 6, np.float32)
