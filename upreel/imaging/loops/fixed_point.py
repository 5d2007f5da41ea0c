"""A stack of convolutions in 16-bit fixed point, which a processor multiplies twice as fast as floats.

Each row goes through every layer before the next is begun, so no hidden picture is ever written to memory: a
layer has only a ring buffer of its last few input rows. Channels lie there in pairs, two to a 32-bit word.

A kernel of two adjacent rows takes three products for two rows of its result, by Winograd's method. With
weights g and h on input rows a, b and c, those rows are (g + h)b - g(b - a) and (g + h)b + h(c - b). In whole
numbers that is exact, so it does not matter where a tile begins.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from upreel.imaging.loops.compiling import Floats, compiled, inlined
from upreel.imaging.loops.vectors import (
    SHORT_WORDS,
    WORDS,
    Vector,
    aligned_zeros,
    all_at_most,
    load_whole,
    multiply_add_pairs,
    pack_halves,
    shortened,
    store_whole,
    to_floats,
    unpack_half,
    zero_words,
)

Words = NDArray[np.int32]
Taps = NDArray[np.int64]
Sums = tuple[Vector, ...]

_KERNEL = "pairs", "outputs", "tall", "wide", "above", "left", "step_down", "step_across"
_PLACE = "rows", "columns", "first_weight", "first_output"
LAYER = np.dtype(
    [*((name, int) for name in _KERNEL + _PLACE), ("leak", np.float32), ("skips", bool), ("is_paired", bool)],
    align=True,
)
"""`above` and `left` are its padding, the steps its dilation, and `rows` and `columns` its result's size.
`is_paired` says that it uses Winograd's method."""

_AT_ONCE = 4  # outputs that are summed together; every layer is padded to a multiple of it
_LARGEST = np.float32(2**15 - 1)
_LINE = 16  # words in a cache line; each row has so many zeros before it, as padding
_WEIGHT_ONE = 2**14  # sums then have room for four times the largest value


