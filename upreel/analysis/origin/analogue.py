"""The marks of an analogue tape that outlast a recorder's denoising and compression."""

import numpy as np
from einops import reduce
from numpy.lib.stride_tricks import sliding_window_view

from upreel.analysis.borders.bars import DARKEST_PICTURE
from upreel.frames import Size
from upreel.plan.finding import Clues
from upreel.plan.picture import Edges
from upreel.plan.series import Floats

_CLIPPED = 205  # levels above black
_FAINT_EDGE = 100  # squared levels
_COLOURLESS = 0.01
"""Where chroma changes by a smaller squared share of luma's changes, a codec drops its edges."""
_THIN_BAR = 0.006, 0.035
"""As a share of the side: from more than a broadcast's half line, to less than any letterbox."""


def color_detail(picture: Floats) -> float:
    """How much of the finest detail along the rows of a `small_picture` its colour shares, from 0 to 1.

    Where brightness has an edge, colour mostly has one too. So in each patch chroma is regressed on luma, in
    a fine band and in a coarse one, and the result is the ratio of the slopes. Noise biases neither. It is
    NaN in a picture without colour.
    """
    pairs, sixes = (sliding_window_view(picture, width, 2).mean(3) for width in (2, 6))
    fine = (2 * pairs[..., 2:-2] - pairs[..., :-4] - pairs[..., 4:])[..., 4:-4]
    coarse = sixes[..., 8:] - sixes[..., :-8]
    fine, coarse = _patches(fine * fine[0]), _patches(coarse * coarse[0])
    slopes = coarse[1:] / (coarse[0] + _FAINT_EDGE / 4)
    # Clipping takes the colour out of a highlight, with an edge as sharp as the highlight's own.
    weights = (
        fine[0] / (fine[0] + _FAINT_EDGE) * (_patches((picture[:1, :, 6:-7] - _CLIPPED).clip(0))[0] == 0)
    )
    strength = (weights * slopes**2).sum()
    if strength <= _COLOURLESS * (weights.sum() + 1):
        return np.nan
    return float((weights * slopes * fine[1:] / (fine[0] + 1)).sum() / strength)


def _patches(planes: Floats) -> Floats:
    whole = planes[:, : planes.shape[1] // 8 * 8, : planes.shape[2] // 16 * 16]
    return reduce(whole, "c (h 8) (w 16) -> c h w", "mean")


def dark_edges(average: Floats) -> Edges:
    """How many dark columns or rows lie at each edge of a shot's mean picture."""
    columns, rows = (np.median(average, axis) > DARKEST_PICTURE for axis in (0, 1))
    return Edges(*(int(lit.argmax()) for lit in (columns, rows, columns[::-1], rows[::-1])))


def edge_clues(edges: Edges, size: Size) -> Clues:
    """A line is digitised with some of its blanking, and capture programs black out the head switching."""
    left, _, right, bottom = (
        _THIN_BAR[0] < edge / side < _THIN_BAR[1] for edge, side in zip(edges, (*size, *size), strict=True)
    )
    return {"side bars": left or right, "masked edge": bottom}
