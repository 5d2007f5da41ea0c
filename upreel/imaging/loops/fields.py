"""The inner sums of the deinterlacer, whose `features` and `wobble` say what each one means."""

import numpy as np

from upreel.imaging.loops.cells import deal
from upreel.imaging.loops.compiling import Floats, compiled, inlined
from upreel.imaging.loops.phases import quarter_sine

_ZERO, _HALF, _ONE, _TWO = np.array([0, 1 / 2, 1, 2], np.float32)


@compiled
def to_nearest_rows(vectors: Floats, first: int, distance: int) -> Floats:
    count, _, height, width = vectors.shape
    result, odd = np.empty((count, 2, (height - first + 1) // 2, width), np.float32), np.float32(distance % 2)
    for n, y in np.ndindex(count, result.shape[2]):
        across, down, lowering = (
            vectors[n, 0, first + 2 * y],
            vectors[n, 1, first + 2 * y],
            np.float32(first + y),
        )
        into_across, into_down = result[n, 0, y], result[n, 1, y]
        for x in range(width):
            into_across[x], into_down[x] = across[x], down[x] + _offset(down[x], odd) + lowering
    return result


@compiled
def innovations(found: Floats, cubic: Floats, vectors: Floats, first: int, distance: int) -> Floats:
    count, rows, width = found.shape
    result, odd = np.empty((count, 8, rows, (width + 1) // 2), np.float32), np.float32(distance % 2)
    lines = np.empty((4, width + 1), np.float32)
    offset, innovation, cos, sin = lines[0], lines[1], lines[2], lines[3]
    for n, y in np.ndindex(count, rows):
        base, slope, square, cube = cubic[n, 0, y], cubic[n, 1, y], cubic[n, 2, y], cubic[n, 3, y]
        down, sample = vectors[n, 1, first + 2 * y], found[n, y]
        for x in range(width):
            offset[x] = at = _offset(down[x], odd)
            cos[x], sin[x] = quarter_sine(_ONE - abs(at)), quarter_sine(at)
        for x in range(width):
            at = offset[x]
            innovation[x] = sample[x] - (base[x] + at * (slope[x] + at * (square[x] + at * cube[x])))
        for x in range(width):
            offset[x], innovation[x] = innovation[x] * cos[x], innovation[x] * sin[x]
        for number, line in enumerate(lines):
            line[width] = line[width - 1]
            deal(line, 2, result[n, 2 * number :], y)
    return result


@inlined
def _offset(down: np.float32, odd: np.float32) -> np.float32:
    apart = odd - down
    return np.float32(apart - np.floor(apart * _HALF) * _TWO - _ONE)


@compiled
def wobble(
    before: Floats, after: Floats, earlier: Floats, later: Floats, still: float, largest: float
) -> Floats:
    result, quickness, steepness = np.empty_like(before), np.float32(still**-2), np.float32(largest**-2)
    for n, y in np.ndindex(len(result), result.shape[2]):
        for c in range(2):
            a, b, aa, bb, into = (
                before[n, c, y],
                after[n, c, y],
                earlier[n, c, y],
                later[n, c, y],
                result[n, c, y],
            )
            for x in range(len(into)):
                one, two, three = a[x] - aa[x] * _HALF, b[x] - bb[x] * _HALF, (a[x] + b[x]) * _HALF
                into[x] = max(min(one, two, three), _ZERO) + min(max(one, two, three), _ZERO)
        au, av, bu, bv = before[n, 0, y], before[n, 1, y], after[n, 0, y], after[n, 1, y]
        u, v = result[n, 0, y], result[n, 1, y]
        for x in range(len(u)):
            moves = min(min(au[x] * au[x] + av[x] * av[x], bu[x] * bu[x] + bv[x] * bv[x]) * quickness, _ONE)
            size = (u[x] * u[x] + v[x] * v[x]) * steepness
            share = moves / (size * size + _ONE)
            u[x], v[x] = u[x] * share, v[x] * share
    return result
