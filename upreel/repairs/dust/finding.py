"""The dirt on one shot of a film."""

from typing import Self

from upreel.plan.finding import Clues, Finding, ramp
from upreel.repairs.registry import Origin


class Dust(Finding):
    specks: float = 0
    """About how many clear specks there are in a frame. Fainter ones are not counted, but are mended."""
    scratched: bool = False
    """Whether thin lines run down the frames and come, go or wander."""
    dark_specks: int = 0
    """How many opaque ones were seen, unless they are rare. Little in a scene is dark for one frame only."""
    spares_light: bool = False
    """Whether light marks are to stay, since they were not shown to be dirt. They may be sparks or rain."""

    def clues(self) -> Clues:
        return {"dirt": self.found, "scratches": self.scratched, "dark dirt": ramp(self.dark_specks, 2, 12)}

    def given(self, origins: tuple[Origin, ...]) -> Self:
        """A digital file may be of a film that shows no other sign. On any other medium its cadence would."""
        return self.replace(found=self.found and origins[0] in ("film", "digital"))

    def when_named(self) -> Self:
        return self.replace(spares_light=False)

    def names(self) -> list[str]:
        return ["dust", "scratches"] if self.scratched else []

    def describe(self) -> str:
        specks = f"{self.specks:.0f} or more specks a frame" if self.specks >= 1 else "hardly any specks"
        return f"{specks}, and long scratches" if self.scratched else specks
