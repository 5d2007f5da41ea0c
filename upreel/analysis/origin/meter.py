"""The clues in a shot's pictures."""

from upreel.analysis.shot import ShotAnalyser
from upreel.plan.finding import Clues


class OriginMeter(ShotAnalyser[Clues]):
    def result(self) -> Clues:
        return {}
