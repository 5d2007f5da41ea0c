"""The inner sums of `optical_flow`, which says what each one means."""

import numpy as np
from numpy.typing import NDArray

from upreel.imaging.loops.compiling import Floats, compiled, merged
from upreel.imaging.loops.filters import copy, padded
from upreel.imaging.loops.sampling import MARGIN, linear, spread
from upreel.imaging.loops.vectors import WIDTH, load, run_start, store, zeros

_ONE, _HALF, _QUARTER, _SIXTEENTH = np.array([1, 1 / 2, 1 / 4, 1 / 16], np.float32)


@compiled
def compressed(picture: Floats, brightness: Floats, knee: float) -> Floats:
    result, steepness = np.empty_like(picture), np.float32(1 / knee)
    own, level, into = picture.ravel(), brightness.ravel(), result.ravel()
    for at in range(len(into)):
        detail = own[at] - level[at]
        into[at] = detail / (abs(detail) * steepness + _ONE)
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
    count, rows, columns, shifts = costs.shape
    tall, result = np.empty_like(costs[0, 0]), np.empty_like(costs)
    for n, y in np.ndindex(count, rows):
        above, below = max(y - spacing, 0), min(y + spacing, rows - 1)
        for x in range(columns):
            for run in range(0, shifts, WIDTH):
                at = run_start(run, shifts)
                outer = load(costs, (n, above, x, at)) + load(costs, (n, below, x, at))
                store(tall, (x, at), outer + load(costs, (n, y, x, at)) * 2)
        for x in range(columns):
            left, right = max(x - spacing, 0), min(x + spacing, columns - 1)
            for run in range(0, shifts, WIDTH):
                at = run_start(run, shifts)
                outer = load(tall, (left, at)) + load(tall, (right, at))
                store(result, (n, y, x, at), (outer + load(tall, (x, at)) * 2) * _SIXTEENTH)
    return result


@compiled
def cheapest(narrow: Floats, wide: Floats, weight: float, priors: Floats) -> NDArray[np.int64]:
    result, costs = np.zeros(narrow.shape[:3], np.int64), np.empty(narrow.shape[3], np.float32)
    share = np.float32(weight)
    for n, y, x in np.ndindex(result.shape):
        for shift in range(len(costs)):
            costs[shift] = narrow[n, y, x, shift] + wide[n, y, x, shift] * share + priors[n, shift]
        least = costs[0]
        for shift in range(len(costs)):
            if costs[shift] < least:
                least, result[n, y, x] = costs[shift], shift
    return result


@compiled
def better(best: Floats, candidate: Floats, cost: Floats) -> Floats:
    count, _, rows, columns = best.shape
    for n, y in np.ndindex(count, rows):
        for x in range(columns):
            if cost[n, 0, y, x] < best[n, 2, y, x]:
                best[n, 0, y, x], best[n, 1, y, x] = candidate[n, 0, y, x], candidate[n, 1, y, x]
                best[n, 2, y, x] = cost[n, 0, y, x]
    return best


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
def mismatch(now: Floats, then: Floats, flow: Floats) -> Floats:
    count, _, rows, columns = flow.shape
    width, result = now.shape[3], np.empty((count, 1, rows, columns), np.float32)
    side, vectors, sums = width // columns, np.empty((2, width), np.float32), np.empty((1, width), np.float32)
    for n in range(count):
        picture = padded(then[n, 0], MARGIN)
        for row in range(rows):
            spread(flow, n, row, vectors)
            for run in range(0, width, WIDTH):
                x, total = run_start(run, width), zeros()
                across, down = load(vectors, (0, x)), load(vectors, (1, x))
                for y in range(row * side, (row + 1) * side):
                    total += abs(load(now, (n, 0, y, x)) - linear(picture, y, x, across, down))
                store(sums, (0, x), total)
            _cell_means(sums, result, n, row)
    return result


@compiled
def normal_equations(now: Floats, then: Floats, flow: Floats, outlier: float) -> Floats:
    count, _, rows, columns = flow.shape
    width, result = now.shape[3], np.empty((count, 6, rows, columns), np.float32)
    side, vectors, sums = width // columns, np.empty((2, width), np.float32), np.empty((6, width), np.float32)
    leniency = outlier**-2
    for n in range(count):
        own, picture = padded(now[n, 0], 1), padded(then[n, 0], MARGIN)
        for row in range(rows):
            spread(flow, n, row, vectors)
            for run in range(0, width, WIDTH):
                x = run_start(run, width)
                u, v = load(vectors, (0, x)), load(vectors, (1, x))
                xx = xy = yy = xt = yt = tt = zeros()
                for y in range(row * side, (row + 1) * side):
                    across = (load(own, (y + 1, x + 2)) - load(own, (y + 1, x))) * 0.5
                    down = (load(own, (y + 2, x + 1)) - load(own, (y, x + 1))) * 0.5
                    change = load(own, (y + 1, x + 1)) - linear(picture, y, x, u, v)
                    weight = 1 / (change * change * leniency + 1)
                    wx, wy, wt = across * weight, down * weight, change * weight
                    xx, xy, yy = xx + wx * across, xy + wx * down, yy + wy * down
                    xt, yt, tt = xt + wx * change, yt + wy * change, tt + wt * change
                for number, total in enumerate((xx, xy, yy, xt, yt, tt)):
                    store(sums, (number, x), total)
            _cell_means(sums, result, n, row)
    return result


@merged
def _cell_means(sums: Floats, into: Floats, n: int, row: int) -> None:
    """From the sums down each column of a row of cells."""
    side = sums.shape[1] // into.shape[3]
    for c in range(len(sums)):
        for x in range(into.shape[3]):
            if side == 1:
                into[n, c, row, x] = sums[c, x]
            elif side == 2:
                into[n, c, row, x] = (sums[c, 2 * x] + sums[c, 2 * x + 1]) * _QUARTER
            else:
                total = sums[c, 4 * x] + sums[c, 4 * x + 1] + sums[c, 4 * x + 2] + sums[c, 4 * x + 3]
                into[n, c, row, x] = total * _SIXTEENTH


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
