"""Reading pictures along a flow, sixteen samples at a time.

Neighbouring samples nearly always move alike. A run of them is then a weighted sum of a few runs of the
picture, one sample apart. Only a run that a motion boundary crosses is read sample by sample.
"""

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled, inlined, merged
from upreel.imaging.loops.filters import padded
from upreel.imaging.loops.vectors import (
    WIDTH,
    Vector,
    counting,
    floor,
    gather,
    load,
    load_whole,
    middle,
    none_above_one,
    run_start,
    store,
    zeros,
)

MARGIN = 4
"""Samples by which a picture must be padded, since they may be read beyond its edge."""
_TENSION = -0.75  # of the cubic, as in `grid_sample`


@compiled
def bilinear(planes: Floats, flow: Floats) -> Floats:
    count, channels, _, width = planes.shape
    result = np.empty((count, channels, flow.shape[2], width), np.float32)
    for n, c in np.ndindex(count, channels):
        picture = padded(planes[n, c], MARGIN)
        for y in range(flow.shape[2]):
            for run in range(0, width, WIDTH):
                x = run_start(run, width)
                across, down = load(flow, (n, 0, y, x)), load(flow, (n, 1, y, x))
                store(result, (n, c, y, x), linear(picture, y, x, across, down))
    return result


@compiled
def bicubic(planes: Floats, flow: Floats) -> Floats:
    """A coarser flow has a vector for each square cell."""
    count, channels, _, width = planes.shape
    rows, side = flow.shape[2], width // flow.shape[3]
    result, vectors = (
        np.empty((count, channels, rows * side, width), np.float32),
        np.empty((2, width), np.float32),
    )
    for n, c in np.ndindex(count, channels):
        picture = padded(planes[n, c], MARGIN)
        for row in range(rows):
            spread(flow, n, row, vectors)
            for y in range(row * side, (row + 1) * side):
                for run in range(0, width, WIDTH):
                    x = run_start(run, width)
                    store(
                        result,
                        (n, c, y, x),
                        _cubic(picture, y, x, load(vectors, (0, x)), load(vectors, (1, x))),
                    )
    return result


@compiled
def composed(near: Floats, near_confidence: Floats, far: Floats, far_confidence: Floats) -> Floats:
    count, _, height, width = near.shape
    result = np.empty((count, 3, height, width), np.float32)
    for n, c in np.ndindex(count, 3):
        picture = padded(far[n, c] if c < 2 else far_confidence[n], MARGIN)
        for y in range(height):
            for run in range(0, width, WIDTH):
                x = run_start(run, width)
                across, down = load(near, (n, 0, y, x)), load(near, (n, 1, y, x))
                onward = linear(picture, y, x, across, down)
                if c < 2:
                    store(result, (n, c, y, x), onward + (down if c else across))
                else:
                    store(result, (n, c, y, x), onward * load(near_confidence, (n, y, x)))
    return result


@merged
def spread(flow: Floats, n: int, row: int, into: Floats) -> None:
    """A row of cells' vectors, for each of their samples. Cells have sides of 1, 2 or 4."""
    columns = flow.shape[3]
    side = into.shape[1] // columns
    for c in range(2):
        for x in range(columns):
            vector = flow[n, c, row, x]
            if side == 1:
                into[c, x] = vector
            elif side == 2:
                into[c, 2 * x] = into[c, 2 * x + 1] = vector
            else:
                into[c, 4 * x] = into[c, 4 * x + 1] = into[c, 4 * x + 2] = into[c, 4 * x + 3] = vector


@merged
def linear(picture: Floats, y: int, x: int, across: Vector, down: Vector) -> Vector:
    """The run that starts at (x, y), each sample from so far away in a picture that has its `MARGIN`."""
    top, left, across, down = _centred(picture, y, x, across, down)
    total = zeros()
    if none_above_one(max(abs(across), abs(down))):
        before, level, after = _linear_weights(across)
        for row, weight in enumerate(_linear_weights(down)):
            at = top + row - 1
            line = load_whole(picture, (at, left - 1)) * before + load_whole(picture, (at, left)) * level
            total += (line + load_whole(picture, (at, left + 1)) * after) * weight
        return total
    rows, columns = floor(down), floor(across)
    across, down, columns = across - columns, down - rows, columns + counting()
    for row, weight in enumerate((1 - down, down)):
        first = gather(picture, (top + row, left), rows, columns)
        total += (first + (gather(picture, (top + row, left + 1), rows, columns) - first) * across) * weight
    return total


@merged
def _cubic(picture: Floats, y: int, x: int, across: Vector, down: Vector) -> Vector:
    top, left, across, down = _centred(picture, y, x, across, down)
    total = zeros()
    if none_above_one(max(abs(across), abs(down))):
        a, b, c, d, e = _cubic_weights(across)
        for row, weight in enumerate(_cubic_weights(down)):
            at = top + row - 2
            line = load_whole(picture, (at, left - 2)) * a + load_whole(picture, (at, left - 1)) * b
            line = line + load_whole(picture, (at, left)) * c + load_whole(picture, (at, left + 1)) * d
            total += (line + load_whole(picture, (at, left + 2)) * e) * weight
        return total
    rows, columns = floor(down), floor(across)
    across, down, columns = across - columns, down - rows, columns + counting()
    for row, weight in enumerate(_cubic_weights(down)[1:]):
        for column, share in enumerate(_cubic_weights(across)[1:]):
            total += gather(picture, (top + row - 1, left + column - 1), rows, columns) * share * weight
    return total


@inlined
def _centred(
    picture: Floats, y: int, x: int, across: Vector, down: Vector
) -> tuple[int, int, Vector, Vector]:
    """Where the run would start if all of it moved as its middle does, and what is left of each vector.

    No vector reaches further than one sample beyond the edge, where all are alike. NaN becomes the least.
    """
    height, width = picture.shape[0] - 2 * MARGIN, picture.shape[1] - 2 * MARGIN
    places = counting() + x
    across, down = min(max(across, -1 - places), width - places), min(max(down, -1 - y), height - y)
    right, below = np.rint(middle(across)), np.rint(middle(down))
    return y + int(below) + MARGIN, x + int(right) + MARGIN, across - right, down - below


@inlined
def _linear_weights(offset: Vector) -> tuple[Vector, Vector, Vector]:
    """Of three samples, for a place within one of the middle."""
    after = max(offset, 0)
    return after - offset, 1 - abs(offset), after


@merged
def _cubic_weights(offset: Vector) -> tuple[Vector, Vector, Vector, Vector, Vector]:
    """Likewise of five, one of which is always 0."""
    after = max(offset, 0)
    before, near = after - offset, abs(offset)
    far = 1 - near
    rise, lobe, lean = near * (1 + far + far), near * far * _TENSION, offset * far * far * _TENSION
    return before * lobe, before * rise + lean, 1 - near * (rise + lobe), after * rise - lean, after * lobe
