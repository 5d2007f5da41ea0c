"""How a shot's levels and colours have faded.

Luma is in levels from 0 for black to 219 for white. A cast is Cb and Cr, in levels about 0.
"""

from typing import Self

from upreel.plan.finding import Finding
from upreel.repairs.registry import Origin

Cast = tuple[float, float]


class Fade(Finding):
    black: float
    """The level that is to become black."""
    white: float
    """The level of the highlights."""
    gain: float
    """The factor by which the contrast between those two is raised, and saturation with it."""
    shadow_cast: Cast
    highlight_cast: Cast
    monochrome: bool
    """Whether all colour is a cast, as in black-and-white film."""

    @property
    def recolors(self) -> bool:
        return True

    def given(self, origins: tuple[Origin, ...]) -> Self:
        """Only dyes fade, though a tape's colours can drift. Elsewhere, lifted blacks are haze or a grade."""
        has_faded = "film" in origins or ("tape" in origins and self._has_cast)
        return self.replace(found=self.found and has_faded)

    @property
    def _cast(self) -> float:
        return max(abs(complex(*self.shadow_cast)), abs(complex(*self.highlight_cast)))

    @property
    def _has_cast(self) -> bool:
        return not self.monochrome and min(self._cast, self.black) >= 5 and self._cast + self.black >= 28

    def faults(self) -> list[str]:
        cast = self._cast
        faults = {
            f"blacks are lifted by {self.black:.0f} levels": self.black >= 22,
            f"highlights reach only {self.white / 219:.0%}": self.white < 160 and self.gain > 1.35,
            f"black and white has a tint of {cast:.0f} levels": self.monochrome and cast >= 1.5,
            f"there is a colour cast of {cast:.0f} levels": self._has_cast,
        }
        return [words for words, present in faults.items() if present]

    def describe(self) -> str:
        return ", ".join(self.faults()) or "levels and colours are sound"
