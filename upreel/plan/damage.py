"""The faults of one shot."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from upreel.options.repairs import RepairChoice
from upreel.plan.finding import Finding
from upreel.repairs.registry import REPAIRS


def _typed(stored: Mapping[str, Any]) -> dict[str, Finding]:
    if unknown := stored.keys() - REPAIRS.keys():
        raise ValueError(f"there is no repair called {unknown.pop()}")
    return {name: REPAIRS[name].finding.model_validate(each) for name, each in stored.items() if each}


Damage = Annotated[dict[str, SerializeAsAny[Finding]], BeforeValidator(_typed)]
"""The findings, by their repairs' names. A repair that has nothing to do is left out."""


def to_mend(damage: Damage, choice: RepairChoice) -> Damage:
    """Only the findings whose repairs will be made."""
    return {
        name: finding.when_named() if name in choice.strengths else finding
        for name, finding in damage.items()
        if choice.strength(name, found=finding.proven)
    }
