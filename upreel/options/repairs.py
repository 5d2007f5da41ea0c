"""A user's choice among the repairs, such as `auto,shake` or `dust=0.5`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from upreel.repairs.registry import REPAIRS

AUTOMATIC = tuple(name for name, repair in REPAIRS.items() if repair.automatic_for)

_ITEM = re.compile(r"([a-z]+)(?:=(\d*\.?\d+(?:e-\d+)?))?")


@dataclass(frozen=True)
class RepairChoice:
    auto: bool
    """Whether the automatic repairs are made in the shots where their faults are found."""
    strengths: Mapping[str, float]
    """The repairs that were named, which are made in every shot. At 0, not even `auto` makes one."""

    @classmethod
    def parse(cls, typed: str) -> Self:
        items = re.split(r"[,\s]+", re.sub(r"\s*=\s*", "=", typed.lower()).strip(", \t"))
        if items in (["off"], ["none"]):
            return cls(False, {})
        named: dict[str, float] = {}
        for name, strength in (_named(item) for item in items if item != "auto"):
            if named.setdefault(name, strength) != strength:
                raise ValueError(f"{name} is given two strengths; keep one")
        return cls("auto" in items, {repair: named[repair] for repair in REPAIRS if repair in named})

    def __str__(self) -> str:
        named = [name if share == 1 else f"{name}={share:g}" for name, share in self.strengths.items()]
        return ",".join(["auto"] * self.auto + named) or "off"

    @property
    def candidates(self) -> list[str]:
        """The repairs that may be made, and whose faults must therefore be measured."""
        return [repair for repair in REPAIRS if self.strength(repair)]

    def strength(self, repair: str, *, found: bool = True) -> float:
        return self.strengths.get(repair, float(self.auto and found and repair in AUTOMATIC))


def canonical_repairs(value: Any) -> Any:
    """One spelling for each choice, so that a command that means the same resumes the same job."""
    if isinstance(value, Mapping):
        value = [name if share is True else f"{name}={share or 0}" for name, share in value.items()]
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value)) or "off"
    return str(RepairChoice.parse(value)) if isinstance(value, str) else value


def _named(item: str) -> tuple[str, float]:
    match = _ITEM.fullmatch(item)
    if not match or match[1] not in REPAIRS:
        raise ValueError(f"write off, or any of auto, {', '.join(REPAIRS)}, as in auto,shake or dust=0.5")
    strength = float(match[2] or 1)
    if strength > 1:
        raise ValueError(f"the strength of {match[1]} runs from 0 to 1")
    return match[1], strength


Repairs = Annotated[str, BeforeValidator(canonical_repairs)]
