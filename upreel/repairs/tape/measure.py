"""Measures the faults of tape in any shot. Its origin then says whether they are a tape's."""

from array import array

import numpy as np

from upreel.analysis.blemishes import find_blemishes
from upreel.analysis.noise import chroma_noise, sample_noise
from upreel.analysis.planes import to_levels
from upreel.analysis.sampling import SPARSE, TILED, Sampling
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.analysis.subcarrier import SubcarrierMeter
from upreel.frames import Frame
from upreel.repairs.tape.chroma_delay import chroma_delay, edge_correlations
from upreel.repairs.tape.finding import Tape
from upreel.repairs.tape.time_base import accelerations, line_jitter

_SAMPLING = Sampling(7, tiled=True)
_HUE_BANDS = 8
_DELAY_RANGE = ((-4, 0), (8, 3))
"""The least and the most, in pixels across and down. A comb filter can only move colour down."""

_DROPOUT_SHARE, _FEWEST_DROPOUTS = 0.008, 4  # of the tiles judged

# The least of each fault that is mended.
_LEAST_JITTER, _LEAST_JUMP, _LEAST_DELAY = 0.15, 2, 0.5  # pixels
_LEAST_HUE_SWING = 1.5  # levels
_SENSOR_LUMA_NOISE, _SENSOR_CHROMA_NOISE = 3.0, 0.8  # levels; the model removes less and keeps more detail


class TapeAnalyser(ShotAnalyser[Tape]):
    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._luma_noise = shot.sample(sample_noise, SPARSE)
        self._chroma_noise = shot.sample(chroma_noise, TILED)
        self._blemishes = shot.sample(find_blemishes, TILED)
        self._jitter = shot.sample(line_jitter, _SAMPLING)
        self._accelerations = shot.sample(accelerations, _SAMPLING)
        self._edge_correlations = shot.sample(edge_correlations, _SAMPLING)
        self._subcarrier = shot.analyser(SubcarrierMeter)
        self._band_colors = array("f")

    def add_frame(self, frame: Frame) -> None:
        for plane in frame[1:]:
            lines = plane[: len(plane) // _HUE_BANDS * _HUE_BANDS, :: -(-plane.shape[1] // 24)]
            self._band_colors.extend(to_levels(lines.reshape(_HUE_BANDS, -1).mean(1), self._shot.format))

    def result(self) -> Tape:
        if not self._jitter:
            return Tape(found=False)
        luma = round(float(np.median([noise.floor for noise in self._luma_noise])), 2)
        chroma, streaks = np.median(self._chroma_noise, 0).round(2).tolist()
        jitter = round(float(np.median(self._jitter)), 2)
        judged, specks, dropouts = np.sum([each[:3] for each in self._blemishes], 0).tolist()
        delays = [chroma_delay(np.sum(axis, 0)) for axis in zip(*self._edge_correlations, strict=True)]
        across, down = (_zero_below(delay, _LEAST_DELAY) for delay in np.clip(delays, *_DELAY_RANGE))
        return Tape(
            # Grain can be as strong as a sensor's noise, and is kept. Only a video camera makes fields.
            found=self._shot.deinterlaced and luma >= _SENSOR_LUMA_NOISE and chroma >= _SENSOR_CHROMA_NOISE,
            luma_noise=luma,
            chroma_noise=chroma,
            # A composite signal's rainbows are drawn out along the lines too.
            streaks=0 if self._subcarrier.result() else streaks,
            hue_swing=_zero_below(self._hue_swing(), _LEAST_HUE_SWING),
            lag=(across, down),
            jitter=_zero_below(jitter, _LEAST_JITTER),
            weak_sync=self._weak_sync(),
            # A horizontal hair on film looks like a dropout, but such hairs are never most of a film's dirt.
            dropouts=dropouts >= max(_FEWEST_DROPOUTS, judged * _DROPOUT_SHARE, specks),
        )

    def _weak_sync(self) -> bool:
        """A shaken camera moves the whole picture. Weak sync moves only its top, or only up and down."""
        top, lower, down = np.median(self._accelerations, 0)
        return bool(max(top, down) >= _LEAST_JUMP + 3 * lower)

    def _hue_swing(self) -> float:
        """The 99th percentile of how far a band of lines departs from its colour in the frames around."""
        colors = np.array(self._band_colors).reshape(-1, 2 * _HUE_BANDS)
        departures = colors[1:-1] - np.median([colors[:-2], colors[1:-1], colors[2:]], 0)
        return float(np.quantile(abs(departures).max(1), 0.99))


def _zero_below(measured: float, least: float) -> float:
    return round(float(measured), 2) if abs(measured) >= least else 0
