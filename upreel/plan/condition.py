"""How noisy and how soft a shot is, which a model may be told."""

from upreel.formats import Value


class Condition(Value):
    noise: float = 0
    """The standard deviation of luma's noise, in 8-bit levels."""
    blur: tuple[float, float] = (0, 0)
    """Across and down: the deviation of a Gaussian blur, in pixels. Sharp footage has about 0.7."""
