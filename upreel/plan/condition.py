"""The state of a shot's pictures, which guides the built-in models."""

from upreel.formats import Value
from upreel.repairs.registry import Origin

Weights = tuple[float, ...]


GRAIN_TONES = (32, 80, 128, 176, 224)
"""In 8-bit levels."""


class Grain(Value):
    levels: Weights
    """Its standard deviation at each of `GRAIN_TONES`."""
    size: tuple[float, float]
    """Across and down: the sigma of the Gaussian that would make it of white noise, in pixels."""


class Condition(Value):
    noise: float = 0
    """The standard deviation of luma's noise, in 8-bit levels."""
    blur: tuple[float, float] = (0, 0)
    """Across and down: the sigma of a Gaussian blur, in pixels, beyond what sharp footage has."""
    equaliser: tuple[Weights, Weights] = ((), ())
    """Across and down: the filter that takes its halos away, if it has any."""
    ripple: Weights = ()
    """The filter, down the picture, for whole pictures whose two fields were compressed apart."""
    origins: tuple[Origin, ...] = ()
    """The media that it has been through, in order. A blank has none."""
    blocks: float = 0
    """How plainly it shows the blocks of its compression, from 0 to about 0.7."""
    quantiser: float = 0
    """The usual step of its compression, from 2 to 62, if that is MPEG-1, 2 or 4, or H.263."""
    drawn: bool = False
    grain: Grain | None = None
    """None for a single picture, in which grain cannot be told from texture."""
    tape: float = 0
    dropouts: float = 0
    composite: float = 0
    """How much to mend of these, from 0 to 1. Their repairs set them."""
