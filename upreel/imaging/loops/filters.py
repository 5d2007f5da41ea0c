"""The filters of `kernels`, a row at a time. Constants are float32, or the sums would be made in float64."""

import math

import numpy as np
from numpy.typing import NDArray

from upreel.imaging.loops.cells import interleave
from upreel.imaging.loops.compiling import Floats, compiled
from upreel.imaging.loops.vectors import WIDTH, load, load_whole, run_start, store, zeros

_HALF, _QUARTER, _SIXTEENTH = np.float32(1 / 2), np.float32(1 / 4), np.float32(1 / 16)


@compiled
def blur(planes: Floats, spacing: int = 1) -> Floats:
    height, width = planes.shape[2:]
    result, row = np.empty_like(planes), np.empty(width + 2 * spacing, np.float32)
    left, middle, right = row[:width], row[spacing:-spacing], row[2 * spacing :]
    for n, c, y in np.ndindex(planes.shape[:3]):
        above, level = planes[n, c, max(y - spacing, 0)], planes[n, c, y]
        below, into = planes[n, c, min(y + spacing, height - 1)], result[n, c, y]
        for x in range(width):
            middle[x] = above[x] + below[x] + (level[x] + level[x])
        repeat_ends(row, spacing)
        for x in range(width):
            into[x] = (left[x] + right[x] + (middle[x] + middle[x])) * _SIXTEENTH
    return result


@compiled
def median(planes: Floats) -> Floats:
    height, width = planes.shape[2:]
    result, row = np.empty_like(planes), np.empty(width + 2, np.float32)
    for n, c, y in np.ndindex(planes.shape[:3]):
        above, below = planes[n, c, max(y - 1, 0)], planes[n, c, min(y + 1, height - 1)]
        _middles(above, planes[n, c, y], below, row[1:-1])
        repeat_ends(row, 1)
        _middles(row[:-2], row[1:-1], row[2:], result[n, c, y])
    return result


def middle(planes: Floats) -> Floats:
    return _middle(planes.reshape(len(planes), -1)).reshape(planes.shape[1:])


