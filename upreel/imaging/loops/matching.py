"""The inner sums of `optical_flow`, which says what each one means."""

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled
from upreel.imaging.loops.filters import copy, padded

_ONE, _QUARTER = np.float32(1), np.float32(1 / 4)


@compiled
def cells(planes: Floats, side: int) -> Floats:
    count, channels, height, width = planes.shape
    result = np.empty((count, channels, side**2, height // side, width // side), np.float32)
    for n, c, y, x in np.ndindex(count, channels, height, side):
        copy(planes[n, c, y, x::side], result[n, c, y % side * side + x, y // side])
    return result


@compiled
def shifted_differences(now: Floats, then: Floats, radius: int) -> Floats:
    count, _, height, width = now.shape
    span = 2 * radius + 1
    result = np.empty((count, span**2, height // 2, width // 2), np.float32)
    field, row = np.zeros((height + 2 * radius, width + 2 * radius), np.float32), np.empty(width, np.float32)
    for n in range(count):
        for y in range(height):
            copy(then[n, 0, y], field[radius + y, radius:-radius])
        for down, across, y in np.ndindex(span, span, height // 2):
            upper, lower, into = now[n, 0, 2 * y], now[n, 0, 2 * y + 1], result[n, down * span + across, y]
            moved_upper, moved_lower = field[2 * y + down, across:], field[2 * y + down + 1, across:]
            for x in range(width):
                row[x] = abs(moved_upper[x] - upper[x]) + abs(moved_lower[x] - lower[x])
            for x in range(width // 2):
                into[x] = (row[2 * x] + row[2 * x + 1]) * _QUARTER
    return result


@compiled
def mean_difference(first: Floats, second: Floats) -> Floats:
    count, samples, rows, columns = first.shape
    result, share = np.zeros((count, 1, rows, columns), np.float32), np.float32(1 / samples)
    for n, sample in np.ndindex(count, samples):
        one, other, into = first[n, sample].ravel(), second[n, sample].ravel(), result[n].ravel()
        for at in range(len(into)):
            into[at] += abs(one[at] - other[at]) * share
    return result


@compiled
def normal_equations(cells: Floats, moved: Floats, outlier: float) -> Floats:
    count, samples, rows, columns = moved.shape
    result = np.zeros((count, 6, rows, columns), np.float32)
    share, leniency = np.float32(1 / samples), np.float32(outlier**-2)
    change, weight = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for n, y, sample in np.ndindex(count, rows, samples):
        own, across, down = cells[n, 0, sample, y], cells[n, 1, sample, y], cells[n, 2, sample, y]
        for x in range(columns):
            change[x] = own[x] - moved[n, sample, y, x]
            weight[x] = share / (change[x] * change[x] * leniency + _ONE)
        pairs = (
            (across, across),
            (across, down),
            (down, down),
            (across, change),
            (down, change),
            (change, change),
        )
        for number, (first, second) in enumerate(pairs):
            into = result[n, number, y]
            for x in range(columns):
                into[x] += first[x] * weight[x] * second[x]
    return result


@compiled
def solve(sums: Floats, flow: Floats, boundary: float, sweeps: int) -> Floats:
    count, _, rows, columns = flow.shape
    result, steepness = flow.copy(), np.float32(boundary**-2)
    links, pulled = np.empty((4, rows, columns), np.float32), np.empty((3, columns), np.float32)
    for n, sweep in np.ndindex(count, sweeps):
        across, down = padded(result[n, 0], 1), padded(result[n, 1], 1)
        for y in range(rows):
            xx, xy, yy, pull = sums[n, 0, y], sums[n, 1, y], sums[n, 2, y], sums[n, 5, y]
            u, v, total = pulled[0], pulled[1], pulled[2]
            copy(sums[n, 3, y], u)
            copy(sums[n, 4, y], v)
            total[:] = 0
            for number, (row, column) in enumerate(((y, 1), (y + 2, 1), (y + 1, 0), (y + 1, 2))):
                link, other_u, other_v = links[number, y], across[row, column:], down[row, column:]
                if not sweep:
                    for x in range(columns):
                        gap_u, gap_v = other_u[x] - flow[n, 0, y, x], other_v[x] - flow[n, 1, y, x]
                        link[x] = pull[x] / ((gap_u * gap_u + gap_v * gap_v) * steepness + _ONE)
                for x in range(columns):
                    u[x] += link[x] * other_u[x]
                    v[x] += link[x] * other_v[x]
                    total[x] += link[x]
            new_u, new_v = result[n, 0, y], result[n, 1, y]
            for x in range(columns):
                wide, tall = xx[x] + total[x], yy[x] + total[x]
                inverse = _ONE / (wide * tall - xy[x] * xy[x])
                new_u[x], new_v[x] = (
                    (tall * u[x] - xy[x] * v[x]) * inverse,
                    (wide * v[x] - xy[x] * u[x]) * inverse,
                )
    return result
