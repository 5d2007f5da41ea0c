"""Marks that are in one frame only: dirt on film, and dropouts on tape."""

from typing import NamedTuple

import numpy as np

from upreel.analysis.damage.looks.tiles import SIDE, Floats, Tiles

_FAINTEST_MARK = 4.0  # levels
_RINGING = 11.0  # levels; compression leaves fainter marks beside hard edges, even where there is no noise
_MOST_UNREST = 14.0  # levels
_NOISE_MARGIN = 2.5  # times the usual difference between frames
_SHORTEST_DROPOUT = 12  # pixels
_TALLEST_DROPOUT = 5


class Blemishes(NamedTuple):
    """Counts of tiles."""

    judged: int
    specks: int
    dropouts: int


def count_blemishes(tiles: Tiles) -> Blemishes:
    """A tile is judged only if the frames before and after agree all over it.

    That leaves out rain, sparkle and whatever moves too oddly to be followed.
    """
    rows = tiles.luma[..., 1:, :] + tiles.luma[..., :-1, :]
    soft: Floats = (rows[..., 1:] + rows[..., :-1]).reshape(3, -1, SIDE - 1, SIDE - 1)
    soft /= 4
    sparse = soft[..., ::4, ::4] - soft[0, :, ::4, ::4]
    level = np.median(sparse, (2, 3), keepdims=True)
    usual = abs(sparse - level)[1:].mean((2, 3)).max(0)
    soft -= level
    (low, high), inner = _bounds(soft[1:]), soft[..., 1:-1, 1:-1]
    unrest = _standing_out(inner[:0:-1], low, high).max((0, 2, 3))
    judged = unrest < _MOST_UNREST
    least = np.maximum(_FAINTEST_MARK + _NOISE_MARGIN * usual, unrest).clip(min=_RINGING)[judged, None, None]
    marked = _standing_out(inner[0, judged], low[:, judged].min(0), high[:, judged].max(0)) > least
    tall, wide = marked.any(2).sum(1), marked.any(1).sum(1)
    dropouts = (wide >= _SHORTEST_DROPOUT) & (tall <= _TALLEST_DROPOUT) & (marked.sum(2).max(1) >= wide * 0.8)
    specks = (tall > 0) & (wide < 2 * tall) & ~dropouts
    return Blemishes(int(judged.sum()), int(specks.sum()), int(dropouts.sum()))


def _bounds(pictures: Floats) -> list[Floats]:
    """The least and the greatest of each 3x3 pixels, which allow for a match that is a pixel out."""
    bounds = []
    for extreme in (np.minimum, np.maximum):
        rows = extreme(extreme(pictures[..., :-2, :], pictures[..., 2:, :]), pictures[..., 1:-1, :])
        bounds.append(extreme(extreme(rows[..., :-2], rows[..., 2:]), rows[..., 1:-1]))
    return bounds


def _standing_out(pictures: Floats, low: Floats, high: Floats) -> Floats:
    """Fine detail shimmers as it moves, so a pixel counts only half as far again outside the bounds."""
    excess: Floats = abs(pictures - (low + high) / 2) - (high - low)
    return excess
