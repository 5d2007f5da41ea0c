"""What every analyser of a fault reports."""

from abc import ABC, abstractmethod
from typing import Self

from upreel.formats import Value
from upreel.plan.condition import Condition
from upreel.repairs.registry import Origin

Clues = dict[str, float]
"""Signs of what the footage is, by name. Each runs from 0 for absent to 1 for plain."""


def ramp(measured: float, absent: float, plain: float) -> float:
    """A clue's strength, given the two values between which it grows. What was not measured is absent."""
    share = float((measured - absent) / (plain - absent))
    return min(share, 1) if share > 0 else 0


class Finding(Value, ABC):
    """One fault as measured in one shot, with whatever its repair needs to know of the whole shot."""

    found: bool
    """Whether the fault is plain enough to be mended, or its repair suggested, without being asked."""
    doubtful: bool = False
    """Whether such a fault is foreign to the shot's origin, so that it may be part of the scene."""

    @property
    def proven(self) -> bool:
        return self.found and not self.doubtful

    @abstractmethod
    def describe(self) -> str:
        """What was measured, in a few plain words."""

    def names(self) -> list[str]:
        """Its faults in a plain word or two each, where the registry's name for them says too little."""
        return []

    def clues(self) -> Clues:
        return {}

    def given(self, origins: tuple[Origin, ...]) -> Self:
        """What the measurements mean in footage that has been through these media."""
        return self

    def when_named(self) -> Self:
        """Without the caution that suits a repair that nobody asked for."""
        return self

    @property
    def recolors(self) -> bool:
        """Whether the repair may give a frame quite other colours."""
        return False

    @property
    def moves_rows(self) -> bool:
        """Whether its repair moves the picture up or down, after which a field's real rows are lost."""
        return False

    def leaves(self, condition: Condition, strength: float) -> Condition:
        """What the restorer is told after the repair. Planning measured `condition` before it."""
        return condition
