"""The inner sums of `optical_flow`, which says what each one means."""

import numpy as np

from upreel.imaging.loops.cells import deal
from upreel.imaging.loops.compiling import Floats, compiled
from upreel.imaging.loops.filters import copy, padded

_ONE, _HALF, _QUARTER = np.float32(1), np.float32(1 / 2), np.float32(1 / 4)


@compiled
def compressed(picture: Floats, brightness: Floats, knee: float) -> Floats:
    result, steepness = np.empty_like(picture), np.float32(1 / knee)
    own, level, into = picture.ravel(), brightness.ravel(), result.ravel()
    for at in range(len(into)):
        detail = own[at] - level[at]
        into[at] = detail / (abs(detail) * steepness + _ONE)
    return result


@compiled
def with_gradients(detail: Floats, side: int) -> Floats:
    count, _, height, width = detail.shape
    result = np.empty((count, 3, side**2, height // side, width // side), np.float32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    for n in range(count):
        picture = padded(detail[n, 0], 1)
        for y in range(height):
            above, level, below = picture[y], picture[y + 1], picture[y + 2]
            for x in range(width):
                across[x], down[x] = (level[x + 2] - level[x]) * _HALF, (below[x + 1] - above[x + 1]) * _HALF
            for number, row in enumerate((level[1:], across, down)):
                deal(row, side, result[n, number, y % side * side :], y // side)
    return result


@compiled
def shifted_differences(now: Floats, then: Floats, radius: int) -> Floats:
    count, _, height, width = now.shape
    span = 2 * radius + 1
    result = np.zeros((count, height // 2, width // 2, span**2), np.float32)
    # For each column, the rows of its window lie end to end, so that any pixel's window is one run.
    windows = np.zeros((width, (height + 2 * radius) * span), np.float32)
    for n in range(count):
        for x, y in np.ndindex(width, height):
            for other in range(max(0, x - radius), min(width, x + radius + 1)):
                windows[x, (y + radius) * span + radius + other - x] = then[n, 0, y, other]
        for y, x in np.ndindex(height, width):
            own, window, into = now[n, 0, y, x], windows[x, y * span :], result[n, y // 2, x // 2]
            for shift in range(len(into)):
                into[shift] += abs(window[shift] - own) * _QUARTER
    return result


@compiled
def blurred(costs: Floats, spacing: int) -> Floats:
    count, rows, columns, _ = costs.shape
    tall, result = np.empty_like(costs[0, 0]), np.empty_like(costs)
    for n, y in np.ndindex(count, rows):
        for x in range(columns):
            above, below = costs[n, max(y - spacing, 0), x], costs[n, min(y + spacing, rows - 1), x]
            _binomial(above, costs[n, y, x], below, tall[x])
        for x in range(columns):
            _binomial(
                tall[max(x - spacing, 0)], tall[x], tall[min(x + spacing, columns - 1)], result[n, y, x]
            )
    return result


@compiled
def _binomial(before: Floats, middle: Floats, after: Floats, into: Floats) -> None:
    for at in range(len(into)):
        into[at] = (before[at] + after[at] + (middle[at] + middle[at])) * _QUARTER


@compiled
def better(best: Floats, candidate: Floats, cost: Floats) -> Floats:
    result = np.empty_like(best)
    for n, c in np.ndindex(len(best), 3):
        tried, least, old = cost[n].ravel(), best[n, 2].ravel(), best[n, c].ravel()
        new, into = tried if c == 2 else candidate[n, c].ravel(), result[n, c].ravel()
        for at in range(len(into)):
            one, other = new[at], old[at]
            into[at] = one if tried[at] < least[at] else other
    return result


@compiled
def stays_inside(flow: Floats, side: int) -> Floats:
    count, _, rows, columns = flow.shape
    result, share = np.empty((count, 1, rows, columns), np.float32), np.float32(1 / side)
    for n, y in np.ndindex(count, rows):
        across, down, into = flow[n, 0, y], flow[n, 1, y], result[n, 0, y]
        for x in range(columns):
            u, v = (
                across[x] * share + np.float32(np.int32(x)) + _HALF,
                down[x] * share + np.float32(y) + _HALF,
            )
            into[x] = (u > 0) & (u < np.float32(columns)) & (v > 0) & (v < np.float32(rows))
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
