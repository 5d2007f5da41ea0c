"""The faults of one shot."""

from collections.abc import Mapping
from typing import Self

from upreel.formats import Value
from upreel.options.repairs import REPAIRS, Repair, RepairChoice
from upreel.plan.repairs.dust import Dust
from upreel.plan.repairs.fade import Fade
from upreel.plan.repairs.finding import Finding
from upreel.plan.repairs.flicker import Flicker
from upreel.plan.repairs.shake import Shake
from upreel.plan.repairs.tape import Tape


class Damage(Value):
    """Each field is named for its repair, and is None if there is nothing for that repair to do."""

    tape: Tape | None = None
    dust: Dust | None = None
    flicker: Flicker | None = None
    shake: Shake | None = None
    fade: Fade | None = None

    @classmethod
    def of(cls, findings: Mapping[Repair, Finding | None]) -> Self:
        return cls.model_validate(findings)

    @property
    def findings(self) -> dict[Repair, Finding]:
        return {repair: finding for repair in REPAIRS if (finding := getattr(self, repair))}

    @property
    def is_analogue(self) -> bool:
        return self.tape is not None and self.tape.analog

    def to_mend(self, choice: RepairChoice) -> Self:
        """Only the findings whose repairs will be made."""
        findings = self.findings.items()
        return self.of({name: each for name, each in findings if choice.strength(name, found=each.found)})
