"""The twin of the restorer's features and projector together, and the constants that they share.

It takes one frame, and finishes a row of cells before it begins the next. Within, a row is channels x cells.
"""

from typing import Any

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled, inlined
from upreel.imaging.loops.elementary import exp, log, sin_of_turns
from upreel.imaging.loops.filters import padded
from upreel.imaging.loops.sampling import MARGIN, linear, sample_lines, spread
from upreel.imaging.loops.vectors import (
    WIDTH,
    Vector,
    evens,
    floor,
    load,
    load_whole,
    rint,
    run_start,
    store,
    store_whole,
    zeros,
)

LAGS = (1, 2, -1, -2, -3, -4)
"""How many frames later each neighbour comes."""
NEIGHBOURS, NEAR = len(LAGS), 4
"""Only the first `NEAR` have innovations: motion to the others is not exact enough."""
# Levels that the network sees as one. Powers of two keep 8-bit samples exact in bfloat16.
PICTURE_LEVELS, CHANGE_LEVELS = 64, 16
FAINTEST_CHANGE = 0.5 / CHANGE_LEVELS
SPLAT_WIDTH = 0.25  # pixels
MOST_LOG_TRUST = 4
ENERGIES = 2 * NEIGHBOURS + NEAR + NEAR // 2 + 4

_UNIT = np.float32(1 / CHANGE_LEVELS)
# Where each part of a compared row begins, after the neighbours' changes.
_INNOVATIONS = 6 * NEIGHBOURS
_OFFSETS = _INNOVATIONS + 4 * NEAR
_REAL_ROWS = _OFFSETS + 2 * NEAR
_COMPARED = _REAL_ROWS + 2 * NEAR


