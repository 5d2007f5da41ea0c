"""Shrinking pictures by averaging, cheaply enough to do for every frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def pooled(pictures: NDArray[Any], axis: int, most: int) -> Floats:
    """Average neighbours along an axis until it has at most this length."""
    pictures = pictures.swapaxes(0, axis)
    step = -(-len(pictures) // most)
    total: Floats = pictures[: len(pictures) // step * step : step].astype(np.float32)
    for offset in range(1, step):
        total += pictures[offset::step][: len(total)]
    total /= step
    return total.swapaxes(0, axis)