def packed(weight: Floats, is_paired: bool) -> tuple[Words, Floats]:
    """A layer's quantised weights in the order that they are used, and the scale of each output's."""
    outputs, inputs = weight.shape[:2]
    weight = np.pad(weight, ((0, -outputs % _AT_ONCE), (0, inputs % 2), (0, 0), (0, 0)))
    scales = np.maximum(abs(weight).sum(2).max((1, 2)) / (_LARGEST - 1), 1 / _WEIGHT_ONE)
    halves = np.rint(weight / scales[:, None, None, None]).astype(np.int16)
    if is_paired:
        halves = np.stack([halves.sum(2, np.int16), -halves[:, :, 0], halves[:, :, 1]], 2)
    by_group = halves.reshape(len(weight) // _AT_ONCE, _AT_ONCE, -1, 2, *halves.shape[2:])
    return by_group.transpose(0, 4, 2, 5, 1, 3).flatten().view(np.int32), scales


@compiled
def run(
    planes: Floats,
    unit: np.float32,
    layers: Any,
    weights: Words,
    scales: Floats,
    biases: Floats,
    result: Floats,
) -> bool:
    """Take C x H x W through every layer. `unit` is what 1 becomes. False if some value was out of range."""
    widest, pairs, depth = planes.shape[2], 0, 1
    for layer in layers:
        widest, pairs = max(widest, layer.columns), max(pairs, layer.pairs, layer.outputs)
        depth = max(depth, _span(layer) + 1)
    stride = _LINE + (widest // WORDS + 1) * WORDS
    rings = aligned_zeros((len(layers) + 1) * depth * pairs * stride).reshape(-1, depth, pairs, stride)
    # For each layer the product that two rows share, and for all the difference of two input rows.
    shared = aligned_zeros((len(layers) + 1) * pairs * stride).reshape(-1, pairs, stride)
    fits, y, row = True, 0, -1
    while row < result.shape[1] - 1:
        fits &= _quantise(planes, y, unit, rings[0, y % depth])
        row, y = y, y + 1
        for number, layer in enumerate(layers):
            row -= _span(layer) - layer.above  # Each layer waits for the rows below.
            into, is_last = rings[number + 1, row % depth], number == len(layers) - 1
            if 0 <= row < layer.rows:
                room = shared[number], shared[-1]
                fits &= _convolve(rings[number], room, row, layer, weights, scales, biases, is_last, into)
            else:
                _clear(into, 0)
        if row >= 0:
            _dequantise(into.view(np.float32), unit, row, result)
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
def _quantise(planes: Floats, y: int, unit: np.float32, into: Words) -> bool:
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
    room: tuple[Words, Words],
    row: int,
    layer: Any,
    weights: Words,
    scales: Floats,
    biases: Floats,
    as_floats: bool,
    into: Words,
) -> bool:
    """Compute one row of one layer."""
    (depth, pairs, stride), (shared, rise), top = ring.shape, room, row - layer.above
    taps = np.empty(layer.pairs * layer.wide, np.int64)
    for tap, (pair, x) in enumerate(np.ndindex(layer.pairs, layer.wide)):
        taps[tap] = pair * stride - layer.left + x * layer.step_across
    fits = not layer.is_paired or _subtract(ring[(top + 1) % depth], ring[top % depth], rise[: layer.pairs])
    scales, biases = scales[layer.first_output :], biases[layer.first_output :]
    inputs, highest, per_row = ring[row % depth], to_floats(zero_words()), _AT_ONCE * len(taps)
    lines = ring.reshape(-1, stride)
    for x in range(_LINE, _LINE + layer.columns, WORDS):
        is_short = _LINE + layer.columns - x <= SHORT_WORDS
        for o in range(0, layer.outputs, _AT_ONCE):
            start = layer.first_weight + o * len(taps) * (layer.tall + layer.is_paired)
            sums = zero_words(), zero_words(), zero_words(), zero_words()
            if layer.is_paired and row % 2:
                sums = (
                    load_whole(shared, (o, x)),
                    load_whole(shared, (o + 1, x)),
                    load_whole(shared, (o + 2, x)),
                    load_whole(shared, (o + 3, x)),
                )
                sums = _added(sums, rise, taps, 0, x, weights, start + 2 * per_row, is_short)
            elif layer.is_paired:
                sums = _added(sums, lines, taps, (top + 1) % depth * pairs, x, weights, start, is_short)
                for c, each in enumerate(sums, o):
                    store_whole(shared, (c, x), each)
                sums = _added(sums, rise, taps, 0, x, weights, start + per_row, is_short)
            else:
                for y in range(layer.tall):
                    line = (top + y * layer.step_down) % depth * pairs
                    sums = _added(sums, lines, taps, line, x, weights, start + y * per_row, is_short)
            for c, (one, other) in ((o, sums[:2]), (o + 2, sums[2:])):
                first = _leaky_relu(to_floats(one) * scales[c] + biases[c], layer.leak)
                second = _leaky_relu(to_floats(other) * scales[c + 1] + biases[c + 1], layer.leak)
                if layer.skips:
                    skipped = load_whole(inputs, (c // 2, x))
                    first, second = first + unpack_half(skipped, 0), second + unpack_half(skipped, 1)
                highest = max(max(highest, abs(first)), abs(second))
                if as_floats:
                    store_whole(into, (c, x), first)
                    store_whole(into, (c + 1, x), second)
                else:
                    store_whole(into, (c // 2, x), pack_halves(first, second))
    _clear(into[: layer.outputs // 2], _LINE + layer.columns)
    return fits and bool(all_at_most(highest, _LARGEST))


@compiled
def _subtract(first: Words, second: Words, into: Words) -> bool:
    """Half by half. False if some difference was out of range."""
    a, b, halves = first.ravel().view(np.int16), second.ravel().view(np.int16), into.ravel().view(np.int16)
    overflow = np.int16(0)
    for at in range(len(halves)):
        difference = halves[at] = np.int16(a[at] - b[at])
        overflow = np.int16(overflow | (a[at] ^ b[at]) & (a[at] ^ difference))
    return bool(overflow >= 0)


@inlined
def _added(
    sums: Sums, rows: Words, taps: Taps, row: int, x: int, weights: Words, first: int, is_short: bool
) -> Sums:
    """Each call is compiled for itself, and the end of a row often needs one register less."""
    if is_short:
        return _products_added(sums, rows, taps, row, x, weights, first, True)
    return _products_added(sums, rows, taps, row, x, weights, first, False)


@inlined
def _products_added(
    sums: Sums, rows: Words, taps: Taps, row: int, x: int, weights: Words, first: int, is_short: bool
) -> Sums:
    a, b, c, d = sums
    for tap in range(len(taps)):
        pairs, at = load_whole(rows, (row, taps[tap] + x)), np.uint32(first + _AT_ONCE * tap)
        pairs = shortened(pairs) if is_short else pairs
        a, b = multiply_add_pairs(a, pairs, weights[at]), multiply_add_pairs(b, pairs, weights[at + 1])
        c, d = multiply_add_pairs(c, pairs, weights[at + 2]), multiply_add_pairs(d, pairs, weights[at + 3])
    return a, b, c, d


@inlined
def _leaky_relu(values: Vector, leak: np.float32) -> Vector:
    return max(values, values * leak)


@compiled
def _dequantise(channels: Floats, unit: np.float32, row: int, result: Floats) -> None:
    scale = np.float32(1) / unit
    for c in range(len(result)):
        values, into = channels[c, _LINE:], result[c, row]
        for x in range(len(into)):
            into[x] = values[x] * scale
