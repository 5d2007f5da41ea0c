"""Telling when a picture is only shown again, as in animation on twos."""

import numpy as np
from einops import reduce

from upreel.frames import Frame

_BLOCK = 4
_PEAK_TO_MEAN = 4


def is_repeat(frame: Frame, original: Frame, tolerance_codes: float) -> bool:
    """Whether no part of `frame` differs from `original` by more than compression explains.

    The worst small block decides, never the whole picture's mean, in which a moving mouth is nothing.
    """
    if not tolerance_codes:
        return all(map(np.array_equal, frame, original))
    for plane, earlier in zip(frame, original, strict=True):
        change = np.abs(plane.astype(np.float32) - earlier)
        if change.max() > tolerance_codes * _PEAK_TO_MEAN:
            return False
        whole_blocks = np.pad(change, [(0, -length % _BLOCK) for length in change.shape], "edge")
        if reduce(whole_blocks, "(h y) (w x) -> h w", "mean", y=_BLOCK, x=_BLOCK).max() > tolerance_codes:
            return False
    return True
