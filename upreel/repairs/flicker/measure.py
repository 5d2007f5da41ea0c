"""Finds flicker: the part of a shot's changes in exposure that soon reverses, as a change of light does not.

A step is the change from one frame to the next, in the terms of `finding`.
"""

from array import array

import numpy as np

from upreel.analysis import trend
from upreel.analysis.motion import GlobalMotion
from upreel.analysis.planes import WHITE, Booleans
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.frames import Frame
from upreel.plan.series import Floats
from upreel.repairs.flicker.exposure import chroma_thumbnail, luma_terms, measure_step
from upreel.repairs.flicker.finding import CHROMA_TERMS, CHROMA_UNIT, LUMA_TERMS, NODES, Flicker
from upreel.repairs.flicker.light import light_of

_FEWEST_PICTURES = 8
"""In fewer, flicker cannot be told from a change of light."""
_WIDEST_SIGMA = 32
_STRETCH_FRAMES, _MARGIN_FRAMES = 3840, 384
"""Frames further away than the margin do not bear on a correction."""
_LIMIT = 2.5
"""A residual that is over this many times what flicker would leave is a change of light."""
_SLOW_FLICKER_LIMIT = 25
"""Added to that limit where flicker is slow, and so drifts far before it reverses."""
_FADE_LEVELS = 16
"""No flicker stays this far from the trend for several frames."""
_OSCILLATION_FRAMES = 8
_FLASH_LEVELS, _FLASH_RATIO = 12, 4
"""A step that exceeds so many levels plus so many times the usual step is a flash, or a light switched on."""
_AFTERGLOW_FRAMES = 6
_LEAST_LEVELS, _LEAST_ERRORS = 0.5, 0.7
"""Flicker is found where the steps vary by more than so many levels plus so many times the fit's error."""
_MOST_ERROR = 4.5
"""In levels. Where frames match worse than this, as in a gunfight, flashes are likelier than flicker."""
_LEAST_CHROMA_LEVELS = 0.3


class FlickerAnalyser(ShotAnalyser[Flicker | None]):
    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._motion = shot.analyser(GlobalMotion)
        self._steps = array("f")
        self._chroma: Floats | None = None
        self._tone_moments = np.zeros(3)

    def add_frame(self, frame: Frame) -> None:
        lumas = self._motion.result()
        before, self._chroma = self._chroma, chroma_thumbnail(frame, self._shot.format, lumas.after.shape)
        if before is not None:
            step = measure_step(lumas, before, self._chroma)
            self._steps.extend([*step.luma, *step.chroma, step.error, step.mottle])
        tones = lumas.after[lumas.after > 4] / WHITE
        self._tone_moments += np.array([len(tones), tones.sum(), tones @ tones])

    def result(self) -> Flicker | None:
        steps = np.array(self._steps, np.float32).reshape(-1, LUMA_TERMS + CHROMA_TERMS + 2)
        if len(steps) < 2 or not self._tone_moments[0]:
            return None
        luma, chroma, (errors, mottles) = steps[:, :LUMA_TERMS], steps[:, LUMA_TERMS:-2], steps[:, -2:].T
        luma_projection, chroma_projection = self._projections()
        flashes = _flashes(trend.magnitude(luma, luma_projection))
        steps[:, :-2] *= 1 - flashes[:, None]
        error = trend.local_median(errors + mottles, len(steps))
        flickers = _variation(luma, luma_projection) > _LEAST_LEVELS + _LEAST_ERRORS * error
        flickers &= error < _MOST_ERROR
        luma_corrections = _corrections(luma, luma_projection, flickers)
        # Chroma is left exact unless it has flicker of its own.
        tinted = np.median(_variation(chroma, chroma_projection)) > _LEAST_CHROMA_LEVELS
        light = light_of(luma @ luma_projection[NODES:].T, chroma @ chroma_projection.T)
        found = len(steps) + 1 >= _FEWEST_PICTURES and flickers.mean() > 0.25 and not light.is_in_scene
        return Flicker.of(
            np.column_stack([luma_corrections, _corrections(chroma, chroma_projection, flickers) * tinted]),
            found=found,
            is_plain=found
            and len(steps) >= 2 * _FEWEST_PICTURES
            and bool(flickers.all())
            and light.is_exposure,
            levels=float(np.sqrt(np.mean(trend.magnitude(luma_corrections, luma_projection) ** 2))),
            mottle=float(np.median(mottles)),
        )

    def _projections(self) -> tuple[Floats, Floats]:
        """What the terms do to a dark and a light tone of this shot at every node, and to a mild colour."""
        mean, square = self._tone_moments[1:] / self._tone_moments[0]
        spread = np.sqrt(abs(square - mean**2))
        tones = np.repeat([mean - spread, mean + spread], NODES).clip(0, 1)
        luma, chroma = (
            luma_terms(tones, np.tile(np.eye(NODES), (2, 1))),
            np.diag([12 / CHROMA_UNIT, mean, mean]),
        )
        return luma.astype(np.float32), chroma.astype(np.float32)


