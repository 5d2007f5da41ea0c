"""What each field shows: a picture, the same picture again, or what a player gives where nothing is recorded.

One field proves little. `video/decide/blanks.py` judges runs of them by their length and their sound.
"""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upreel.analysis.planes import above_black, median, pooled, to_levels
from upreel.analysis.registration import phase_spectrum
from upreel.frames import Frame, FrameFormat
from upreel.plan.footage import Screen
from upreel.plan.series import Floats, Integers

_SMALLEST_SIDE = 32
_MARGIN_DOWN, _MARGIN_ACROSS = 0.06, 0.14
"""Outside these lie head switching and side bars, which a player may show around anything."""
_SAMPLES, _CELLS = (48, 64), (12, 16)
_FLAT_LEVELS = 2.5
_MOST_MARKED_SHARE = 0.12
"""A player writes words such as PLAY near the top and the bottom of its screen. A title is in the middle."""
_BRIGHTEST_BLACK, _FAINTEST_SPECK = 24, 28
_BLUE_CB, _BLUE_CR = 180, 135
_FAINT_SNOW_LEVELS, _SNOW_LEVELS, _MOST_SNOW_CORRELATION = 4, 14, 0.15
_LEAST_SNOW_DENSITY = 0.6
"""The mean absolute deviation over the standard one. Sparks or stars on black give less than this."""
_PATCH, _LEAST_MATCH = 64, 9
"""In standard deviations of a phase correlation, which chance stays under."""
_MOST_HELD_DRIFT, _MOST_HELD_PEAK = 3, 12
"""In levels. An encoder redraws a frozen picture a little differently at each key frame."""
_CARD_SHARE = 0.5
"""A picture of which this much has one level is a card."""


class BlankMeter:
    def __init__(self) -> None:
        self._screens = array("b")
        self._anchor: Floats = np.empty(0)
        self._patch: Floats = np.empty(0)

    def add(self, frame: Frame, format: FrameFormat) -> bool:
        """Returns whether the frame shows a picture."""
        screens = [Screen.PICTURE] * 2
        if min(format.size) >= _SMALLEST_SIDE:
            fields = [_inner(frame[0][parity::2]) for parity in (0, 1)]
            samples = [above_black(_sampled(field), format) for field in fields]
            screens = [_screen(*each, frame, format) for each in zip(fields, samples, strict=True)]
            if Screen.SNOW in screens:
                verdict = self._snow_or_texture(above_black(fields[0], format))
                screens = [verdict if each == Screen.SNOW else each for each in screens]
            if self._is_held(cells := _cells(samples[0])) and screens == [Screen.PICTURE] * 2:
                is_card = np.mean(abs(cells - median(cells)) < _FLAT_LEVELS) > _CARD_SHARE
                screens = [Screen.CARD if is_card else Screen.HELD] * 2
        self._screens.extend(screens)
        return max(screens) < Screen.EMPTY

    def finish(self, peaks: Floats) -> Integers:
        """Source frames x 2. `peaks` are the greatest changes, which show the smallest moving thing."""
        screens = np.array(self._screens, np.int64).reshape(-1, 2)
        moves = peaks.max(axis=1) > _MOST_HELD_PEAK
        # A live picture of a still scene has noise in every frame.
        is_live = np.convolve(peaks.max(axis=1) < 1, np.ones(9))[4:-4] == 0
        screens[(moves | is_live)[:, None] & (screens < Screen.EMPTY)] = Screen.PICTURE
        return screens

    def _is_held(self, cells: Floats) -> bool:
        """It is compared with the first of its run, so that a slow fade or drift does not count."""
        if self._anchor.shape == cells.shape and abs(cells - self._anchor).max() < _MOST_HELD_DRIFT:
            return True
        self._anchor = cells
        return False

    def _snow_or_texture(self, field: Floats) -> Screen:
        """Snow is new each time. In a pan over gravel, a shift of the last such field explains this one."""
        top, left = (max(0, side - _PATCH) // 2 for side in field.shape)
        before, self._patch = self._patch, field[top : top + _PATCH, left : left + _PATCH]
        if before.shape != self._patch.shape:
            return Screen.SNOW
        correlation = np.fft.irfft2(phase_spectrum(self._patch) * phase_spectrum(before).conj())
        if correlation.max() < _LEAST_MATCH * correlation.std():
            return Screen.SNOW
        return Screen.PICTURE if correlation.argmax() else Screen.DOUBTFUL_SNOW


def _screen(field: NDArray[Any], samples: Floats, frame: Frame, format: FrameFormat) -> Screen:
    across = samples - median(samples, 1)
    cells = _cells(across)
    middle = np.s_[len(cells) // 4 : -(len(cells) // 4) or None]
    cells -= median(cells, 1)
    deviation = across.std()
    if deviation > _FAINT_SNOW_LEVELS and abs(cells[middle]).max() < 1.5 * deviation and _is_noise(across):
        if deviation > _SNOW_LEVELS:
            return Screen.SNOW
        if samples.mean() > _BRIGHTEST_BLACK and not _is_blue(frame, format):
            return Screen.DOUBTFUL_SNOW
    marked = abs(cells) > _FLAT_LEVELS + median(abs(across)) * 5 * (cells.size / across.size) ** 0.5
    if marked[middle].any() or marked.mean() > _MOST_MARKED_SHARE:
        return Screen.PICTURE
    # Only now is it worth looking at every pixel, for a star or a line of small print.
    rows = above_black(field, format)
    has_specks = np.ptp(rows, axis=1) > 2 * _FAINTEST_SPECK
    is_even = np.ptp(_cells(samples)[middle].mean(axis=1)) < 2 * _FLAT_LEVELS
    if is_even and not has_specks[len(rows) // 4 : -len(rows) // 4].any() and _is_blue(frame, format):
        return Screen.BLUE
    if marked.any() or has_specks.any():
        return Screen.PICTURE
    is_black = is_even and rows.mean(axis=1).max() < _BRIGHTEST_BLACK
    return Screen.BLACK if is_black else Screen.EMPTY


def _is_noise(across: Floats) -> bool:
    """Whether it is everywhere, and no row is like the next."""
    noise = across - across.mean()
    deviation = noise.std()
    is_uncorrelated = np.mean(noise[1:] * noise[:-1]) < _MOST_SNOW_CORRELATION * deviation**2
    return bool(is_uncorrelated and abs(noise).mean() > _LEAST_SNOW_DENSITY * deviation)


def _is_blue(frame: Frame, format: FrameFormat) -> bool:
    first, second, third = (np.median(to_levels(_sampled(plane), format)) for plane in frame)
    if format.matrix == "rgb":
        return bool(third - max(first, second) > 2 * (_BLUE_CB - 128))
    return bool(second > _BLUE_CB and third < _BLUE_CR)


def _inner(field: NDArray[Any]) -> NDArray[Any]:
    down, across = round(len(field) * _MARGIN_DOWN), round(field.shape[1] * _MARGIN_ACROSS)
    return field[down:-down, across:-across]


def _sampled(plane: NDArray[Any]) -> NDArray[Any]:
    return plane[:: max(1, len(plane) // _SAMPLES[0]), :: max(1, plane.shape[1] // _SAMPLES[1])]


def _cells(samples: Floats) -> Floats:
    return pooled(pooled(samples, 0, _CELLS[0]), 1, _CELLS[1])
