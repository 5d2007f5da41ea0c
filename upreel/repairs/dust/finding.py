"""The dirt on one shot of a film."""

from upreel.plan.finding import Clues, Finding


class Dust(Finding):
    specks: float = 0
    """About how many clear specks there are in a frame. Fainter ones are not counted, but are mended."""
    scratched: bool = False
    """Whether thin lines run down the frames and come, go or wander."""

    def clues(self) -> Clues:
        return {"dirt": self.found}

    def names(self) -> list[str]:
        return ["dust", "scratches"] if self.scratched else []

    def describe(self) -> str:
        specks = f"{self.specks:.0f} or more specks a frame" if self.specks >= 1 else "hardly any specks"
        return f"{specks}, and long scratches" if self.scratched else specks
