"""How a recording's lines pass detail. Tape blurs and rings along a line, and leaves columns as they were."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_SPACINGS = (1, 2, 4, 8)
_EDGE_SHARE = 0.02  # the strongest of the detail, which stands clear of noise
_LINES = 64


def edge_strengths(luma: Floats) -> Floats:
    """2 x 4: the height of strong detail across and then down the picture, from fine to coarse."""
    directions = (luma[:: max(1, len(luma) // _LINES)], luma.T[:: max(1, luma.shape[1] // _LINES)])
    return np.array(
        [[_strength(lines, spacing) for spacing in _SPACINGS] for lines in directions], np.float32
    )


def response(strengths: Floats) -> Floats:
    """The gain along a line for detail 1, 2 and 4 pixels wide. Under 1 is blur, and over 1 is a halo.

    Scenes have about as much detail down as across; how far this one leans is judged from coarse detail.
    """
    ratios = (strengths[0] + 0.5) / (strengths[1] + 0.5)
    gains: Floats = ratios[:-1] / ratios[-1]
    return gains


def _strength(lines: Floats, spacing: int) -> float:
    sums = lines.cumsum(1)
    means = (sums[:, spacing:] - sums[:, :-spacing]) / spacing
    ridges = abs(2 * means[:, spacing:-spacing] - means[:, : -2 * spacing] - means[:, 2 * spacing :]).ravel()
    rank = int(len(ridges) * (1 - _EDGE_SHARE))
    return float(np.partition(ridges, rank)[rank])
