"""Marks that are in one frame only: specks of dirt on film, dropouts on tape, and their likes in a scene."""

from typing import NamedTuple

import numpy as np
from einops import reduce

from upreel.analysis.planes import Indices, to_levels
from upreel.analysis.sampling import TILE, Sample
from upreel.plan.series import Floats

_FAINTEST_MARK, _NOISE_MARGIN = 4.0, 2.5
"""A mark stands out by so many levels, plus so many times the usual difference between frames."""
_RINGING = 11.0
"""In levels. Compression leaves fainter marks than this beside hard edges, even where there is no noise."""
_MOST_MISMATCH = 14.0
"""In levels, between the frames before and after."""
_SHORTEST_DROPOUT, _TALLEST_DROPOUT = 12, 5
"""In pixels."""
_MOST_SPECKS = 8
"""Only so many of a frame's specks are looked at closely."""
_AROUND = 12  # pixels
_GLOW = 0.05
"""Of a speck's peak, at two to three times its radius. A blur leaves less there."""
_COLOURED = 5.0  # levels
_CELL, _REACH = 4, 16
"""A moving thing is looked for in cells of so many pixels, up to so many cells away."""


class Speck(NamedTuple):
    place: Floats
    """Down and across, as shares of the picture."""
    contrast: float
    """In levels. A dark speck's is negative."""
    stretch: complex
    """Its size runs from 0 for a round speck to 1 for a line, and its angle is twice that line's."""
    is_scenery: bool
    """Whether it has what dirt has not: a colour, a glow or a path."""


class Blemishes(NamedTuple):
    judged: int
    specked: int
    dropouts: int
    """Counts of tiles."""
    specks: list[Speck]
    """Those of some of the specked tiles."""


def find_blemishes(sample: Sample) -> Blemishes:
    """A tile is judged only if the frames before and after agree all over it.

    That leaves out heavy rain, sparkle, and motion that registration could not follow.
    """
    rows = sample.tiles.luma[..., 1:, :] + sample.tiles.luma[..., :-1, :]
    blurred: Floats = (rows[..., 1:] + rows[..., :-1]).reshape(3, -1, TILE - 1, TILE - 1)
    blurred /= 4
    differences = blurred[..., ::4, ::4] - blurred[0, :, ::4, ::4]
    flicker = np.median(differences, (2, 3), keepdims=True)
    noise = abs(differences - flicker)[1:].mean((2, 3)).max(0)
    blurred -= flicker

    (low, high), inner = _local_range(blurred[1:]), blurred[..., 1:-1, 1:-1]
    # Each neighbouring frame is compared with the other's range.
    mismatch = _excess(inner[:0:-1], low, high).max((0, 2, 3))
    judged = mismatch < _MOST_MISMATCH
    threshold = np.maximum(_FAINTEST_MARK + _NOISE_MARGIN * noise, mismatch).clip(min=_RINGING)
    # A flash changes a tile's contrast along with its level.
    level = blurred[1].mean((1, 2))
    threshold += abs(flicker).max((0, 2, 3)) / (level - 12).clip(min=8) * 1.5 * np.ptp(blurred[1], (1, 2))
    excess = _excess(inner[0], low.min(0), high.max(0))
    marked = (excess > threshold[:, None, None]) & judged[:, None, None]

    tall, wide = marked.any(2).sum(1), marked.any(1).sum(1)
    dropouts = (wide >= _SHORTEST_DROPOUT) & (tall <= _TALLEST_DROPOUT) & (marked.sum(2).max(1) >= wide * 0.8)
    tiles = np.flatnonzero((tall > 0) & (wide < 2 * tall) & ~dropouts)
    specks = [
        _speck(sample, tile, blurred[:, tile], np.add(divmod(excess[tile].argmax(), excess.shape[2]), 1))
        for tile in tiles[:: max(1, -(-len(tiles) // _MOST_SPECKS))].tolist()
    ]
    return Blemishes(int(judged.sum()), len(tiles), int(dropouts.sum()), specks)


def _speck(sample: Sample, tile: int, lumas: Floats, place: Indices) -> Speck:
    """`place` is the row and the column of its peak, in the tile whose three `lumas` these are."""
    contrast = lumas[0] - lumas[1:].mean(0)
    peak = contrast[*place]
    down, across = np.indices(contrast.shape) - place[:, None, None]
    points = across + 1j * down
    body = points[(abs(points) < _AROUND) & (contrast / peak > 0.5)]
    stretch = complex(np.mean((body - body.mean()) ** 2) / (body.var() + 0.1))
    radii = abs(points - body.mean()) / np.sqrt(len(body) / np.pi)
    ring = contrast[(radii > 2) & (radii < 3)] / peak
    glows = peak > 0 and len(ring) > 0 and np.median(ring) > _GLOW
    # Dirt can only hide the colour behind it.
    colors = sample.tiles.chroma.reshape(3, -1, 2, TILE // 2, TILE // 2)[
        :, tile, :, place[0] // 2, place[1] // 2
    ]
    saturations = np.hypot(*(colors - 128).T)
    is_coloured = saturations[0] > saturations[1:].max() + _COLOURED
    places = sample.tiles.corners.reshape(3, -1, 2)[:, tile] + place
    is_scenery = glows or is_coloured or _has_path(sample, places, peak)
    return Speck(places[0] / sample.format.size[::-1], float(peak), stretch, bool(is_scenery))


def _has_path(sample: Sample, places: Indices, contrast: float) -> bool:
    """Whether the frames before and after show its like at equal steps on either side, as of a bird."""
    pitch = max(1, round(sample.format.size.height / 540))
    offsets = (np.arange(_CELL * (2 * _REACH + 1)) - _CELL * _REACH - _CELL // 2) * pitch
    around = [
        frame[0].take(row + offsets, 0, mode="clip").take(column + offsets, 1, mode="clip")
        for frame, (row, column) in zip(sample.frames, places, strict=True)
    ]
    present, before, after = to_levels(np.array(around), sample.format) / contrast
    marks = np.array([before - np.maximum(present, after), (after - np.maximum(present, before))[::-1, ::-1]])
    cells = reduce(marks, "n (h y) (w x) -> n h w", "max", y=_CELL, x=_CELL)
    texture = np.ptp(present.reshape(len(cells[0]), _CELL, -1, _CELL), (1, 3))
    likes = np.heaviside(cells - 0.4 - np.array([texture, texture[::-1, ::-1]]) / 2, 0)
    # In a busy picture, some marks line up by chance.
    is_sparse = 9 * likes[0].sum() * likes[1].sum() < 2 * likes[0].size
    return bool(is_sparse and (_local_range(likes[0])[1] * likes[1, 1:-1, 1:-1]).max() > 0)


def _local_range(pictures: Floats) -> list[Floats]:
    """The minimum and the maximum of each 3 x 3 pixels, which allow for a match that is a pixel out."""
    bounds = []
    for extreme in (np.minimum, np.maximum):
        rows = extreme(extreme(pictures[..., :-2, :], pictures[..., 2:, :]), pictures[..., 1:-1, :])
        bounds.append(extreme(extreme(rows[..., :-2], rows[..., 2:]), rows[..., 1:-1]))
    return bounds


def _excess(pictures: Floats, low: Floats, high: Floats) -> Floats:
    """How far each pixel lies outside its range. The range is doubled, since moving detail shimmers."""
    excess: Floats = abs(pictures - (low + high) / 2) - (high - low)
    return excess
