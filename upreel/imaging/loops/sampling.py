"""Reading pictures along a flow, sixteen samples at a time.

Neighbouring samples nearly always move alike. A run of them is then a weighted sum of a few runs of the
picture, one sample apart. Only a run that a motion boundary crosses is read sample by sample.
"""

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled, inlined
from upreel.imaging.loops.filters import padded
from upreel.imaging.loops.vectors import (
    WIDTH,
    Vector,
    all_at_most,
    floor,
    gather,
    lane_numbers,
    load,
    load_whole,
    middle_lane,
    run_start,
    store,
    zeros,
)

MARGIN = 8
"""Samples by which a picture must be padded, since they may be read beyond its edge."""
_TENSION = -0.75  # of the cubic, as in `grid_sample`


@compiled
def sample(planes: Floats, flow: Floats, is_cubic: bool) -> Floats:
    count, channels, _, width = planes.shape
    rows, side = flow.shape[2], width // flow.shape[3]
    result = np.empty((count, channels, rows * side, width), np.float32)
    vectors = np.empty((2, width), np.float32)
    for n in range(count):
        picture, field = padded(planes[n], MARGIN), flow[n]
        for row in range(rows):
            spread(field, row, vectors)
            for c in range(channels):
                sample_lines(picture, c, row * side, vectors, is_cubic, result[n, c, row * side :][:side])
    return result


@compiled
def sample_lines(picture: Floats, c: int, y: int, vectors: Floats, is_cubic: bool, into: Floats) -> None:
    """Up to four lines from `y` on, which have the same vectors, of a picture that is padded by `MARGIN`."""
    for run in range(0, into.shape[1], WIDTH):
        x = run_start(run, into.shape[1])
        across, down = load(vectors, (0, x)), load(vectors, (1, x))
        if is_cubic:
            _cubic(picture, c, y, x, across, down, into)
        else:
            for line in range(len(into)):
                store(into, (line, x), linear(picture, c, y + line, x, across, down))


@inlined
def spread(flow: Floats, row: int, into: Floats) -> None:
    """Repeat the vectors of a row of cells for each of their samples. A cell's side is 1, 2 or 4."""
    columns = flow.shape[2]
    side = into.shape[1] // columns
    for c in range(2):
        for x in range(columns):
            vector = flow[c, row, x]
            if side == 1:
                into[c, x] = vector
            elif side == 2:
                into[c, 2 * x] = into[c, 2 * x + 1] = vector
            else:
                into[c, 4 * x] = into[c, 4 * x + 1] = into[c, 4 * x + 2] = into[c, 4 * x + 3] = vector


@inlined
def linear(picture: Floats, c: int, y: int, x: int, across: Vector, down: Vector) -> Vector:
    """Bilinear samples for the run that starts at (x, y), from a picture that is padded by `MARGIN`."""
    top, left, across, down = _centred(picture, y, x, across, down)
    total = zeros()
    if all_at_most(max(abs(across), abs(down)), 1):
        weights = _linear_weights(across)
        for row, weight in enumerate(_linear_weights(down)):
            line = zeros()
            for column in range(3):
                line += load_whole(picture, (c, top + row - 1, left + column - 1)) * weights[column]
            total += line * weight
        return total
    rows, columns = floor(down), floor(across)
    across, down, columns = across - columns, down - rows, columns + lane_numbers()
    for row, weight in enumerate((1 - down, down)):
        first = gather(picture, (c, top + row, left), rows, columns)
        second = gather(picture, (c, top + row, left + 1), rows, columns)
        total += (first + (second - first) * across) * weight
    return total


@inlined
def _cubic(picture: Floats, c: int, y: int, x: int, across: Vector, down: Vector, into: Floats) -> None:
    """The lines share their weights, and the rows that are filtered across."""
    top, left, across, down = _centred(picture, y, x, across, down)
    is_alike = all_at_most(max(abs(across), abs(down)), 1)
    rows, columns = (zeros(), zeros()) if is_alike else (floor(down), floor(across))
    shares, weights = _cubic_weights(across - columns), _cubic_weights(down - rows)
    first = second = third = fourth = zeros()
    for row in range(-2, len(into) + 2):
        fifth = zeros()
        if is_alike:
            for column in range(5):
                fifth += load_whole(picture, (c, top + row, left + column - 2)) * shares[column]
        elif row > -2:
            for column in range(1, 5):
                at = c, top + row, left + column - 2
                fifth += gather(picture, at, rows, columns + lane_numbers()) * shares[column]
        if row >= 2:
            above = first * weights[0] + second * weights[1]
            store(into, (row - 2, x), above + third * weights[2] + fourth * weights[3] + fifth * weights[4])
        first, second, third, fourth = second, third, fourth, fifth


@inlined
def _centred(
    picture: Floats, y: int, x: int, across: Vector, down: Vector
) -> tuple[int, int, Vector, Vector]:
    """Where the run would start if all of it moved as its middle does, and each vector's remainder.

    Vectors are clamped to just beyond the edge, past which nothing changes, even for three lines further
    down. NaN is clamped too.
    """
    height, width = picture.shape[1] - 2 * MARGIN, picture.shape[2] - 2 * MARGIN
    places = lane_numbers() + x
    across, down = min(max(across, -1 - places), width - places), min(max(down, -4 - y), height - y)
    right, below = np.rint(middle_lane(across)), np.rint(middle_lane(down))
    return y + int(below) + MARGIN, x + int(right) + MARGIN, across - right, down - below


@inlined
def _linear_weights(offset: Vector) -> tuple[Vector, Vector, Vector]:
    """The weights of three samples, for an offset of at most 1 from the middle one."""
    after = max(offset, 0)
    return after - offset, 1 - abs(offset), after


@inlined
def _cubic_weights(offset: Vector) -> tuple[Vector, Vector, Vector, Vector, Vector]:
    """The same for five samples. One of the outer two weights is always 0."""
    after = max(offset, 0)
    before, near = after - offset, abs(offset)
    far = 1 - near
    rise, lobe, lean = near * (1 + far + far), near * far * _TENSION, offset * far * far * _TENSION
    return before * lobe, before * rise + lean, 1 - near * (rise + lobe), after * rise - lean, after * lobe