def _flashes(sizes: Floats) -> Floats:
    """From 0 to 1 for each step: whether it is a flash or its afterglow, and so is not to be undone."""
    usual = trend.local_median(sizes, len(sizes))
    flashes = trend.smooth_step(sizes, _FLASH_LEVELS + _FLASH_RATIO * usual)
    recent = np.convolve(flashes, np.ones(_AFTERGLOW_FRAMES))[: len(sizes)].clip(max=1)
    kept: Floats = np.maximum(flashes, recent * trend.smooth_step(sizes, 2 * usual))
    return kept


def _variation(steps: Floats, projection: Floats) -> Floats:
    """How much one step typically differs from the next, near each frame. In a fade they are all alike."""
    return trend.local_median(trend.magnitude(np.diff(steps, axis=0), projection), len(steps))


def _corrections(steps: Floats, projection: Floats, flickers: Booleans) -> Floats:
    """For each frame, the change that takes its exposure to the trend. A long shot is taken in stretches."""
    corrections = np.empty((len(steps) + 1, steps.shape[1]), np.float32)
    for start in range(0, len(corrections), _STRETCH_FRAMES):
        around = slice(max(0, start - _MARGIN_FRAMES), start + _STRETCH_FRAMES + _MARGIN_FRAMES)
        found = _stretch_corrections(steps[around].astype(float), projection, flickers[around])
        corrections[start : start + _STRETCH_FRAMES] = found[start - around.start :][:_STRETCH_FRAMES]
    return corrections


def _stretch_corrections(steps: Floats, projection: Floats, flickers: Booleans) -> Floats:
    exposure = np.cumsum(np.pad(steps, ((1, 0), (0, 0))), 0)
    amplitude = trend.local_median(_oscillation(steps, projection), len(exposure))
    flickers_nearby = trend.smooth(flickers[:, None] * 1.0, _WIDEST_SIGMA)[:, 0].clip(0, 1)
    slow = _slow_flicker(steps, exposure, projection) * flickers_nearby
    limit = amplitude * (_LIMIT + _SLOW_FLICKER_LIMIT * np.append(slow[0], slow))
    # Averaging over more frames leaves less of random flicker, so the limit falls as sigma grows.
    limits = [(sigma, limit / sigma**0.5) for sigma in (16, 8, 4, 2, 1)]
    return -trend.detrend_hard(exposure, _WIDEST_SIGMA, limits, projection)


def _slow_flicker(steps: Floats, exposure: Floats, projection: Floats) -> Floats:
    """From 0 to 1 for each step: whether flicker is slow there, with no fade nearby."""
    # If frames are independent, one step differs from the next by 1.73 times its size. Slow flicker has less.
    sizes = trend.local_median(trend.magnitude(steps, projection), len(steps))
    slow = np.interp(_variation(steps, projection) / (sizes + 1e-6), [1.4, 1.65], [1, 0])
    drift = trend.smooth(exposure, 2) - trend.smooth(exposure, _WIDEST_SIGMA)
    fading = trend.magnitude(drift, projection) > _FADE_LEVELS
    fades_nearby = np.convolve(fading, np.hanning(4 * _WIDEST_SIGMA + 1))[2 * _WIDEST_SIGMA :][: len(steps)]
    share: Floats = slow * (1 - 2 * fades_nearby).clip(0)
    return share


def _oscillation(steps: Floats, projection: Floats) -> Floats:
    """For each run of a few frames, the levels a frame that were gained and lost again within it."""
    effects = steps @ projection.T
    starts = np.arange(0, max(1, len(steps) - _OSCILLATION_FRAMES + 1), _OSCILLATION_FRAMES)
    undone = np.add.reduceat(abs(effects), starts) - abs(np.add.reduceat(effects, starts))
    levels: Floats = np.sqrt((undone**2).mean(1)) / np.diff(starts, append=len(steps))
    return levels
