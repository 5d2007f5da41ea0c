"""Finds shake: how far the camera's path is from a smooth one, and the least zoom that steadying it needs."""

from array import array

import numpy as np

from upreel.analysis import trend
from upreel.analysis.borders.finder import ShotBorders
from upreel.analysis.motion import GlobalMotion
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.frames import Frame, Size
from upreel.plan.picture import Edges
from upreel.plan.series import Floats
from upreel.repairs.shake.camera import CameraTracker
from upreel.repairs.shake.finding import ARM, TERMS, CameraPath, Shake

_FEWEST_PICTURES = 8
_WIDEST_SECONDS = 1.0
"""The sigma of the smoothest path."""
_TREMOR_SECONDS = 0.12
"""Movement quicker than this sigma is always shake. Its size limits how much slower movement may be."""
_LIMIT = 5.0
"""A departure from the path that is over this many times the tremor is the start or end of a pan."""
_LARGEST_CORRECTION = 0.05
"""As a share of the frame's height, however bad the tremor is."""
_LEAST_ACCELERATION = 0.025
"""Shake is found where speed typically changes by this many frame heights a second, from frame to frame."""
_VIOLENT_ACCELERATION = 0.12
"""That of a camera that bobs by 2% of the frame's height twice a second, as in a brisk walk."""
_LEAST_CORRECTION = 0.001
"""As a share of the frame's height. A smaller correction would not be seen."""
_MOST_ZOOM = 1.08
_UNFILLED_PIXELS = 1.5
"""Repeating the edge for so few pixels does not show."""
_FRAMES_TO_CHECK = 2000


class ShakeAnalyser(ShotAnalyser[Shake | None]):
    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._motion, self._borders = shot.analyser(GlobalMotion), shot.analyser(ShotBorders)
        self._tracker = CameraTracker(shot.format, shot.pixel_aspect)
        self._steps = array("f")

    def add_frame(self, frame: Frame) -> None:
        self._steps.extend(self._tracker.step(frame, self._motion.frame_shift()))

    def result(self) -> Shake | None:
        steps = np.array(self._steps, np.float64).reshape(-1, TERMS)
        known = np.flatnonzero(~np.isnan(steps[:, 0]))[1:]
        if len(known) < 2:
            return None
        # Unknown movements are interpolated, so that they add no jump of their own.
        for term in steps.T:
            term[1:] = np.interp(np.arange(1, len(steps)), known, term[known])
        size, aspect, borders = self._shot.format.size, self._shot.pixel_aspect, self._borders.result()
        rate = min(max(self._shot.pictures / self._shot.seconds, 12), 120)
        mean_radius = np.hypot(size.width * aspect, size.height) / 12**0.5
        projection = 3**0.5 * np.diag([1, 1, mean_radius / ARM])
        # A zoom is measured only so that neighbouring frames line up. It is not steadied.
        path = np.cumsum(steps[:, :3], 0)
        shake = _shake(path, rate, size.height, projection)
        corrections = np.pad(-shake, ((0, 0), (0, 1)))
        acceleration = np.median(trend.magnitude(np.diff(path, 2, 0), projection)) * rate / size.height
        pixels = float(np.sqrt(np.mean(trend.magnitude(shake, projection) ** 2)))
        visible = acceleration > _LEAST_ACCELERATION and pixels > _LEAST_CORRECTION * size.height
        return Shake.of(
            steps,
            corrections,
            found=len(known) + 1 >= _FEWEST_PICTURES and visible,
            is_violent=acceleration > _VIOLENT_ACCELERATION,
            pixels=round(pixels, 2),
            borders=borders,
            pixel_aspect=aspect,
            zoom=_least_zoom(steps, corrections, size, aspect, borders),
        )


def _shake(path: Floats, rate: float, height: int, projection: Floats) -> Floats:
    """How far each frame is from the path that the camera was meant to take."""
    tremors = trend.magnitude(path - trend.smooth(path, _TREMOR_SECONDS * rate), projection)
    largest = np.full(len(path), _LARGEST_CORRECTION * height)
    limit = np.minimum(_LIMIT * trend.local_median(tremors, len(path)), largest)
    widest = _WIDEST_SECONDS * rate
    # A bump is quick however large it is, so at the finer scales only the frame's size is a limit.
    limits = (widest / 2, limit), (widest / 4, limit), (widest / 8, largest), (widest / 16, largest)
    return trend.detrend_soft(path, widest, limits, projection)


def _least_zoom(steps: Floats, corrections: Floats, size: Size, aspect: float, borders: Edges) -> float:
    """The least zoom at which the frames nearby can fill nearly all of each steadied frame's edges."""
    low = np.array([borders.left, borders.top])
    high = np.array([size.width - borders.right, size.height - borders.bottom]) - 1
    shares = np.array([(across, down) for across in (0, 0.5, 1) for down in (0, 0.5, 1)])
    edge_points = np.column_stack([low + shares * (high - low), np.ones(len(shares))])
    frames = np.arange(0, len(steps), -(-len(steps) // _FRAMES_TO_CHECK))
    for zoom in np.arange(1, _MOST_ZOOM, 0.005):
        sources = np.array([*CameraPath(steps, corrections, zoom, size, aspect).sources(frames).values()])
        points = (edge_points @ sources.mT)[..., :2]
        unfilled = np.maximum(low - points, points - high).max(-1).min(0)
        if np.mean(unfilled > _UNFILLED_PIXELS) <= 0.02:
            return round(float(zoom), 3)
    return _MOST_ZOOM
