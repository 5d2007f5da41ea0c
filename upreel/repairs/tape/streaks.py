"""Averages a tape's streaks of colour over the aligned frames.

They are wider than the restorer can see, so it would take the strongest for the scene's own colour.
"""

from torch import Tensor

from upreel.imaging.cells import sum_of_products
from upreel.imaging.filters import blur, median, shrink
from upreel.plan.finding import ramp
from upreel.repairs.tape.finding import Tape
from upreel.stages.alignment import Aligned

_FAINTEST, _PLAIN = 0.7, 2.0  # levels of noise; the restorer removes less than the first by itself
_SAME_LUMA = 5.0  # levels; places that differ by much more, beyond their noise, show different things
_SAME_COLOR = 3.0  # times the noise


def without_streaks(frames: Aligned, tape: Tape) -> Tensor:
    """The change that mends the present's chroma."""
    lumas = blur(shrink(frames.luma, 2), (1,), ())
    moved = (lumas - lumas[0]).div_(_SAME_LUMA + tape.luma_noise / 2).square_().add_(1)
    blue, red = (frames.chroma - median(frames.chroma)).square_().unbind(2)
    stray = (blue + red).div_(2 * (_SAME_COLOR * tape.chroma_noise + 1) ** 2).add_(1)
    weights = moved.mul_(stray).square_().reciprocal_()[:, :, None]
    mean = sum_of_products(frames.chroma, weights, 0).div_(weights.sum(0))
    return mean.sub_(frames.chroma[0]).mul_(ramp(tape.chroma_noise, _FAINTEST, _PLAIN))
