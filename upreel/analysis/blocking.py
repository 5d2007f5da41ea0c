"""How plainly a picture shows the blocks of its compression."""

import numpy as np

from upreel.plan.series import Floats

_GRID = 8  # pixels


def blockiness(lumas: Floats) -> float:
    """The logarithm of how much larger the steps are on a grid of columns than elsewhere: 0 to about 0.7.

    The grid may lie anywhere, since pictures get cropped. Rows are not read, since fields have other grids.
    """
    slopes = np.diff(lumas[..., ::3, :])
    steps = np.log1p(abs(slopes[..., 1:-1] - (slopes[..., :-2] + slopes[..., 2:]) / 2))
    by_phase = steps[..., : steps.shape[-1] // _GRID * _GRID].reshape(-1, _GRID).mean(0)
    return float(by_phase.max() - np.median(by_phase))
