"""Finds fading: blacks that have lifted, highlights that have sunk, and the casts of both.

Each dye of a film fades by its own amount, which moves that channel's black and white. So the darkest and
the brightest parts of a shot are assumed to have been neutral, and the colour they all share is the cast.
"""

import numpy as np

from upreel.analysis.borders.finder import ShotBorders
from upreel.analysis.origin.picture import tint_spread
from upreel.analysis.planes import above_black, shrink, to_levels
from upreel.analysis.sampling import Sample, Sampling
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.frames import Size
from upreel.plan.picture import Edges
from upreel.plan.series import Floats
from upreel.repairs.fade.finding import Cast, Fade

_GRID_POINTS = 16_000
_MARGIN = 0.04
"""The share of each side, within any borders, that is left out: corners and edges are often dark."""
_DEEP_BLACK = 5
"""Where the darkest parts of a well exposed picture lie."""
_BRIGHT_WHITE = 195
_MOST_BRIGHTENING, _MOST_GAIN = 1.3, 1.6
_MONOCHROME_SPREAD = 3.0  # levels
_CHROMA_TO_RGB = np.array([[0, -0.34, 1.73], [1.37, -0.7, 0]], np.float32)

# Piecewise linear curves, as inputs in levels and their outputs.
_MOST_LIFT = ([0, 50, 70, 130], [0, 50, 50, 0])
"""From the level of the darkest parts to the lift that is removed. Sky, snow and fog never had any black."""
_DAYLIGHT = ([50, 100], [0, 1])
"""From the level that a fifth of the picture exceeds, to the confidence that this is no night scene."""
_ONCE_BLACK = ([60, 90], [1, 0])
"""From the level of the darkest parts to the confidence that they were black."""
_FADED = ([0, 15], [0.4, 1])
"""From the lift to the confidence that the highlights' colour is a cast, and not a face's or a sunset's."""
_MOST_CAST = ([0, 22, 30, 55], [0, 22, 22, 0])
"""From a colour's strength to the cast that is removed. A vivid colour is the scene's own."""


class FadeAnalyser(ShotAnalyser[Fade | None]):
    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._borders = shot.analyser(ShotBorders)
        self._grids = shot.sample(_grid_points, Sampling(24))

    def result(self) -> Fade | None:
        # HDR's diffuse white lies far below its top level, so sound footage would look faded.
        if self._shot.hdr:
            return None
        pictures = _within(np.stack(self._grids, 1), self._borders.result(), self._shot.format.size)
        # Frames that are part of a fade to or from black say nothing of the levels.
        brightest = np.percentile(pictures[0], 99.5, axis=(1, 2))
        pictures = pictures[:, brightest >= 0.8 * np.median(brightest)]
        luma, chroma = pictures[0].ravel(), pictures[1:].reshape(2, -1).T
        shadows, dark, upper, bright, white = np.percentile(luma, [0.2, 3, 80, 95, 99.8]).tolist()
        if white - shadows < 20:
            return None

        # Fading lifts every channel, so a deep red, which has no green in it, shows that it has not happened.
        floor = np.percentile(luma + (chroma @ _CHROMA_TO_RGB).min(1), 0.2)
        black = float(np.interp(min(shadows - _DEEP_BLACK, 2 * floor), *_MOST_LIFT))
        daylight = float(np.interp(upper - black, *_DAYLIGHT))
        # A night scene's highlights stay at their level. Only daylight is brightened.
        brightened = white * np.clip(_BRIGHT_WHITE / white, 1, 1 + daylight * (_MOST_BRIGHTENING - 1))
        if monochrome := _is_monochrome(pictures):
            shadow_cast = highlight_cast = _rounded(chroma.mean(0))
        else:
            # Black has no colour until it is lifted, so the lift bounds the shadows' cast.
            most = 3 + 0.6 * black
            shadow_cast = _shared_cast(chroma[luma <= dark], np.interp(shadows, *_ONCE_BLACK), most)
            highlight_cast = _shared_cast(chroma[luma >= bright], np.interp(black, *_FADED) * daylight)
        fade = Fade(
            found=False,
            black=round(black, 1),
            white=round(white, 1),
            gain=round(min(brightened / (white - black), _MOST_GAIN), 3),
            shadow_cast=shadow_cast,
            highlight_cast=highlight_cast,
            monochrome=monochrome,
        )
        return fade.replace(found=bool(fade.faults()))


def _grid_points(sample: Sample) -> Floats:
    """Luma above black, and Cb and Cr about 0, on a grid of points. Averaging would hide the extremes."""
    frame, format = sample.frames[0], sample.format
    step = 4 * max(1, round((frame[0].size / _GRID_POINTS) ** 0.5 / 4))
    across, down = format.chroma_step
    chroma = np.array([plane[:: step // down, :: step // across] for plane in frame[1:]])
    luma = above_black(frame[0][None, ::step, ::step], format)
    return np.concatenate([luma, to_levels(chroma, format) - 128])


def _within(grids: Floats, borders: Edges, size: Size) -> Floats:
    """The part of planes x samples x rows x columns that lies inside the borders and the margin."""
    rows, columns = grids.shape[2:]
    shares = np.reshape(borders, (2, 2)) / size + _MARGIN
    (left, top), (right, bottom) = np.ceil(shares * (columns, rows)).astype(int)
    return grids[..., top : max(top + 1, rows - bottom), left : max(left + 1, columns - right)]


def _is_monochrome(pictures: Floats) -> bool:
    """Even one small coloured thing says that it is not."""
    # Neighbouring points are averaged, to quieten the chroma noise that tape and scanners add.
    averaged = np.array([shrink(np.concatenate(plane), 3) for plane in pictures])
    return tint_spread(averaged, 0.998) < _MONOCHROME_SPREAD


def _shared_cast(chroma: Floats, confidence: float, most: float = np.inf) -> Cast:
    """The cast that nearly all of these pixels share. If some of them are neutral, there is none."""
    typical = np.median(chroma, 0)
    direction = typical / (np.hypot(*typical) + 1e-6)
    strength = np.interp(np.percentile(chroma @ direction, 15), *_MOST_CAST)
    return _rounded(direction * confidence * min(most, strength))


def _rounded(cast: Floats) -> Cast:
    return round(float(cast[0]), 1), round(float(cast[1]), 1)
