"""Gate weave: each frame of a film comes to rest at a slightly different height."""

from array import array

import numpy as np

from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.frames import Frame
from upreel.plan.series import Floats

_COLUMNS, _ROWS = 64, 240
_FEWEST_STEPS = 10


class WeaveMeter(ShotAnalyser[float]):
    """Its deviation, as a share of the picture's height."""

    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._steps = array("f")
        self._profiles: Floats | None = None

    def add_frame(self, frame: Frame) -> None:
        """Each half of the picture is followed by its mean column, with one Lucas-Kanade step."""
        luma, pitch = frame[0], max(1, round(len(frame[0]) / _ROWS))
        columns = luma[len(luma) // 10 : -len(luma) // 10, :: -(-luma.shape[1] // _COLUMNS)]
        halves = np.array([half.mean(1) for half in np.array_split(columns, 2, 1)]).cumsum(1)
        for _ in range(3):  # Smoothing and a gradient, which no flicker moves.
            halves = halves[:, 2 * pitch :] - halves[:, : -2 * pitch]
        profiles = halves / (halves.std(1, keepdims=True) + 1)
        if self._profiles is not None:
            slopes = np.gradient(profiles + self._profiles, axis=1) / 2
            self._steps.extend(
                np.vecdot(self._profiles - profiles, slopes) / (np.vecdot(slopes, slopes) + 1e-3)
            )
        self._profiles = profiles

    def result(self) -> float:
        """Weave takes back each step with the next, which a camera, having mass, does not.

        So it is the part of one half's steps that the other's next steps undo. They share no noise.
        """
        if len(self._steps) < 2 * _FEWEST_STEPS:
            return 0
        left, right = (np.reshape(self._steps, (-1, 2)) - np.median(np.reshape(self._steps, (-1, 2)), 0)).T
        undone = -np.mean(left[1:] * right[:-1] + left[:-1] * right[1:]) / 2
        is_plain = undone > np.sqrt(np.mean(left**2) * np.mean(right**2)) / 4
        return float(np.sqrt(undone)) / self._shot.format.size.height if is_plain else 0
