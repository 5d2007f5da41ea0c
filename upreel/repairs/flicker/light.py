"""Tells a light in the scene from a film's uneven exposure, by its colour, its source and its rhythm."""

from typing import NamedTuple

import numpy as np

from upreel.analysis import trend
from upreel.plan.series import Floats


class Light(NamedTuple):
    """What is known of whatever changes a shot's brightness."""

    color: float
    """The levels of tint that come with each level of brightness."""
    evenness: float
    """What its main pattern gives the far parts of the picture, as a share of what it gives the near."""
    one_pattern: float
    """The share of its changes that have that pattern. A lamp stays in place, and fog on film does not."""
    resting: float
    """The share of the frames that are at their darkest, as between flashes."""
    persistence: float
    """The correlation of each step with the next. It is -0.5 if every frame is exposed by itself."""
    levels: float

    @property
    def is_in_scene(self) -> bool:
        has_source = self.one_pattern > 0.93 and self.evenness < 0.7
        flashes = self.resting > 0.55 or (self.persistence < -0.8 and self.levels > 8)
        return self.color > 0.15 or has_source or flashes

    @property
    def is_exposure(self) -> bool:
        is_even = self.evenness > 0.35 and self.color < 0.06
        return is_even and self.resting < 0.3 and -0.75 < self.persistence < -0.2 and self.levels < 20


def light_of(luma: Floats, chroma: Floats) -> Light:
    """From each step's levels: at the nodes of the grid, and in saturation and the two tints."""
    luma = luma - luma.mean(0)
    _, sizes, patterns = np.linalg.svd(luma, full_matrices=False)
    far, near = np.quantile(patterns[0] * np.sign(patterns[0].sum()), [0.15, 0.85])
    steps = luma.mean(1)
    power, exposure = steps @ steps + 1e-6, np.append(0, steps.cumsum())[:, None]
    swings = (exposure - trend.smooth(exposure, 32))[:, 0]
    darkest, brightest = np.quantile(swings, [0.05, 0.95])
    return Light(
        color=float(np.hypot(*steps @ chroma[:, 1:]) / power),
        evenness=float(far / (near + 1e-6)),
        one_pattern=float(sizes[0] ** 2 / (sizes @ sizes + 1e-6)),
        resting=float(np.mean(swings < darkest + 0.2 * (brightest - darkest))),
        persistence=float(steps[1:] @ steps[:-1] / power),
        levels=float(swings.std()),
    )
