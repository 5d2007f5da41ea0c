"""A stack of convolutions in 16-bit fixed point, which a processor multiplies twice as fast as floats.

Each row goes through every layer before the next is begun, so no hidden picture is ever written to memory: a
layer has only a ring of the last few rows that it was given. Channels lie there in pairs, two to a word.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from upreel.imaging.loops.compiling import Floats, compiled, inlined
from upreel.imaging.loops.lanes import (
    LANES,
    load,
    paired,
    peak,
    plus_half,
    plus_products,
    rectified,
    store,
    zeros,
)

Words = NDArray[np.int32]

_KERNEL = "pairs", "outputs", "tall", "wide", "above", "left", "step_down", "step_across"
_PLACE = "rows", "columns", "first_weight", "first_output"
LAYER = np.dtype(
    [*((name, int) for name in _KERNEL + _PLACE), ("leak", np.float32), ("skips", bool)], align=True
)
"""`above` and `left` are its padding, the steps its dilation, and `rows` and `columns` its result's size."""

_AT_ONCE = 4  # outputs that are summed together; every layer is given a multiple of it
_LARGEST = np.float32(2**15 - 1)
_LINE = 16  # words in a line of the cache; each row has so many zeros before it, as padding
_WEIGHT_ONE = 2**14  # sums then have room for four times the largest value


@compiled
def packed(weight: Floats) -> tuple[Words, Floats]:
    """A layer's weights in the order that they are used, and for each output what one step of them is."""
    outputs, inputs, tall, wide = weight.shape
    groups, pairs = -(-outputs // _AT_ONCE), -(-inputs // 2)
    halves = np.zeros((groups, tall, pairs, wide, _AT_ONCE, 2), np.int16)
    steps = np.zeros(groups * _AT_ONCE, np.float32)
    for o in range(outputs):
        steps[o] = 1 / _WEIGHT_ONE
        for each in weight[o].flat:
            steps[o] = max(steps[o], abs(each) / _LARGEST)
        for c, y, x in np.ndindex(inputs, tall, wide):
            halves[o // _AT_ONCE, y, c // 2, x, o % _AT_ONCE, c % 2] = np.rint(weight[o, c, y, x] / steps[o])
    return halves.reshape(-1).view(np.int32), steps


@compiled
def run(
    planes: Floats,
    unit: np.float32,
    layers: Any,
    weights: Words,
    steps: Floats,
    biases: Floats,
    result: Floats,
) -> bool:
    """C x H x W, through every layer. `unit` is what 1 becomes. False if some value was out of range."""
    widest, pairs, depth = planes.shape[2], 0, 1
    for layer in layers:
        widest, pairs = max(widest, layer.columns), max(pairs, layer.pairs, layer.outputs)
        depth = max(depth, _span(layer) + 1)
    stride = _LINE + (widest // LANES + 1) * LANES
    rings = _aligned_zeros((len(layers) + 1) * depth * pairs * stride).reshape(-1, depth, pairs, stride)
    fits, y, row = True, 0, -1
    while row < result.shape[1] - 1:
        fits &= _enter(planes, y, unit, rings[0, y % depth])
        row, y = y, y + 1
        for number, layer in enumerate(layers):
            row -= _span(layer) - layer.above  # Each layer waits for the rows below.
            into, is_last = rings[number + 1, row % depth], number == len(layers) - 1
            if 0 <= row < layer.rows:
                fits &= _convolve(rings[number], row, layer, weights, steps, biases, is_last, into)
            else:
                _clear(into, 0)
        if row >= 0:
            _leave(into.view(np.float32), unit, row, result)
    return fits


@inlined
def _span(layer: Any) -> Any:
    return (layer.tall - 1) * layer.step_down


@compiled
def _clear(rows: Words, start: int) -> None:
    for c in range(len(rows)):
        for x in range(start, rows.shape[1]):
            rows[c, x] = 0


@compiled
def _aligned_zeros(count: int) -> Words:
    room = np.zeros(count + _LINE, np.int32)
    start = -np.int64(room.ctypes.data) // room.itemsize % _LINE
    return room[start : start + count]


@compiled
def _enter(planes: Floats, y: int, unit: np.float32, into: Words) -> bool:
    channels, height, width = planes.shape
    if y >= height:
        _clear(into, 0)
        return True
    fits = True
    for c in range(0, channels, 2):
        first, second = planes[c, y], planes[min(c + 1, channels - 1), y]
        halves = into[c // 2, _LINE:].view(np.int16)
        for x in range(width):
            a, b = np.rint(first[x] * unit), np.rint(second[x] * unit)
            halves[2 * x], halves[2 * x + 1] = np.int32(a), np.int32(b)
            fits &= (abs(a) <= _LARGEST) & (abs(b) <= _LARGEST)
    return fits


@compiled
def _convolve(
    ring: Words,
    row: int,
    layer: Any,
    weights: Words,
    steps: Floats,
    biases: Floats,
    as_floats: bool,
    into: Words,
) -> bool:
    """One row of one layer."""
    depth, pairs, stride = ring.shape
    taps = np.empty(layer.tall * layer.pairs * layer.wide, np.int64)
    for y in range(layer.tall):
        line = (row - layer.above + y * layer.step_down) % depth
        for tap, (pair, x) in enumerate(np.ndindex(layer.pairs, layer.wide), y * layer.pairs * layer.wide):
            taps[tap] = (line * pairs + pair) * stride - layer.left + x * layer.step_across
    steps, biases = steps[layer.first_output :], biases[layer.first_output :]
    given, highest = ring[row % depth], rectified(zeros(), 0, 0, 0)
    for x in range(_LINE, _LINE + layer.columns, LANES):
        for o in range(0, layer.outputs, _AT_ONCE):
            sums = _sums(ring, taps, x, weights[layer.first_weight + o * len(taps) :])
            for c, (one, other) in ((o, sums[:2]), (o + 2, sums[2:])):
                first = rectified(one, steps[c], biases[c], layer.leak)
                second = rectified(other, steps[c + 1], biases[c + 1], layer.leak)
                if layer.skips:
                    own = load(given, c // 2 * stride + x)
                    first, second = plus_half(first, own, 0), plus_half(second, own, 1)
                highest = peak(peak(highest, first), second)
                if as_floats:
                    store(into, c * stride + x, first)
                    store(into, (c + 1) * stride + x, second)
                else:
                    store(into, c // 2 * stride + x, paired(first, second))
    _clear(into[: layer.outputs // 2], _LINE + layer.columns)
    peaks = np.empty(LANES, np.float32)
    store(peaks, 0, highest)
    return bool(peaks.max() <= _LARGEST)


@inlined
def _sums(ring: Words, taps: NDArray[np.int64], x: int, weights: Words) -> tuple[Any, Any, Any, Any]:
    a = b = c = d = zeros()
    for tap in range(len(taps)):
        given, at = load(ring, taps[tap] + x), _AT_ONCE * tap
        a, b = plus_products(a, given, weights[at]), plus_products(b, given, weights[at + 1])
        c, d = plus_products(c, given, weights[at + 2]), plus_products(d, given, weights[at + 3])
    return a, b, c, d


@compiled
def _leave(row_of_each: Floats, unit: np.float32, row: int, result: Floats) -> None:
    share = np.float32(1) / unit
    for c in range(len(result)):
        own, into = row_of_each[c, _LINE:], result[c, row]
        for x in range(len(into)):
            into[x] = own[x] * share
