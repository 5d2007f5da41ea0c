"""The ripple in whole pictures whose two fields were compressed, or resized, each by itself.

The fields' errors differ, so they alternate from row to row. A scene's spectrum only falls with frequency,
but such a picture's rises again towards the finest stripes. All of that rise is ripple.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from upreel.analysis.sampling import SPARSE, Sample
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.plan.condition import Weights
from upreel.plan.series import Floats

_SIDE = 32
"""Of the tiles whose spectra are taken, in pixels."""
_REACH = 4  # rows of the filter, on each side
_TROUGH, _HUMP = np.s_[7:11], np.s_[12:15]
"""In cycles to a tile. The hump leaves out the finest stripes, which is where drawn scan lines show."""
_RISE = 2.0, 3.0
"""The hump's power over the trough's. The filter begins at the first, and is whole from the second."""
_MOST_SCAN_LINES = 3  # times the hump's power
_FLAT = 1.0  # squared levels; rounding to 8 bits and a little noise stay under this


class RippleMeter(ShotAnalyser[Weights]):
    """Gives the Wiener filter, down the picture, that takes the ripple away. It is empty if there is none."""

    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        can_tell = not shot.deinterlaced and min(shot.format.size) >= 4 * _SIDE
        self._spectra = shot.sample(_spectra, SPARSE) if can_tell else []

    def result(self) -> Weights:
        if not self._spectra:
            return ()
        across, down = np.median(self._spectra, 0) + _FLAT
        # Enlarged pixel art has such a rise too, but in both directions.
        share = np.interp(_rise(down) / max(1, _rise(across)), _RISE, (0, 1))
        if not share or down[-1] > _MOST_SCAN_LINES * down[_HUMP].mean():
            return ()
        gains, upper = np.ones_like(down), down[_TROUGH.start :]
        gains[_TROUGH.start :] = np.minimum.accumulate(upper) / upper
        weights = np.roll(np.fft.irfft(1 + share * (gains - 1)), _REACH)[: 2 * _REACH + 1]
        return tuple((weights / weights.sum()).tolist())


def _spectra(sample: Sample) -> Floats:
    """Across and down: the power at each frequency in the median tile."""
    picture, window = sample.centres[0], np.hanning(_SIDE).astype(np.float32)
    tiles = sliding_window_view(picture, (_SIDE, _SIDE))[::_SIDE, ::_SIDE].reshape(-1, _SIDE, _SIDE)
    lines = np.stack([tiles, tiles.mT])[:, :, ::4]
    powers = abs(np.fft.rfft((lines - lines.mean(3, keepdims=True)) * window)) ** 2 / (window @ window)
    usual: Floats = np.median(powers.mean(2), 1)
    return usual


def _rise(spectrum: Floats) -> float:
    return float(spectrum[_HUMP].mean() / spectrum[_TROUGH].min())
