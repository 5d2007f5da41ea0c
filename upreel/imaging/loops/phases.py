"""Sines and cosines by a polynomial, which is worked out for many numbers at once."""

import math

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled, inlined

_ZERO, _ONE, _TWO, _FOUR = np.array([0, 1, 2, 4], np.float32)
# Of sin(x * pi / 2) / x, in powers of x squared, highest first.
_SINE = tuple(
    np.float32((-1) ** n * (math.pi / 2) ** (2 * n + 1) / math.factorial(2 * n + 1)) for n in range(5, -1, -1)
)


@compiled
def phases(turns: Floats) -> Floats:
    count, channels, height, width = turns.shape
    result = np.empty((count, 2 * channels, height, width), np.float32)
    for n, c in np.ndindex(count, channels):
        own, sines, cosines = turns[n, c].ravel(), result[n, c].ravel(), result[n, channels + c].ravel()
        for at in range(len(own)):
            quarters = (own[at] - np.rint(own[at])) * _FOUR
            sines[at] = quarter_sine(max(min(quarters, _TWO - quarters), -_TWO - quarters))
            cosines[at] = quarter_sine(_ONE - abs(quarters))
    return result


@inlined
def quarter_sine(x: np.float32) -> np.float32:
    """Of so many quarter turns, from -1 to 1."""
    total = _ZERO
    for coefficient in _SINE:
        total = total * (x * x) + coefficient
    return np.float32(total * x)
