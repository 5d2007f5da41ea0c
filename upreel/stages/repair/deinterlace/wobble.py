"""Taking out of a field's motion the part that only alternates from field to field.

Fields of opposite parity alias differently, and may sit a little apart. Either looks like a small motion
there and back at the field rate, which nothing in a scene makes. Fields of one parity do not show it.
"""

from collections.abc import Mapping

from upreel.imaging.kernels import length
from upreel.imaging.motion import Motion

_LARGEST_WOBBLE = 0.6  # pixels; more is a real jolt, or the cadence of film


def without_wobble(motions: Mapping[int, Motion]) -> dict[int, Motion]:
    """`motions` lead to the fields at distances from -2 to 2. The nearest are put on the others' path."""
    flows = {distance: motion.vectors for distance, motion in motions.items()}
    if -2 in flows and 2 in flows:  # The path is a parabola, so a steady acceleration is kept.
        wobble = (flows[-1] + flows[1]) / 2 - (flows[-2] + flows[2]) / 8
    elif way := next((way for way in (-1, 1) if 2 * way in flows), None):
        wobble = flows[way] - flows[2 * way] / 2
    else:
        return dict(motions)
    wobble /= (length(wobble) / _LARGEST_WOBBLE).square_().square_().add_(1)
    return {
        distance: motion._replace(vectors=motion.vectors - wobble) if distance % 2 else motion
        for distance, motion in motions.items()
    }
