"""The clues in a shot's pictures."""

from typing import NamedTuple

import numpy as np

from upreel.analysis.borders.overscan import find_gate
from upreel.analysis.borders.torn_lines import TornLines
from upreel.analysis.origin.analogue import color_detail, dark_edges, edge_clues
from upreel.analysis.origin.drawing import drawn_odds
from upreel.analysis.origin.picture import small_picture, tint_spread
from upreel.analysis.origin.weave import WeaveMeter
from upreel.analysis.planes import above_black
from upreel.analysis.sampling import SPARSE, Sample
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.frames import Size
from upreel.plan.finding import Clues, ramp
from upreel.plan.series import Floats

_MARGINS = np.s_[:, 12:-12, 16:-16]
_FEWEST_EDGES = 0.002  # of the pixels; a night sky or a wall could be painted or not
_MOST_EDGE_ROWS = 720
"""A taller picture's edges are judged in only some of its pixels."""


class _Measures(NamedTuple):
    color_across: float
    color_down: float
    tint_spread: float
    drawn: float
    blank_share: float
    """Of the pixels that have one of the three commonest levels."""
    crisp_share: float
    """Of the steps between pixels that are steep, as only a computer's are."""
    upright_share: float
    """Of the edges that run exactly across or down, as those of print and of windows do."""


class OriginMeter(ShotAnalyser[Clues]):
    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._weave, self._step = shot.analyser(WeaveMeter), -(-shot.format.size.height // _MOST_EDGE_ROWS)
        self._torn = TornLines(-(-shot.format.size.height // self._step))
        self._total: Floats | float = 0
        self._measures = shot.sample(self._measure, SPARSE)

    def _measure(self, sample: Sample) -> _Measures:
        lumas = [
            above_black(frame[0][:: self._step, :: self._step], sample.format) for frame in sample.frames[:2]
        ]
        self._torn.add(lumas[0][::-1], lumas[-1][::-1])
        self._total += lumas[0]
        picture = small_picture(sample.frames[0], sample.format, self._shot.pixel_aspect)[_MARGINS]
        above, luma, below = (
            sample.centres[0][start:][: len(sample.centres[0]) - 2 : 3] for start in range(3)
        )
        steps, counts = abs(np.diff(luma)), np.sort(np.bincount(luma.astype(int).ravel()))
        slopes = abs(np.array([luma[:, 2:] - luma[:, :-2], (below - above)[:, 1:-1]]))
        edges = slopes[:, slopes.max(0) > 30]
        return _Measures(
            color_detail(picture),
            color_detail(picture.swapaxes(1, 2)),
            tint_spread(picture[:, ::3, ::3], 0.98),
            drawn_odds(picture) if edges.shape[1] > _FEWEST_EDGES * luma.size else np.nan,
            counts[-3:].sum() / luma.size,
            np.count_nonzero(steps > 60) / (np.count_nonzero(steps > 12) + 100),
            np.count_nonzero(16 * edges.min(0) < edges.max(0)) / (edges.shape[1] + 100),
        )

    def result(self) -> Clues:
        usual = _Measures(*np.ma.median(np.ma.masked_invalid(self._measures), 0).filled(np.nan))
        average = np.asarray(self._total / len(self._measures), np.float32)
        return edge_clues(dark_edges(average), Size(*average.shape[::-1])) | {
            "perforations": bool(find_gate(average)),
            "black and white": ramp(usual.tint_spread, 3.5, 2),
            "weave": ramp(self._weave.result(), 0.0002, 0.0006),
            "head switching": self._torn.count() * self._step > 2,
            # DV's colour is as narrow across, but a tape's is averaged between lines as well.
            "smeared colour": ramp(usual.color_across, 0.22, 0.1) * ramp(usual.color_down, 0.5, 0.2),
            "crisp colour": ramp(usual.color_across, 0.25, 0.45),
            "ink and paint": ramp(usual.drawn, -3, 3),
            "blank areas": ramp(usual.blank_share, 0.15, 0.45),
            "crisp steps": ramp(usual.crisp_share, 0.15, 0.45),
            "upright edges": ramp(usual.upright_share, 0.22, 0.36),
        }
