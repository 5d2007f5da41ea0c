"""The inner sums of the tape repair, whose `jitter` and `network` say what each one means."""

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled
from upreel.imaging.loops.filters import copy, repeat_ends
from upreel.imaging.loops.vectors import WIDTH, load, load_whole, store, zeros

_EIGHTH, _QUARTER, _HALF, _ONE = np.array([1 / 8, 1 / 4, 1 / 2, 1], np.float32)


@compiled
def filtered(planes: Floats, weights: Floats) -> Floats:
    (count, height, width), reach = planes.shape, weights.shape[2] // 2
    result, line = np.empty_like(planes), np.zeros(width + 2 * reach + WIDTH, np.float32)
    for n, y in np.ndindex(count, height):
        copy(planes[n, y], line[reach : reach + width])
        repeat_ends(line[:-WIDTH], reach)
        for x in range(0, width, WIDTH):
            total = zeros()
            for tap in range(weights.shape[2]):
                total += load_whole(line, (x + tap,)) * weights[n, y, tap]
            store(result, (n, y, x), total)
    return result


@compiled
def fit_terms(narrow: Floats, slopes: Floats, unrelated: float) -> Floats:
    count, height, width = narrow.shape
    result, leniency = np.empty((2, count - 1, height), np.float32), np.float32(unrelated**-2)
    along, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    for n, y in np.ndindex(count - 1, height):
        own, other, own_slope, other_slope = narrow[0, y], narrow[n + 1, y], slopes[0, y], slopes[n + 1, y]
        for x in range(width):
            change, common = own[x] - other[x], (own_slope[x] + other_slope[x]) * _HALF
            weight = common / (change * change * leniency + _ONE)
            along[x], squares[x] = weight * change, weight * common
        result[0, n, y], result[1, n, y] = _total(along), _total(squares)
    return result


@compiled
def _total(row: Floats) -> np.float32:
    """By halves, which are added many at a time. It spoils the row."""
    length = len(row)
    while length > 1:
        half = length // 2
        length -= half
        far = row[length:]
        for x in range(half):
            row[x] += far[x]
    return np.float32(row[0])


@compiled
def moments(planes: Floats, reference: Floats) -> Floats:
    count, height, width = planes.shape
    result = np.empty((2, count, height // 2, width // 4), np.float32)
    sums, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    for n, y in np.ndindex(count, height // 2):
        upper, lower = planes[n, 2 * y], planes[n, 2 * y + 1]
        upper_reference, lower_reference = reference[2 * y], reference[2 * y + 1]
        for x in range(width):
            a, b = upper[x] - upper_reference[x], lower[x] - lower_reference[x]
            sums[x], squares[x] = a + b, a * a + b * b
        for row, into in ((sums, result[0, n, y]), (squares, result[1, n, y])):
            for x in range(len(into)):
                into[x] = (row[4 * x] + row[4 * x + 1] + row[4 * x + 2] + row[4 * x + 3]) * _EIGHTH
    return result


@compiled
def color_squares(chroma: Floats, reference: Floats) -> Floats:
    count, _, height, width = chroma.shape
    result, squares = np.empty((count, height, width // 2), np.float32), np.empty(width, np.float32)
    for n, y in np.ndindex(count, height):
        for x in range(0, width, WIDTH):
            blue = load(chroma, (n, 0, y, x)) - load(reference, (0, y, x))
            red = load(chroma, (n, 1, y, x)) - load(reference, (1, y, x))
            store(squares, (x,), blue * blue + red * red)
        into = result[n, y]
        for x in range(len(into)):
            into[x] = (squares[2 * x] + squares[2 * x + 1]) * _QUARTER
    return result
