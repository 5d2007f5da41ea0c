"""Elementary functions of vectors, to about five digits. LLVM would call the C library for each lane."""

import math

from upreel.imaging.loops.compiling import inlined
from upreel.imaging.loops.vectors import Vector, floor, sqrt


@inlined
def exp(values: Vector) -> Vector:
    """For values up to about 10: the series of a sixteenth, squared four times."""
    x = max(values, -20) * (1 / 16)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(4):
        power = power * power
    return power


@inlined
def log(values: Vector) -> Vector:
    """For values from about 0.001 to 1000: the series of the area tangent, for an eighth root."""
    root = sqrt(sqrt(sqrt(values)))
    x = (root - 1) / (root + 1)
    square = x * x
    return 16 * x * (1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 8)))))


@inlined
def sin_of_turns(turns: Vector) -> Vector:
    """The angle is first folded to within a quarter of a turn of 0."""
    x = (abs(turns - floor(turns + 0.75) + 0.25) - 0.25) * math.tau
    square = x * x
    return x * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040 - square * (1 / 362880)))))
