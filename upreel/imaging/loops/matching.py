"""The twins of the slowest steps of `optical_flow`, and the constants that they share.

Inside the loop over a batch, pictures are 1 x H x W and flows are 2 x rows x columns.
"""

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled, inlined
from upreel.imaging.loops.filters import padded
from upreel.imaging.loops.sampling import MARGIN, linear, spread
from upreel.imaging.loops.vectors import WIDTH, Vector, evens, load, run_start, store, zeros

REACH = 3  # cells to the neighbours whose vectors are tried
SWITCH_GAIN = 0.95  # a neighbour's vector must lower the cost to this share, or noise would choose
SWITCH_COST = 0.04  # levels by which it must lower the cost besides
STILL_GAIN = 0.5  # the share to which no motion at all must lower the cost
OUTLIER_LEVELS = 6.0  # a difference of this size halves a sample's weight
NOISE_SMOOTHNESS = 0.5  # smoothness is raised by this for each squared level that motion does not explain
BOUNDARY = 0.3  # samples; neighbours whose vectors differ by more pull less on each other
SWEEPS = 3
TRUSTED_STEP = 1.0  # samples; a gradient says nothing of what lies further

_NEIGHBOURS = (0, 1), (2, 1), (1, 0), (1, 2)  # above, below, left and right, in a plane padded by 1


