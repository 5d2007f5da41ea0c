"""A 3x3 convolution in floats by Winograd's F(4x4, 3x3), which takes 36 products where plain sums take 144.

The result is cut into blocks of 4x4 pixels. The 6x6 inputs of a block are transformed to 36 points. At each
point the layer is one product of matrices, and the products are transformed back. Along either axis, the
points are a polynomial's values at 0, 1, -1, 2, -2 and infinity. Channels lie last, one to a lane.
"""

import numpy as np

from upreel.imaging.loops.compiling import Floats, compiled, inlined
from upreel.imaging.loops.vectors import (
    WIDTH,
    WORDS,
    Vector,
    aligned_zeros,
    load,
    load_like,
    load_whole,
    store,
    store_whole,
    to_floats,
    zero_words,
    zeros,
)

Line = tuple[Vector, ...]

_BLOCK, _SIDE, _POINTS = 4, 6, 36
_AT_ONCE = 6  # blocks whose sums fill the registers
_BATCH = 2 * _AT_ONCE  # blocks whose points fit in the cache beside the weights
_ALONG_AXIS = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
KERNEL_TO_POINTS = np.kron(_ALONG_AXIS, _ALONG_AXIS).astype(np.float32)
"""36 x 9."""


@compiled
def count_blocks(length: int) -> int:
    return -(-length // _BLOCK)


@compiled
def convolve(features: Floats, weights: Floats, bias: Floats, result: Floats, start: int, stop: int) -> None:
    """Fill some blocks of `result`, counted in reading order. It and `features` are H x W x C.

    `weights` are points x inputs x outputs, with the outputs padded to whole vectors.
    """
    (_, inputs, outputs), across = weights.shape, count_blocks(features.shape[1])
    points, products = _room(inputs), _room(outputs)
    for first in range(start, stop, _BATCH):
        count = min(_BATCH, stop - first)
        for block in range(count):
            row, column = divmod(first + block, across)
            _to_points(features, row * _BLOCK - 1, column * _BLOCK - 1, points, block)
        wide_outputs = outputs - outputs % WORDS
        for point in range(_POINTS):
            for o in range(0, wide_outputs, WORDS):
                _multiply(points, weights, point, o, count, to_floats(zero_words()), products)
            for o in range(wide_outputs, outputs, WIDTH):
                _multiply(points, weights, point, o, count, zeros(), products)
        for block in range(count):
            row, column = divmod(first + block, across)
            _to_pixels(products, block, bias, result, row * _BLOCK, column * _BLOCK)


@compiled
def _room(channels: int) -> Floats:
    """Blocks x points x channels. One point is spare, so that blocks do not compete for the cache's sets."""
    padded = -(-channels // WIDTH) * WIDTH
    return aligned_zeros(_BATCH * (_POINTS + 1) * padded).view(np.float32).reshape(_BATCH, -1, padded)


@inlined
def _to_points(features: Floats, top: int, left: int, points: Floats, block: int) -> None:
    height, width, channels = features.shape
    for c in range(0, channels, WIDTH):
        for y in range(_SIDE):
            for x in range(_SIDE):
                is_inside = 0 <= top + y < height and 0 <= left + x < width
                pixel = load(features, (top + y, left + x, c)) if is_inside else zeros()
                store_whole(points, (block, y * _SIDE + x, c), pixel)
        for y in range(_SIDE):
            _put(points, block, y * _SIDE, 1, c, _forward(_line(points, block, y * _SIDE, 1, c)))
        for x in range(_SIDE):
            _put(points, block, x, _SIDE, c, _forward(_line(points, block, x, _SIDE, c)))


@inlined
def _multiply(
    points: Floats, weights: Floats, point: int, o: int, count: int, zero: Vector, products: Floats
) -> None:
    """One point of `count` blocks, for as many outputs from `o` on as `zero` has lanes."""
    for first in range(0, count, _AT_ONCE):
        a = b = c = d = e = f = zero
        at, on = np.uint32(first), np.uint32(point)  # Unsigned indices are not checked for wrapping.
        for i in range(np.uint32(weights.shape[1])):
            weight = load_like(weights, (point, i, o), zero)
            a, b = a + weight * points[at, on, i], b + weight * points[at + 1, on, i]
            c, d = c + weight * points[at + 2, on, i], d + weight * points[at + 3, on, i]
            e, f = e + weight * points[at + 4, on, i], f + weight * points[at + 5, on, i]
        for block, sums in enumerate((a, b, c, d, e, f), first):
            store_whole(products, (block, point, o), sums)


@inlined
def _to_pixels(products: Floats, block: int, bias: Floats, result: Floats, top: int, left: int) -> None:
    height, width, channels = result.shape
    for c in range(0, channels, WIDTH):
        offset = load(bias, (c,))
        for x in range(_SIDE):
            _put(products, block, x, _SIDE, c, _backward(_line(products, block, x, _SIDE, c)))
        for y in range(min(_BLOCK, height - top)):
            for x, pixel in enumerate(_backward(_line(products, block, y * _SIDE, 1, c)), left):
                if x < width:
                    store(result, (top + y, x, c), pixel + offset)


@inlined
def _forward(line: Line) -> Line:
    a, b, c, d, e, f = line
    even, odd, near, far = e + c * -4, d + b * -4, e - c, d - b
    return near + (a - c) * 4, even + odd, even - odd, near + far * 2, near + far * -2, f - d + far * -4


@inlined
def _backward(line: Line) -> Line:
    a, b, c, d, e, f = line
    even_at_1, odd_at_1, even_at_2, odd_at_2 = b + c, b - c, d + e, d - e
    return (
        a + even_at_1 + even_at_2,
        odd_at_1 + odd_at_2 * 2,
        even_at_1 + even_at_2 * 4,
        odd_at_1 + f + odd_at_2 * 8,
    )


@inlined
def _line(points: Floats, block: int, first: int, step: int, c: int) -> Line:
    """A row or a column of a block."""
    return (
        load_whole(points, (block, first, c)),
        load_whole(points, (block, first + step, c)),
        load_whole(points, (block, first + 2 * step, c)),
        load_whole(points, (block, first + 3 * step, c)),
        load_whole(points, (block, first + 4 * step, c)),
        load_whole(points, (block, first + 5 * step, c)),
    )


@inlined
def _put(points: Floats, block: int, first: int, step: int, c: int, line: Line) -> None:
    for number, each in enumerate(line):
        store_whole(points, (block, first + number * step, c), each)
