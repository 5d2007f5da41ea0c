"""Reading pictures along a flow. Each row's places and weights are worked out first, many at once."""

import numpy as np
from numpy.typing import NDArray

from upreel.imaging.loops.compiling import Floats, compiled
from upreel.imaging.loops.filters import padded, within
from upreel.imaging.loops.lanes import mix_fours

Places = NDArray[np.uint32]
"""Indices into a flattened picture. They are unsigned, so that no read tests for a negative one."""

_ONE = np.float32(1)
_TENSION = np.float32(-0.75)  # of the cubic, as in `grid_sample`
_MARGIN = 5  # samples that are read beyond the edge, at most, for a cell of 4x4


@compiled
def bilinear(planes: Floats, flow: Floats) -> Floats:
    """A coarser flow moves whole cells, of up to 4x4, whose samples then come out as channels."""
    count, channels, height, width = planes.shape
    rows, columns = flow.shape[2:]
    side = width // columns
    result = np.empty((count, channels * side**2, rows, columns), np.float32)
    places, fractions = np.empty(columns, np.uint32), np.empty((2, columns), np.float32)
    for n in range(count):
        pictures = [padded(plane, _MARGIN) for plane in planes[n]]
        for y in range(rows):
            _locate(flow[n], y, side, height, places, fractions)
            for c, picture in enumerate(pictures):
                stride, flat = picture.shape[1], picture.reshape(-1)
                for down, across in np.ndindex(side, side):
                    into = result[n, (c * side + down) * side + across, y]
                    _two_by_two(flat[down * stride + across :], stride, places, fractions, into)
    return result


@compiled
def bicubic(planes: Floats, flow: Floats) -> Floats:
    """Likewise."""
    count, channels, height, width = planes.shape
    rows, columns = flow.shape[2:]
    side = width // columns
    result = np.empty((count, channels * side**2, rows, columns), np.float32)
    places, fractions = np.empty(columns, np.uint32), np.empty((2, columns), np.float32)
    across, down = np.empty((4, columns), np.float32), np.empty((4, columns), np.float32)
    mixed = np.empty(4 * columns, np.float32)
    for n in range(count):
        pictures = [padded(plane, _MARGIN) for plane in planes[n]]
        for y in range(rows):
            _locate(flow[n], y, side, height, places, fractions)
            _cubic_weights(fractions[0], across)
            _cubic_weights(fractions[1], down)
            for c, picture in enumerate(pictures):
                stride = picture.shape[1]
                for top, left in np.ndindex(side, side):
                    corner, into = (top - 1) * stride + left - 1, result[n, (c * side + top) * side + left, y]
                    for x in range(columns):
                        weights = down[0, x], down[1, x], down[2, x], down[3, x]
                        mix_fours(picture, places[x] + corner, stride, weights, mixed, 4 * x)
                    for x in range(columns):
                        near = mixed[4 * x + 1] * across[1, x] + mixed[4 * x + 2] * across[2, x]
                        into[x] = near + mixed[4 * x] * across[0, x] + mixed[4 * x + 3] * across[3, x]
    return result


@compiled
def _locate(flow: Floats, y: int, side: int, height: int, places: Places, fractions: Floats) -> None:
    """Where the first sample of each cell in row `y` comes from, in the padded picture."""
    columns = flow.shape[2]
    stride = columns * side + 2 * _MARGIN
    least, right, bottom = np.float32(-side), np.float32(columns * side), np.float32(height)
    across, down, top = flow[0, y], flow[1, y], np.float32(y * side)
    for x in range(columns):
        left = np.float32(np.int32(x * side))
        u, v = within(across[x], least - left, right - left), within(down[x], least - top, bottom - top)
        whole_u, whole_v = np.floor(u), np.floor(v)
        fractions[0, x], fractions[1, x] = u - whole_u, v - whole_v
        places[x] = (np.int32(top + whole_v) + _MARGIN) * stride + np.int32(left + whole_u) + _MARGIN


@compiled
def _two_by_two(flat: Floats, stride: int, places: Places, fractions: Floats, into: Floats) -> None:
    a, b, c, d = flat, flat[1:], flat[stride:], flat[stride + 1 :]
    for x in range(len(into)):
        at, u = places[x], fractions[0, x]
        upper, lower = a[at] + (b[at] - a[at]) * u, c[at] + (d[at] - c[at]) * u
        into[x] = upper + (lower - upper) * fractions[1, x]


@compiled
def _cubic_weights(fractions: Floats, into: Floats) -> None:
    for x in range(len(fractions)):
        t = fractions[x]
        s = _ONE - t
        before, after, smooth = _TENSION * t * s * s, _TENSION * t * t * s, t * t * (_ONE + s + s)
        into[0, x], into[1, x], into[2, x], into[3, x] = before, _ONE - smooth - after, smooth - before, after
