"""What a picture shows of its history: the profiles of its strongest edges, and its spectra.

Every edge of a shot went through the same filters, so together they show that shot's blur and its halos.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from upreel.analysis.planes import Indices
from upreel.plan.series import Floats

SMALLEST_SIDE = 64
EDGES = 128
_REACH = 16  # pixels to either side of an edge
PROFILE = (2 * _REACH + 1) + (_REACH + 1) + 4
SPECTRA = 2 * (32 + 16 + 16 + 16 + 8 + 8)

_STEEPEST_SHARE = 0.1
_UPRIGHT_RATIO = 1.5
"""An edge is upright if it is this many times as steep across as it is down."""
_BAR_GRADIENT = 8.0  # levels; an edge that is so steep all the way down is a black bar's


class Statistics(NamedTuple):
    edges: Floats
    """2 x `EDGES` x `PROFILE`: across the picture, and down it."""
    spectra: Floats


def statistics(lumas: Floats, chromas: Floats) -> Statistics:
    """Of a frame and the one before it, in 8-bit levels: 2 x H x W, and 2 x 2 x H/2 x W/2."""
    ways = (lumas, chromas), (lumas.swapaxes(-1, -2), chromas.swapaxes(-1, -2))
    edges = np.stack([_edge_profiles(luma[0], chroma[0]) for luma, chroma in ways])
    spectra = [part for luma, chroma in ways for part in _spectra(luma, chroma)]
    return Statistics(edges.astype(np.float32), np.concatenate(spectra, dtype=np.float32))


def _edge_profiles(luma: Floats, chroma: Floats) -> Floats:
    """Each rises from left to right, and is divided by its contrast."""
    rows, columns, tilts = _steepest_edges(luma)
    bright = sliding_window_view(luma, 2 * _REACH + 1, 1)[rows, columns - _REACH]
    color = sliding_window_view(chroma, _REACH + 1, 2)[:, rows // 2, (columns - _REACH) // 2]
    level = bright[:, _REACH - 1 : _REACH + 2].mean(1, keepdims=True)
    rise = bright[:, _REACH + 1 : _REACH + 3].mean(1, keepdims=True) - bright[:, _REACH - 2 : _REACH].mean(
        1, keepdims=True
    )
    contrast = np.copysign(abs(rise) + 4, rise)
    # Colour is read along the hue in which it changes most.
    color = color - color.mean(2, keepdims=True)
    hue = np.vecdot(color, np.linspace(-1, 1, _REACH + 1, dtype=np.float32))[..., None]
    color = (color * hue).sum(0) / (np.hypot(*hue) + 1e-3)
    color /= color.std(1, keepdims=True) + 2
    facts = np.log(abs(contrast)) - 3.5, np.sign(rise) / 2, level / 64 - 2, tilts[:, None]
    return np.concatenate([((bright - level) / contrast).clip(-3, 3), color, *facts], 1)


def _steepest_edges(luma: Floats) -> tuple[Indices, Indices, Floats]:
    """The rows, columns and tilts of `EDGES` upright ones. In a picture with too few, some repeat."""
    # Edges are found in a smoother picture than they are measured in, or noise would choose sharp ones.
    above, middle, below = (_smoothed(luma[start : len(luma) - 3 + start : 3]) for start in range(3))
    smooth, margin = (above + below) / 4 + middle / 2, _REACH - 4
    gradient = (smooth[:, 2:] - smooth[:, :-2])[:, margin : -margin - 2]
    tilt = abs(below - above)[:, margin + 2 : -margin - 4]
    steepness = abs(gradient)
    here = steepness[:, 1:-1]
    is_edge = (here >= steepness[:, :-2]) & (here > steepness[:, 2:]) & (here > _UPRIGHT_RATIO * tilt)
    is_edge &= abs(gradient.mean(0))[1:-1] < _BAR_GRADIENT
    is_edge[0, 0] = True
    rows, columns = np.nonzero(is_edge)
    order = np.argsort(-here[rows, columns], kind="stable")
    chosen = order[np.linspace(0, (len(order) - 1) * _STEEPEST_SHARE, EDGES).astype(int)]
    rows, columns = rows[chosen], columns[chosen]
    return 3 * rows + 1, columns + _REACH, tilt[rows, columns] / (here[rows, columns] + 1)


def _smoothed(picture: Floats) -> Floats:
    """Across, by the binomial filter of five taps. Two columns are lost on each side."""
    for _ in range(2):
        picture = (picture[:, :-2] + picture[:, 2:]) * 0.25 + picture[:, 1:-1] * 0.5
    return picture


def _spectra(lumas: Floats, chromas: Floats) -> list[Floats]:
    """Along the lines: of luma and chroma and of their changes, and then how flat luma is."""
    luma, chroma = lumas[:, ::3], chromas[:, :, ::3].reshape(2, -1, chromas.shape[-1])
    steps = np.quantile(abs(luma[0, :, 2:] - luma[0, :, :-2])[:, ::3], np.linspace(0.3, 0.99, 8))
    return [
        _log_spectrum(luma[0], 64),
        _log_spectrum(luma[0], 32, of_power=True),
        _log_spectrum(luma[0] - luma[1], 32),
        _log_spectrum(chroma[0], 32),
        _log_spectrum(chroma[0] - chroma[1], 16),
        np.log1p(steps) - 1.5,
    ]


def _log_spectrum(lines: Floats, length: int, *, of_power: bool = False) -> Floats:
    """The first is the level of the lowest frequency, and the others are relative to it.

    A mean of logarithms shows the usual piece, and so the noise. A mean of powers shows the strongest edges.
    """
    pieces = lines[:, : lines.shape[1] // length * length].reshape(-1, length)
    pieces = (pieces - pieces.mean(1, keepdims=True)) * np.hanning(length).astype(np.float32)
    amplitudes = abs(np.fft.rfft(pieces, norm="ortho")[:, 1:]) + 0.1
    logs: Floats = np.log((amplitudes**2).mean(0)) / 2 if of_power else np.log(amplitudes).mean(0)
    logs[1:] += 1.5 - logs[0]
    return logs