@compiled
def shift_costs(now: Floats, then: Floats, radius: int) -> Floats:
    (count, _, height, width), shifts = now.shape, 2 * radius + 1
    result = np.empty((count, shifts**2, height // 2, width // 2), np.float32)
    for n in range(count):
        other = padded(then[n], radius)
        for down, across, row in np.ndindex(shifts, shifts, height // 2):
            for x in range(0, width, 2 * WIDTH):
                total = zeros()
                for y in range(2 * row, 2 * row + 2):
                    for first, second in ((x, x + WIDTH), (x + 1, x + 1 + WIDTH)):
                        left = load(other, (0, y + down, first + across)) - load(now, (n, 0, y, first))
                        right = load(other, (0, y + down, second + across)) - load(now, (n, 0, y, second))
                        total += abs(evens(left, right))
                store(result, (n, down * shifts + across, row, x // 2), total * 0.25)
    return result


@compiled
def propagate(now: Floats, then: Floats, flow: Floats, both_ways: bool) -> Floats:
    count, _, rows, columns = flow.shape
    result, candidate = flow.copy(), np.empty_like(flow[0])
    for n in range(count):
        own, other, around = now[n], padded(then[n], MARGIN), padded(flow[n], REACH)
        least = _cost(own, other, flow[n])
        inside = _stays_inside(flow[n], own.shape[1] // rows)
        for y, run in np.ndindex(rows, -(-columns // WIDTH)):
            at = 0, y, run * WIDTH
            store(least, at, (load(least, at) * SWITCH_GAIN - SWITCH_COST) * load(inside, at))
        for top, left in _NEIGHBOURS:
            _copy(around, top * REACH, left * REACH, 1.0, candidate)
            _keep_better(candidate, _cost(own, other, candidate), 1.0, result[n], least)
        if both_ways:
            _copy(flow[n - count // 2], 0, 0, -1.0, candidate)
            _keep_better(candidate, _cost(own, other, candidate), 1.0, result[n], least)
        candidate.fill(0)
        _keep_better(candidate, _cost(own, other, candidate), STILL_GAIN, result[n], least)
    return result


@compiled
def _copy(flow: Floats, top: int, left: int, sign: float, into: Floats) -> None:
    for c, y in np.ndindex(into.shape[:2]):
        for x in range(0, into.shape[2], WIDTH):
            store(into, (c, y, x), load(flow, (c, top + y, left + x)) * sign)


@compiled
def _keep_better(candidate: Floats, cost: Floats, gain: float, best: Floats, least: Floats) -> None:
    for y in range(best.shape[1]):
        for x in range(best.shape[2]):
            if cost[0, y, x] < least[0, y, x] * np.float32(gain):
                best[0, y, x], best[1, y, x] = candidate[0, y, x], candidate[1, y, x]
                least[0, y, x] = cost[0, y, x]


@compiled
def _cost(own: Floats, other: Floats, flow: Floats) -> Floats:
    (_, rows, columns), width = flow.shape, own.shape[2]
    side, means = width // columns, np.empty((1, rows, columns), np.float32)
    vectors, sums = np.empty((2, width), np.float32), np.empty((1, width), np.float32)
    for row in range(rows):
        spread(flow, row, vectors)
        for run in range(0, width, WIDTH):
            x, total = run_start(run, width), zeros()
            u, v = load(vectors, (0, x)), load(vectors, (1, x))
            for y in range(row * side, (row + 1) * side):
                total += abs(load(own, (0, y, x)) - linear(other, 0, y, x, u, v))
            store(sums, (0, x), total)
        _cell_means(sums, means, row)
    return _blur(means)


@compiled
def refine(now: Floats, then: Floats, flow: Floats, smoothness: float) -> Floats:
    result = flow.copy()
    for n in range(len(flow)):
        sums = _normal_equations(padded(now[n], 1)[0], padded(then[n], MARGIN), flow[n])
        _solve(_blur(sums), smoothness, result[n])
    return result


@compiled
def _normal_equations(own: Floats, other: Floats, flow: Floats) -> Floats:
    (_, rows, columns), width = flow.shape, own.shape[1] - 2
    side, result = width // columns, np.empty((6, rows, columns), np.float32)
    vectors, sums = np.empty((2, width), np.float32), np.empty((6, width), np.float32)
    inside = _stays_inside(flow, side)
    for row in range(rows):
        spread(flow, row, vectors)
        for run in range(0, width, WIDTH):
            x = run_start(run, width)
            u, v = load(vectors, (0, x)), load(vectors, (1, x))
            xx = xy = yy = xt = yt = tt = zeros()
            for y in range(row * side, (row + 1) * side):
                across = (load(own, (y + 1, x + 2)) - load(own, (y + 1, x))) * 0.5
                down = (load(own, (y + 2, x + 1)) - load(own, (y, x + 1))) * 0.5
                change = load(own, (y + 1, x + 1)) - linear(other, 0, y, x, u, v)
                weight = 1 / (change * change * OUTLIER_LEVELS**-2 + 1)
                wx, wy, wt = across * weight, down * weight, change * weight
                xx, xy, yy = xx + wx * across, xy + wx * down, yy + wy * down
                xt, yt, tt = xt + wx * change, yt + wy * change, tt + wt * change
            for c, total in enumerate((xx, xy, yy, xt + xx * u + xy * v, yt + xy * u + yy * v, tt)):
                store(sums, (c, x), total)
        _cell_means(sums, result, row)
        for c in range(len(result)):
            for x in range(0, columns, WIDTH):
                store(result, (c, row, x), load(result, (c, row, x)) * load(inside, (0, row, x)))
    return result


@compiled
def _solve(sums: Floats, smoothness: float, flow: Floats) -> None:
    """Overwrite `flow` with the solution."""
    start = padded(flow, 1)
    for sweep in range(SWEEPS):
        latest = padded(flow, 1) if sweep else start
        limit = TRUSTED_STEP if sweep == SWEEPS - 1 else np.inf
        for y in range(flow.shape[1]):
            for x in range(0, flow.shape[2], WIDTH):
                (xx, xy), (yy, xt), (yt, tt) = (
                    _pair(sums, 0, y, x),
                    _pair(sums, 2, y, x),
                    _pair(sums, 4, y, x),
                )
                (u, v), pull = _pair(start, 0, y + 1, x + 1), tt * NOISE_SMOOTHNESS + smoothness
                for top, left in _NEIGHBOURS:
                    near_u, near_v = _pair(start, 0, y + top, x + left)
                    gap = (near_u - u) * (near_u - u) + (near_v - v) * (near_v - v)
                    link = pull / (gap * BOUNDARY**-2 + 1)
                    near_u, near_v = _pair(latest, 0, y + top, x + left)
                    xx, yy, xt, yt = xx + link, yy + link, xt + link * near_u, yt + link * near_v
                inverse = 1 / (xx * yy - xy * xy)
                store(flow, (0, y, x), min(max((yy * xt - xy * yt) * inverse, u - limit), u + limit))
                store(flow, (1, y, x), min(max((xx * yt - xy * xt) * inverse, v - limit), v + limit))


@inlined
def _pair(planes: Floats, c: int, y: int, x: int) -> tuple[Vector, Vector]:
    return load(planes, (c, y, x)), load(planes, (c + 1, y, x))


@compiled
def _stays_inside(flow: Floats, side: int) -> Floats:
    _, rows, columns = flow.shape
    result, scale, half = np.empty_like(flow[:1]), np.float32(1 / side), np.float32(0.5)
    for y in range(rows):
        for x in range(columns):
            u = flow[0, y, x] * scale + np.float32(np.int32(x)) + half
            v = flow[1, y, x] * scale + np.float32(y) + half
            result[0, y, x] = (u > 0) & (u < np.float32(columns)) & (v > 0) & (v < np.float32(rows))
    return result


@inlined
def _cell_means(sums: Floats, into: Floats, row: int) -> None:
    """Finish a row of cells, from the sum down each of its columns. A cell's side is 1, 2 or 4."""
    side = sums.shape[1] // into.shape[2]
    scale = np.float32(1 / side**2)
    for c in range(len(sums)):
        for x in range(into.shape[2]):
            if side == 1:
                into[c, row, x] = sums[c, x]
            elif side == 2:
                into[c, row, x] = (sums[c, 2 * x] + sums[c, 2 * x + 1]) * scale
            else:
                total = sums[c, 4 * x] + sums[c, 4 * x + 1] + sums[c, 4 * x + 2] + sums[c, 4 * x + 3]
                into[c, row, x] = total * scale


@compiled
def _blur(planes: Floats) -> Floats:
    """The binomial filter of 3x3 taps."""
    channels, height, width = planes.shape
    result, row = np.empty_like(planes), np.empty(width + 2, np.float32)
    for c, y in np.ndindex(channels, height):
        for x in range(0, width, WIDTH):
            outer = load(planes, (c, max(y - 1, 0), x)) + load(planes, (c, min(y + 1, height - 1), x))
            store(row, (x + 1,), outer + load(planes, (c, y, x)) * 2)
        row[0], row[-1] = row[1], row[-2]
        for x in range(0, width, WIDTH):
            store(
                result, (c, y, x), (load(row, (x,)) + load(row, (x + 2,)) + load(row, (x + 1,)) * 2) * 0.0625
            )
    return result
