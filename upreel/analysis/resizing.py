"""Finding combs that were resized into the picture, as on a capture program's canvas.

Down a column where something moves, they are a wave of one frequency and phase throughout the picture, whose
amplitude takes either sign. Stripes in the scene have no such common phase, or else keep one sign.
"""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from upreel.analysis.fields import FieldMeasures
from upreel.analysis.planes import pooled, to_levels
from upreel.frames import Frame, FrameFormat
from upreel.plan.rebuilding import Kernel, Resize, descaling, enlarging
from upreel.plan.series import Floats

_COLUMNS, _KEPT_COLUMNS, _MOST_SAMPLES = 160, 16, 64
_FEWEST_ROWS = 48
_PADDING = 8
_LEAST_PEAK = 3
"""How far the combs' frequency must stand above the band below it, in power."""
_LEAST_COHERENCE, _MOST_BIAS = 0.5, 0.6
_LEAST_CORRELATION = 0.2
_FAINTEST_COMB = 0.03
"""As a share of the change from frame to frame."""


class ResizeFinder:
    """Keeps the columns that changed most, in frames spread evenly over the video."""

    def __init__(self) -> None:
        self._samples: list[Floats] = []
        self._previous: NDArray[Any] = np.empty((0, 0))
        self._count, self._spacing = 0, 1
        self.follow_motion = False
        """Whether the combs that `finish` found vary with the picture's change, which proves them."""

    def add(self, frame: Frame, format: FrameFormat) -> None:
        luma = frame[0]
        if self._count % self._spacing == 0 and luma.shape == self._previous.shape:
            now, before = (to_levels(pooled(each, 1, _COLUMNS), format).T for each in (luma, self._previous))
            change = now - before
            most_changed = abs(change).sum(axis=1).argsort()[-_KEPT_COLUMNS:]
            self._samples.append(np.stack([now, change])[:, most_changed])
            if len(self._samples) == _MOST_SAMPLES:
                # An odd spacing cannot fall on the repeats alone, in a capture at twice the rate.
                self._samples, self._spacing = self._samples[::2], 2 * self._spacing + 1
        self._previous, self._count = luma, self._count + 1

    def finish(self) -> Resize | None:
        heights = {sample.shape[2] for sample in self._samples}
        if len(heights) != 1 or (height := heights.pop()) < _FEWEST_ROWS:
            return None
        columns, change = np.concatenate(self._samples, 1)
        cycles = np.arange(height)
        low_pass = _bell(np.fft.rfftfreq(height), 0.03)
        envelope = np.fft.irfft(np.fft.rfft(abs(change)) * low_pass, height)
        spectra = np.fft.fft(np.diff(columns, prepend=columns[:, :1]) * envelope)
        power = np.convolve(np.square(abs(spectra)).mean(axis=0), np.hanning(height // 40 * 2 + 3), "same")
        candidates = cycles[height // 12 : height // 2 + 1]
        excess = power[candidates] - _LEAST_PEAK * power[candidates * 3 // 4]
        peak = int(candidates[excess.argmax()])

        # Squaring takes away the amplitude's sign, and leaves a pure tone with a cycle for each row.
        wave = np.fft.ifft(spectra * _bell(cycles / peak - 1, 0.15))
        energy = np.square(abs(wave)).sum() + 1e-6
        tones = np.fft.fft(np.square(wave).sum(axis=0), _PADDING * height) / energy
        found = int(abs(tones).argmax())
        rows, tone = found / _PADDING, tones[found]
        amplitudes = (wave * np.exp(-1j * (np.pi * rows * cycles / height + np.angle(tone) / 2))).real
        strength = np.sqrt(energy / (np.square(envelope**2).sum() + 1e-6)) / np.sin(np.pi * peak / height)
        if (
            excess.max() <= 0
            or not _FEWEST_ROWS / 2 < rows < height - 2
            or abs(tone) < _LEAST_COHERENCE
            or abs(amplitudes.sum()) > _MOST_BIAS * abs(amplitudes).sum()
            or strength < _FAINTEST_COMB
        ):
            return None
        correlation = np.corrcoef(amplitudes.ravel(), (change * envelope).ravel())[0, 1]
        self.follow_motion = abs(correlation) > _LEAST_CORRELATION
        # Rows that fill the height give a whole number of cycles, and a phase of 0.
        if tones[_PADDING * round(rows)].real > 0.95 * abs(tone):
            return _with_kernel(columns.T, round(rows), 0)
        # Credits that roll by a row in each field show rows in pairs, which are not combs.
        if abs(2 * rows - height) < 1:
            return None
        return _with_kernel(columns.T, rows, np.angle(tone) / 2 / np.pi % 1)


def _bell(distances: Floats, width: float) -> Floats:
    bell: Floats = np.exp(-np.square(distances / width) / 2)
    return bell


def _with_kernel(columns: Floats, rows: float, offset: float) -> Resize:
    """The kernel is the one that best makes these columns from so many rows."""

    def residual(resize: Resize) -> float:
        remade = enlarging(resize, len(columns), resize.kernel) @ (descaling(resize, len(columns)) @ columns)
        # The sharp edges of bars were not resized, and must not decide.
        return float(np.square(remade - columns).clip(max=9).mean())

    return min((Resize(rows=rows, offset=offset, kernel=kernel) for kernel in get_args(Kernel)), key=residual)


def fields_are_apart(measures: FieldMeasures) -> bool:
    """Whether a frame's fields differ about as much as those of neighbouring frames.

    They do not if shrinking mixed them for good, though its combs look like an enlargement's.
    """
    _, later, within, earlier = measures.moving_blocks.clip(max=10) @ measures.combs
    return bool(within > min(later, earlier) / 2)
