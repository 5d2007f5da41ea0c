"""The inner sums of the dust repair, whose `network` says what each one means."""

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled
from upreel.imaging.loops.vectors import WIDTH, load, store, zeros

_SIXTEENTH, _TWO, _SIX = np.array([1 / 16, 2, 6], np.float32)


def compressed(levels: Floats) -> Floats:
    return _compressed(levels.ravel()).reshape(levels.shape)


@compiled
def _compressed(levels: Floats) -> Floats:
    result = np.empty_like(levels)
    for at in range(len(levels)):
        result[at] = levels[at] / (np.sqrt(abs(levels[at]) + _SIX) * _TWO)
    return result


@compiled
def unrest(changes: Floats) -> Floats:
    count, height, width = changes.shape
    result, sums = (
        np.empty((2 * count, height // 4, width // 4), np.float32),
        np.empty((2, width), np.float32),
    )
    for n, row in np.ndindex(count, height // 4):
        for x in range(0, width, WIDTH):
            size = difference = zeros()
            for y in range(4 * row, 4 * row + 4):
                change = load(changes, (n, y, x))
                size += abs(change)
                difference += abs(change - load(changes, ((n + 1) % count, y, x)))
            store(sums, (0, x), size)
            store(sums, (1, x), difference)
        for own, into in ((sums[0], result[n, row]), (sums[1], result[count + n, row])):
            for x in range(len(into)):
                into[x] = (own[4 * x] + own[4 * x + 1] + own[4 * x + 2] + own[4 * x + 3]) * _SIXTEENTH
    return result
