"""The crosstalk between brightness and colour in one shot."""

from upreel.plan.condition import Condition
from upreel.plan.finding import Clues, Finding

_SLOWEST_PAL = 0.2995  # cycles a pixel: between NTSC's at 640 to the line, and PAL's at 768


class Composite(Finding):
    subcarrier: float = 0
    """The frequency of the dots, in cycles a pixel. 0 if none were seen."""

    @property
    def is_pal(self) -> bool:
        return self.subcarrier >= _SLOWEST_PAL

    def leaves(self, condition: Condition, strength: float) -> Condition:
        return condition.replace(composite=strength)

    def clues(self) -> Clues:
        return {"subcarrier": self.found}

    def describe(self) -> str:
        return f"dot crawl and rainbows from {'a PAL' if self.is_pal else 'an NTSC'} composite signal"
