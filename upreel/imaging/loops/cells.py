"""Between pixels and cells, a row at a time."""

import numpy as np

from upreel.frames import Size
from upreel.imaging.loops.compiling import Floats, compiled


@compiled
def fold(planes: Floats, cell: Size) -> Floats:
    (count, channels, height, width), (wide, tall) = planes.shape, cell
    result = np.empty((count, channels * tall * wide, height // tall, width // wide), np.float32)
    for n, c, y in np.ndindex(count, channels, height):
        deal(planes[n, c, y], wide, result[n, (c * tall + y % tall) * wide :], y // tall)
    return result


@compiled
def deal(row: Floats, wide: int, planes: Floats, y: int) -> None:
    """Share a row out among row `y` of the first `wide` planes."""
    for phase in range(wide):
        into, own = planes[phase, y], row[phase:]
        for x in range(len(into)):
            # Only a stride that is known when compiling is read many at a time.
            into[x] = own[2 * x] if wide == 2 else own[4 * x] if wide == 4 else own[wide * x]


@compiled
def unfold(folded: Floats, cell: Size) -> Floats:
    (count, channels, rows, columns), (wide, tall) = folded.shape, cell
    result = np.empty((count, channels // (tall * wide), rows * tall, columns * wide), np.float32)
    for n, c, y in np.ndindex(result.shape[:3]):
        interleave(folded[n, (c * tall + y % tall) * wide :], y // tall, wide, result[n, c, y])
    return result


@compiled
def weighted(planes: Floats, weights: Floats) -> Floats:
    count, terms, channels, height, width = planes.shape
    tall, wide = height // weights.shape[2], width // weights.shape[3]
    result, spread = np.zeros((count, channels, height, width), np.float32), np.empty(width, np.float32)
    for n, row, term in np.ndindex(count, height // tall, terms):
        interleave(weights[n, term:], row, wide, spread, 0)
        for c, y in np.ndindex(channels, tall):
            own, into = planes[n, term, c, row * tall + y], result[n, c, row * tall + y]
            for x in range(width):
                into[x] += own[x] * spread[x]
    return result


@compiled
def blend(taps: Floats, changes: Floats, first: int, samples: int) -> Floats:
    count, depth, _, rows, columns = changes.shape
    result = np.zeros((count, taps.shape[1] // depth * samples, rows, columns), np.float32)
    for n, y, channel, lag in np.ndindex(count, rows, result.shape[1], depth):
        tap, change = (
            taps[n, channel // samples * depth + lag, y],
            changes[n, lag, first + channel % samples, y],
        )
        into = result[n, channel, y]
        for x in range(columns):
            into[x] += tap[x] * change[x]
    return result


@compiled
def interleave(planes: Floats, y: int, wide: int, into: Floats, step: int = 1) -> None:
    """Row `y` of `wide` planes, `step` apart, as one row."""
    if wide == 2:
        a, b = planes[0, y], planes[step, y]
        for x in range(len(a)):
            into[2 * x], into[2 * x + 1] = a[x], b[x]
    elif wide == 4:
        a, b, c, d = planes[0, y], planes[step, y], planes[2 * step, y], planes[3 * step, y]
        for x in range(len(a)):
            into[4 * x], into[4 * x + 1], into[4 * x + 2], into[4 * x + 3] = a[x], b[x], c[x], d[x]
    else:
        for phase, x in np.ndindex(wide, planes.shape[2]):
            into[wide * x + phase] = planes[phase * step, y, x]
