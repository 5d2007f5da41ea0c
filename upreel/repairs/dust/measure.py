"""Finds whether a shot is of a dirty or scratched film."""

from itertools import pairwise

import numpy as np

from upreel.analysis.blemishes import Speck, find_blemishes
from upreel.analysis.planes import to_levels
from upreel.analysis.sampling import TILE, TILED, Sample
from upreel.analysis.shot import AnalysedShot, ShotAnalyser
from upreel.plan.series import Floats
from upreel.repairs.dust.finding import Dust

_FEWEST_SPECKS = 5
_DIRTY_SHARE = 0.008  # of the tiles judged
_PURE_SHARE = 0.6
"""The light specks, or the dark ones, are dirt if this share of them have nothing of the scene."""
_OPAQUE = 30.0
"""In levels. A raindrop, or a codec's error, can be dark for one frame, but only more faintly."""
_CLUSTERED, _SMALLEST_CROWD = 0.25, 8
"""Dirt falls anywhere. Specks that keep to this share of the picture belong to it, as glints on water do."""
_STRAIGHT = 0.85
_ALIGNED = 0.45
"""The stretch of a trail, and the mean stretch of specks that all lie one way, as rain does."""
_STRIPS, _ROWS_PER_STRIP = 24, 12
_FAINTEST_SCRATCH = 4.0  # levels
_SHORTEST_SCRATCH = 0.8  # of the picture's height
_SURROUNDINGS = 40  # pixels on either side of a line
_MOST_SCENE_CHANGE = 3.0  # levels
_SCRATCHED_SHARE = 0.15  # of the samples


class DustAnalyser(ShotAnalyser[Dust]):
    def __init__(self, shot: AnalysedShot) -> None:
        super().__init__(shot)
        self._blemishes = shot.sample(find_blemishes, TILED)
        self._strips = shot.sample(_strip_means, TILED)

    def result(self) -> Dust:
        if not self._blemishes:
            return Dust(found=False)
        judged, specked = np.sum([each[:2] for each in self._blemishes], 0).tolist()
        seen = [speck for each in self._blemishes for speck in each.specks]
        # Drops are light against the ground, and faintly dark against the sky. Some dirt would be opaque.
        darkness = [-each.contrast for each in seen if each.contrast < 0]
        if len(darkness) >= _SMALLEST_CROWD and max(darkness) < _OPAQUE:
            seen = []
        light, dark = (
            _dirt([each for each in seen if each.contrast > 0]),
            # A dark, straight line is as likely a post as a scratch, so it counts for neither.
            _dirt([each for each in seen if each.contrast < 0 and abs(each.stretch) < _STRAIGHT]),
        )
        specks, opaque = (
            count * specked / max(len(seen), 1)
            for count in (len(light + dark), sum(each.contrast < -_OPAQUE for each in dark))
        )
        share = specks / max(judged, 1)
        scratches = [_has_scratch(*pair) or _has_scratch(*pair[::-1]) for pair in pairwise(self._strips)]
        scratched = sum(scratches) >= max(2, len(scratches) * _SCRATCHED_SHARE)
        return Dust(
            found=(specks >= _FEWEST_SPECKS and share >= _DIRTY_SHARE) or scratched,
            specks=round(share * self._shot.format.size.pixels / TILE**2, 1),
            scratched=scratched,
            dark_specks=round(opaque) * (opaque >= _DIRTY_SHARE * judged / 2),
            spares_light=not light,
        )


def _dirt(specks: list[Speck]) -> list[Speck]:
    """All these specks of one shade, or none if the scene makes such specks too."""
    dirt = sum(not each.is_scenery and abs(each.stretch) < _STRAIGHT for each in specks)
    if dirt < max(2, _PURE_SHARE * len(specks)):
        return []
    is_aligned = abs(sum(each.stretch for each in specks)) > _ALIGNED * len(specks) + 1
    # Places that are spread evenly have a variance of 1/12 each way.
    area = 12 * abs(np.linalg.det(np.cov([each.place for each in specks], rowvar=False))) ** 0.5
    return [] if is_aligned or (area < _CLUSTERED and len(specks) >= _SMALLEST_CROWD) else specks


def _strip_means(sample: Sample) -> Floats:
    """Each frame's mean row of each horizontal strip, in which a scratch stands clear of the grain."""
    height, width = sample.frames[0][0].shape
    rows = np.linspace(0.04 * height, 0.96 * height, _STRIPS * _ROWS_PER_STRIP).astype(int)
    lumas = np.array([frame[0][rows, width // 25 : -width // 25] for frame in sample.frames])
    return to_levels(lumas.reshape(3, _STRIPS, _ROWS_PER_STRIP, -1).mean(2), sample.format)


def _has_scratch(strips: Floats, others: Floats) -> bool:
    """Whether a thin vertical line is missing from the other sample, whose scene is otherwise the same.

    It must last into the frame before or after, which a post that rushes past does not.
    """
    (ridges, *neighbours), other_ridges = _ridges(strips), _ridges(others[0])
    lines, lasting = np.median(ridges, 0), np.median(neighbours, 1)
    unbroken = (ridges * np.sign(lines) > abs(lines) / 3).mean(0) > _SHORTEST_SCRATCH
    for column in np.flatnonzero(unbroken & (abs(lines) > _FAINTEST_SCRATCH)):
        remaining = (other_ridges[:, max(column - 1, 0) : column + 2] / lines[column]).max(1)
        lasts = (lasting[:, max(column - 3, 0) : column + 4] / lines[column]).max() > 1 / 3
        changes = (strips[0] - others[0])[:, max(column - _SURROUNDINGS, 0) : column + _SURROUNDINGS]
        scene_change = np.quantile(abs(changes - np.median(changes)), 0.7)
        if lasts and np.median(remaining) < 1 / 3 and scene_change < _MOST_SCENE_CHANGE:
            return True
    return False


def _ridges(strips: Floats) -> Floats:
    """How far each pixel lies above or below both of those three columns away."""
    left, middle, right = strips[..., :-6], strips[..., 3:-3], strips[..., 6:]
    ridges: Floats = middle - middle.clip(np.minimum(left, right), np.maximum(left, right))
    return ridges