@compiled
def project(frame: Any, layers: Any, written: Any) -> None:
    own, picture, vectors, lumas, chromas, flows, kinds = frame
    own, lumas, chromas = padded(own, MARGIN), padded(lumas, MARGIN), padded(chromas, MARGIN)
    (gate, gate_bias), (head, head_bias) = layers
    _, rows, columns = picture.shape
    width = -(-columns // (2 * WIDTH)) * 2 * WIDTH
    # The gate needs the energies of the rows above and below, so comparing runs one row ahead.
    compared, energies = (
        np.zeros((2, _COMPARED, width), np.float32),
        np.zeros((3, ENERGIES, width), np.float32),
    )
    cues, hidden = np.zeros((gate.shape[1], width), np.float32), np.empty((len(gate), width), np.float32)
    filters = np.empty((len(head), width), np.float32)
    for y in range(-1, rows):
        if y + 1 < rows:
            _compare(own, lumas, chromas, picture, vectors, flows, kinds, y + 1, compared[(y + 1) % 2])
            _measure(compared[(y + 1) % 2], picture, y + 1, energies[(y + 1) % 3], written[-1])
        if y >= 0:
            _cues(compared[y % 2], energies, picture, vectors, kinds[0], y, cues)
            _dense(cues, gate, gate_bias, np.float32(0), hidden)
            _dense(hidden, head, head_bias, np.float32(-np.inf), filters)
            _condense(compared[y % 2], filters, y, written)


@compiled
def _compare(
    own: Floats,
    lumas: Floats,
    chromas: Floats,
    picture: Floats,
    vectors: Floats,
    flows: Floats,
    kinds: Floats,
    row: int,
    into: Floats,
) -> None:
    columns = picture.shape[2]
    room = np.empty((5, 2, 2 * columns), np.float32)
    along, whole, warped, found, predicted = room[0], room[1], room[2], room[3], room[4]
    for k in range(NEIGHBOURS):
        spread(vectors[k], row, along)
        sample_lines(lumas, k, 2 * row, along, True, warped)
        for run in range(0, columns, WIDTH):
            x = run_start(run, columns)
            for c in range(4):
                store(into, (6 * k + c, x), (_of_cells(warped, c, x) - load(picture, (c, row, x))) * _UNIT)
            across, down = load(flows, (k, 0, row, x)), load(flows, (k, 1, row, x))
            for c in range(2):
                color = linear(chromas, 2 * k + c, row, x, across, down)
                store(into, (6 * k + 4 + c, x), (color - load(picture, (4 + c, row, x))) * _UNIT)
        if k >= NEAR:
            continue
        for axis in range(2):
            for x in range(0, 2 * columns, WIDTH):
                exact = load(along, (axis, x))
                store(whole, (axis, x), rint(exact))
                store(along, (axis, x), rint(exact) - exact)
        sample_lines(lumas, k, 2 * row, whole, False, found)
        sample_lines(own, 0, 2 * row, along, True, predicted)
        for x in range(0, columns, WIDTH):
            rows = _of_cells(whole, 2, x)
            is_odd = rows - floor(rows * 0.5) * 2
            for line in range(2):
                is_real = is_odd * (kinds[k + 1, 1 - line] - kinds[k + 1, line]) + kinds[k + 1, line]
                store(into, (_OFFSETS + 2 * k + line, x), _of_cells(along, 2 * line, x))
                store(into, (_REAL_ROWS + 2 * k + line, x), is_real)
                for c in range(2 * line, 2 * line + 2):
                    innovation = _of_cells(found, c, x) - _of_cells(predicted, c, x)
                    store(into, (_INNOVATIONS + 4 * k + c, x), innovation * is_real * _UNIT)


@inlined
def _of_cells(lines: Floats, c: int, x: int) -> Vector:
    """From two lines of pixels, one of the four samples of each cell from `x` on."""
    return evens(load(lines, (c // 2, 2 * x + c % 2)), load(lines, (c // 2, 2 * x + c % 2 + WIDTH)))


@compiled
def _measure(row: Floats, picture: Floats, y: int, into: Floats, usual: Floats) -> None:
    """Write the energies, and the neighbours' mean change."""
    for x in range(0, picture.shape[2], WIDTH):
        for c in range(6):
            total = zeros()
            for k in range(NEIGHBOURS):
                total += load_whole(row, (6 * k + c, x))
            store(usual, (c, y, x), total * (1 / NEIGHBOURS))
        a, b, c, d = _four_at(usual, 0, y, x)
        for k in range(NEIGHBOURS):
            own = _four(row, 6 * k, x)
            store_whole(into, (k, x), _mean_square(*own))
            store_whole(
                into, (NEIGHBOURS + k, x), _mean_square(own[0] - a, own[1] - b, own[2] - c, own[3] - d)
            )
        for k in range(NEAR):
            store_whole(into, (2 * NEIGHBOURS + k, x), _mean_square(*_four(row, _INNOVATIONS + 4 * k, x)))
        for k in range(NEAR // 2):
            after, before = (
                _four(row, _INNOVATIONS + 4 * k, x),
                _four(row, _INNOVATIONS + 4 * k + 2 * NEAR, x),
            )
            real = _REAL_ROWS + 2 * k
            upper = load_whole(row, (real, x)) * load_whole(row, (real + NEAR, x))
            lower = load_whole(row, (real + 1, x)) * load_whole(row, (real + NEAR + 1, x))
            first, second = (after[0] - before[0]) * upper, (after[1] - before[1]) * upper
            third, fourth = (after[2] - before[2]) * lower, (after[3] - before[3]) * lower
            store_whole(into, (2 * NEIGHBOURS + NEAR + k, x), _mean_square(first, second, third, fourth))
        store_whole(into, (ENERGIES - 4, x), _mean_square(a, b, c, d))
        _, _, blue, red = _four_at(usual, 2, y, x)
        store_whole(into, (ENERGIES - 3, x), _mean_square(blue, red, blue, red))
        a, b, c, d = _four_at(picture, 0, y, x)
        store_whole(into, (ENERGIES - 2, x), _mean_square(a - c, b - d, a - c, b - d) * _UNIT**2)
        store_whole(into, (ENERGIES - 1, x), _mean_square(a - b, c - d, a - b, c - d) * _UNIT**2)


@compiled
def _cues(
    row: Floats, energies: Floats, picture: Floats, vectors: Floats, kind: Floats, y: int, into: Floats
) -> None:
    """All that the gate reads."""
    _, rows, columns = picture.shape
    above, middle, below = energies[max(y - 1, 0) % 3], energies[y % 3], energies[min(y + 1, rows - 1) % 3]
    first_real, line = 5 * NEIGHBOURS + 6, np.zeros(into.shape[1] + 2, np.float32)
    for c in range(ENERGIES):
        for x in range(0, columns, WIDTH):
            outer = load_whole(above, (c, x)) + load_whole(below, (c, x))
            store_whole(line, (x + 1,), outer + load_whole(middle, (c, x)) * 2)
        line[0], line[columns + 1] = line[1], line[columns]
        channel = 5 * c if c < NEIGHBOURS else first_real + 2 * NEAR + c - NEIGHBOURS
        for x in range(0, columns, WIDTH):
            blurred = load_whole(line, (x,)) + load_whole(line, (x + 2,)) + load_whole(line, (x + 1,)) * 2
            store_whole(into, (channel, x), log(blurred * (1 / 16) + FAINTEST_CHANGE**2) * (1 / 3) + 1)
    for x in range(0, columns, WIDTH):
        for k, axis in np.ndindex(NEIGHBOURS, 2):
            turns = load(vectors, (k, axis, y, x))
            store_whole(into, (5 * k + 1 + axis, x), sin_of_turns(turns))
            store_whole(into, (5 * k + 3 + axis, x), sin_of_turns(turns + 0.25))
        for c in range(6):
            store_whole(
                into, (5 * NEIGHBOURS + c, x), (load(picture, (c, y, x)) - 128) * (1 / PICTURE_LEVELS)
            )
        for c in range(2 * NEAR):
            store_whole(into, (first_real + c, x), load_whole(row, (_REAL_ROWS + c, x)))
        store_whole(into, (len(into) - 2, x), zeros() + (1 - min(kind[0], kind[1])))
        store_whole(into, (len(into) - 1, x), zeros() + (1 - kind[0]))


@compiled
def _dense(inputs: Floats, weight: Floats, bias: Floats, least: np.float32, into: Floats) -> None:
    """A 1x1 convolution. Four outputs share each input, and two vectors each weight."""
    last = len(weight) - 1
    for x in range(0, into.shape[1], 2 * WIDTH):
        for first in range(0, len(weight), 4):
            o = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a = b = c = d = e = f = g = h = zeros()
            for i in range(len(inputs)):
                left, right = load_whole(inputs, (i, x)), load_whole(inputs, (i, x + WIDTH))
                a, b = a + left * weight[o[0], i], b + right * weight[o[0], i]
                c, d = c + left * weight[o[1], i], d + right * weight[o[1], i]
                e, f = e + left * weight[o[2], i], f + right * weight[o[2], i]
                g, h = g + left * weight[o[3], i], h + right * weight[o[3], i]
            for output, (left, right) in zip(o, ((a, b), (c, d), (e, f), (g, h))):  # noqa: B905
                store_whole(into, (output, x), max(left + bias[output], least))
                store_whole(into, (output, x + WIDTH), max(right + bias[output], least))


@compiled
def _condense(row: Floats, filters: Floats, y: int, written: Any) -> None:
    luma, luma_context, chroma, chroma_context, samples, _ = written
    filters = _blend(filters, row, 4, y, luma, luma_context)
    filters = _blend(filters, row[4:], 2, y, chroma, chroma_context)
    nearness = np.empty((NEAR, 2, 2, WIDTH), np.float32)
    for x in range(0, samples.shape[2], WIDTH):
        for k, axis, half in np.ndindex(NEAR, 2, 2):
            distance = load_whole(row, (_OFFSETS + 2 * k + axis, x)) + (0.25 - half / 2)
            trust = min(load_whole(filters, (k, x)), MOST_LOG_TRUST) * axis
            store_whole(
                nearness, (k, axis, half, 0), exp(trust - distance * distance * (0.5 / SPLAT_WIDTH**2))
            )
        for quarter, line in np.ndindex(4, 2):
            left = right = total = zeros()
            for k in range(NEAR):
                weight = load_whole(nearness, (k, 0, quarter % 2, 0)) * load_whole(
                    nearness, (k, 1, quarter // 2, 0)
                )
                left += weight * load_whole(row, (_INNOVATIONS + 4 * k + 2 * line, x))
                right += weight * load_whole(row, (_INNOVATIONS + 4 * k + 2 * line + 1, x))
                total += weight * load_whole(row, (_REAL_ROWS + 2 * k + line, x))
            share = 1 / (total + 1)
            store(samples, (4 * quarter + 2 * line, y, x), left * share)
            store(samples, (4 * quarter + 2 * line + 1, y, x), right * share)
            store(samples, (16 + 2 * quarter + line, y, x), 1 - share)


@compiled
def _blend(filters: Floats, changes: Floats, samples: int, y: int, blends: Floats, context: Floats) -> Floats:
    """The filters begin with the blends' taps, and then the context. Returns those that follow."""
    taps = len(blends) // samples * NEIGHBOURS
    for c in range(len(blends)):
        for x in range(0, blends.shape[2], WIDTH):
            total = zeros()
            for k in range(NEIGHBOURS):
                tap = load_whole(filters, (c // samples * NEIGHBOURS + k, x))
                total += tap * load_whole(changes, (6 * k + c % samples, x))
            store(blends, (c, y, x), total)
    for c in range(len(context)):
        for x in range(0, context.shape[2], WIDTH):
            store(context, (c, y, x), load_whole(filters, (taps + c, x)))
    return filters[taps + len(context) :]


@inlined
def _four(row: Floats, c: int, x: int) -> tuple[Vector, Vector, Vector, Vector]:
    return (
        load_whole(row, (c, x)),
        load_whole(row, (c + 1, x)),
        load_whole(row, (c + 2, x)),
        load_whole(row, (c + 3, x)),
    )


@inlined
def _four_at(planes: Floats, c: int, y: int, x: int) -> tuple[Vector, Vector, Vector, Vector]:
    return (
        load(planes, (c, y, x)),
        load(planes, (c + 1, y, x)),
        load(planes, (c + 2, y, x)),
        load(planes, (c + 3, y, x)),
    )


@inlined
def _mean_square(a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    return (a * a + b * b + c * c + d * d) * 0.25
