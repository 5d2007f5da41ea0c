"""Separating what was meant (a fade, a pan) from what was not (flicker, shake).

A series is frames x terms. A gauge is places x terms: what each term does at some places of the picture.
"""

from collections.abc import Iterable

import numpy as np

from upreel.plan.series import Floats

_LOCAL_FRAMES = 96
"""A fault's size is judged over about this many frames, so that a fade or a jolt is a minority of them."""
_PULLS, _OVERSHOOT = 3, 1.5
"""Smoothing flattens an excess, so it is taken up a few times, and by more than it is."""


def smooth(series: Floats, sigma: float) -> Floats:
    """Local linear regression with Gaussian weights. Unlike a blur, it keeps a ramp right up to its ends."""
    reach = min(round(3 * sigma), len(series) - 1)
    if not reach:
        return series
    lags = np.arange(-reach, reach + 1)
    weights = np.exp(-((lags / sigma) ** 2) / 2)

    def moment(values: Floats, power: int) -> Floats:
        return np.convolve(values, weights * lags**power)[reach:-reach]

    total, first, second = (moment(np.ones(len(series)), power) for power in range(3))
    fits = [second * moment(term, 0) - first * moment(term, 1) for term in series.T]
    smoothed: Floats = (fits / (total * second - first**2)).T
    return smoothed


def departure(series: Floats, widest: float, limits: Iterable[tuple[float, Floats]], gauge: Floats) -> Floats:
    """How far a series is from its trend.

    The trend is the series smoothed over `widest` frames. Then, for each narrower sigma and its limit in
    each frame, the trend takes up whatever is left at that scale and is larger than the limit. So the
    trend is stiff wherever it can be, and yet turns sharply where a fade or a pan begins.
    """
    left = series - smooth(series, widest)
    for sigma, limit in limits:
        slow = smooth(left, sigma)
        left -= slow * share_above(magnitude(slow, gauge), limit)[:, None]
    return left


def slack(series: Floats, widest: float, limits: Iterable[tuple[float, Floats]], gauge: Floats) -> Floats:
    """As `departure`, but the trend gives way only by the excess over each limit, and gently.

    It cuts corners where the other turns sharply. The eye forgives that in a camera's path, but not a kink.
    """
    left = series - smooth(series, widest)
    for sigma, limit in limits:
        for _ in range(_PULLS):
            slow = smooth(left, sigma / 2)
            excess = slow * (1 - limit / (magnitude(slow, gauge) + 1e-9)).clip(0)[:, None]
            left -= _OVERSHOOT * smooth(excess, sigma)
    return left


def magnitude(series: Floats, gauge: Floats) -> Floats:
    """Each frame's root mean square effect over the places of the gauge."""
    effect: Floats = np.sqrt(abs(np.vecdot(series @ (gauge.T @ gauge), series)) / len(gauge))
    return effect


def share_above(size: Floats, limit: Floats) -> Floats:
    """A smooth step from 0 well below the limit to 1 well above it. A hard one would itself be a jolt."""
    share: Floats = size**6 / (size**6 + limit**6 + 1e-30)
    return share


def local_median(sizes: Floats, frames: int) -> Floats:
    """The median of the sizes near each of so many frames."""
    blocks = np.array_split(sizes, max(1, len(sizes) // _LOCAL_FRAMES))
    centres = (np.arange(len(blocks)) + 0.5) * frames / len(blocks)
    return np.interp(np.arange(frames), centres, [np.median(block) for block in blocks])
