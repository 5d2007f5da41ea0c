"""The analyser of each repair's fault."""

from collections.abc import Callable

from upreel.analysis.analyser import Analyser
from upreel.analysis.damage.dust import DustAnalyser
from upreel.analysis.damage.fade import FadeAnalyser
from upreel.analysis.damage.flicker import FlickerAnalyser
from upreel.analysis.damage.shake import ShakeAnalyser
from upreel.analysis.damage.shot import ShotFacts
from upreel.analysis.damage.tape import TapeAnalyser
from upreel.options.repairs import Repair
from upreel.plan.repairs.finding import Finding

ANALYSERS: dict[Repair, Callable[[ShotFacts], Analyser[Finding | None]]] = {
    "tape": TapeAnalyser,
    "dust": DustAnalyser,
    "flicker": FlickerAnalyser,
    "shake": ShakeAnalyser,
    "fade": FadeAnalyser,
}
