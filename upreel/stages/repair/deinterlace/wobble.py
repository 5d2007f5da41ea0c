"""Taking out of a field's motion the part that only alternates from field to field.

Fields of opposite parity alias differently, and may sit a little apart. Either looks like a small motion
there and back at the field rate, which nothing in a scene makes. Fields of one parity do not show it.
"""

from collections.abc import Mapping
from functools import reduce

import torch

from upreel.imaging.kernels import length
from upreel.imaging.motion import Motion

_LARGEST_WOBBLE = 1.0  # pixels
_STILL = 0.2  # pixels


def without_wobble(motions: Mapping[int, Motion]) -> dict[int, Motion]:
    """`motions` lead to the fields at distances from -2 to 2."""
    flows = {distance: motion.vectors for distance, motion in motions.items()}
    if len(flows) < 3:
        return dict(motions)
    # Each run of three fields gives an estimate. A shaking or accelerating camera makes them disagree.
    estimates = [flows[way] - flows[2 * way] / 2 for way in (-1, 1) if 2 * way in flows]
    estimates.append((flows[-1] + flows[1]) / 2)
    least, most = reduce(torch.minimum, estimates), reduce(torch.maximum, estimates)
    wobble = least.clamp(min=0) + most.clamp(max=0)
    # Film alternates too, but stands still between the fields of one picture.
    moves = (torch.minimum(length(flows[-1]), length(flows[1])) / _STILL).square_().clamp_(max=1)
    wobble *= moves / (length(wobble) / _LARGEST_WOBBLE).square_().square_().add_(1)
    return {
        distance: motion._replace(vectors=motion.vectors - wobble) if distance % 2 else motion
        for distance, motion in motions.items()
    }