@compiled
def _middle(planes: Floats) -> Floats:
    count, length = planes.shape
    result, runs = np.empty(length, np.float32), np.empty((count, WIDTH), np.float32)
    for x in range(0, length, WIDTH):
        for n in range(count):
            store(runs, (n, 0), load(planes, (n, x)))
        greatest = zeros()
        # Each pass of a bubble sort carries the greatest to the end, where it is dropped.
        for left in range(count, (count - 1) // 2, -1):
            greatest = load_whole(runs, (0, 0))
            for n in range(1, left):
                other = load_whole(runs, (n, 0))
                store(runs, (n - 1, 0), min(greatest, other))
                greatest = max(greatest, other)
        store(result, (x,), greatest)
    return result


def dilate(planes: Floats, across: int, down: int = 0) -> Floats:
    return _dilate(_stacked(planes), across, down).reshape(planes.shape)


@compiled
def _dilate(planes: Floats, across: int, down: int) -> Floats:
    count, height, width = planes.shape
    result, row = np.empty_like(planes), np.empty(width + 2 * across, np.float32)
    for n, y in np.ndindex(count, height):
        for x in range(0, width, WIDTH):
            greatest = load(planes, (n, y, x))
            for other in range(max(y - down, 0), min(y + down + 1, height)):
                greatest = max(greatest, load(planes, (n, other, x)))
            store(row, (x + across,), greatest)
        repeat_ends(row, across)
        for x in range(0, width, WIDTH):
            greatest = load(row, (x,))
            for step in range(1, 2 * across + 1):
                greatest = max(greatest, load(row, (x + step,)))
            store(result, (n, y, x), greatest)
    return result


def three_taps(planes: Floats, axis: int, spacing: int, taps: tuple[float, float, float]) -> Floats:
    down = axis % planes.ndim == planes.ndim - 2
    return _three_taps(_stacked(planes), down, spacing, *np.array(taps, np.float32)).reshape(planes.shape)


@compiled
def _three_taps(
    planes: Floats, down: bool, spacing: int, a: np.float32, b: np.float32, c: np.float32
) -> Floats:
    count, height, width = planes.shape
    result, row = np.empty_like(planes), np.empty(width + 2 * spacing, np.float32)
    for n, y in np.ndindex(count, height):
        level, into = planes[n, y], result[n, y]
        if down:
            before, after = planes[n, max(y - spacing, 0)], planes[n, min(y + spacing, height - 1)]
        else:
            copy(level, row[spacing:-spacing])
            repeat_ends(row, spacing)
            before, after = row, row[2 * spacing :]
        for x in range(width):
            into[x] = before[x] * a + after[x] * c + level[x] * b
    return result


def halve(planes: Floats) -> Floats:
    return _halve(_stacked(planes)).reshape(*planes.shape[:-2], planes.shape[-2] // 2, planes.shape[-1] // 2)


@compiled
def _halve(planes: Floats) -> Floats:
    count, height, width = planes.shape
    result = np.empty((count, height // 2, width // 2), np.float32)
    for n, y in np.ndindex(count, height // 2):
        upper, lower, into = planes[n, 2 * y], planes[n, 2 * y + 1], result[n, y]
        for x in range(len(into)):
            into[x] = ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1])) * _QUARTER
    return result


def _stacked(planes: Floats) -> Floats:
    """With three axes, since a loop is compiled anew for each number of them."""
    return planes.reshape(math.prod(planes.shape[:-2]), *planes.shape[-2:])


@compiled
def neighbours(planes: Floats, reach: int) -> Floats:
    count, channels, height, width = planes.shape
    result = np.empty((4, count, channels, height, width), np.float32)
    for n, c in np.ndindex(count, channels):
        picture = padded(planes[n, c], reach)
        for number, (top, left) in enumerate(((0, 1), (2, 1), (1, 0), (1, 2))):
            for y in range(height):
                for run in range(0, width, WIDTH):
                    x = run_start(run, width)
                    store(result, (number, n, c, y, x), load(picture, (y + top * reach, x + left * reach)))
    return result


@compiled
def rows_mixed(rows: Floats, taps: NDArray[np.int64], weights: Floats) -> Floats:
    count, _, width = rows.shape
    result = np.empty((count, len(taps), width), np.float32)
    for n, y in np.ndindex(count, len(taps)):
        for run in range(0, width, WIDTH):
            x, total = run_start(run, width), zeros()
            for tap in range(taps.shape[1]):
                total += load(rows, (n, taps[y, tap], x)) * weights[y, tap]
            store(result, (n, y, x), total)
    return result


@compiled
def columns_mixed(rows: Floats, firsts: NDArray[np.int64], weights: Floats, length: int) -> Floats:
    """Each band is one vector of outputs. Four rows share its weights, and hide each other's latency."""
    result, last = np.empty((len(rows), length), np.float32), len(rows) - 1
    for top in range(0, len(rows), 4):
        ys = top, min(top + 1, last), min(top + 2, last), min(top + 3, last)
        for band in range(len(firsts)):
            a = b = c = d = zeros()
            for tap in range(weights.shape[1]):
                x, weight = np.uint64(firsts[band] + tap), load_whole(weights, (band, tap, 0))
                a, b = a + weight * rows[ys[0], x], b + weight * rows[ys[1], x]
                c, d = c + weight * rows[ys[2], x], d + weight * rows[ys[3], x]
            for y, total in zip(ys, (a, b, c, d)):  # noqa: B905
                store(result, (y, band * WIDTH), total)
    return result


@compiled
def to_bytes(planes: Floats, unit: int) -> NDArray[np.uint8]:
    result, scale = np.empty(planes.shape, np.uint8), np.float32(unit)
    own, into = planes.ravel(), result.ravel()
    for at in range(len(into)):
        into[at] = np.int32(within(own[at] * scale + _HALF, np.float32(0), np.float32(255)))
    return result


@compiled
def enlarge(planes: Floats, factor: int) -> Floats:
    count, channels, height, width = planes.shape
    result = np.empty((count, channels, height * factor, width * factor), np.float32)
    offsets = [np.float32((phase + 0.5) / factor - 0.5) for phase in range(factor)]
    row, phases = np.empty(width + 2, np.float32), np.empty((factor, 1, width), np.float32)
    wide = np.empty((height, width * factor), np.float32)
    for n, c in np.ndindex(count, channels):
        for y in range(height):
            copy(planes[n, c, y], row[1:-1])
            repeat_ends(row, 1)
            for phase, offset in enumerate(offsets):
                _lerp(row[1:-1], row[:-2] if offset < 0 else row[2:], abs(offset), phases[phase, 0])
            interleave(phases, 0, factor, wide[y])
        for y, phase in np.ndindex(height, factor):
            other = max(y - 1, 0) if offsets[phase] < 0 else min(y + 1, height - 1)
            _lerp(wide[y], wide[other], abs(offsets[phase]), result[n, c, y * factor + phase])
    return result


@compiled
def padded(plane: Floats, margin: int) -> Floats:
    """H x W, with its edge repeated on every side."""
    height, width = plane.shape
    result = np.empty((height + 2 * margin, width + 2 * margin), np.float32)
    for y in range(len(result)):
        copy(plane[min(max(y - margin, 0), height - 1)], result[y, margin:-margin])
        repeat_ends(result[y], margin)
    return result


@compiled
def copy(row: Floats, into: Floats) -> None:
    """Numba's assignment to a slice is several times slower, to run and to compile."""
    for x in range(len(into)):
        into[x] = row[x]


@compiled
def within(value: np.float32, least: np.float32, most: np.float32) -> np.float32:
    """NaN becomes the least."""
    value = value if value > least else least
    return value if value < most else most


@compiled
def repeat_ends(row: Floats, margin: int) -> None:
    for x in range(margin):
        row[x], row[-1 - x] = row[margin], row[-1 - margin]


@compiled
def _middles(first: Floats, second: Floats, third: Floats, into: Floats) -> None:
    for x in range(len(into)):
        into[x] = min(max(second[x], min(first[x], third[x])), max(first[x], third[x]))


@compiled
def _lerp(start: Floats, end: Floats, share: np.float32, into: Floats) -> None:
    for x in range(len(into)):
        into[x] = start[x] + (end[x] - start[x]) * share
