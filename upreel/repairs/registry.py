"""The repairs that there are. The options, the help, the page, planning and the stages are made from this.

The repair `dust` is the folder of that name, with three modules:

- `finding` has `Dust`, the `Finding` that the plan stores for a shot;
- `measure` has `DustAnalyser`, which makes that finding, in numpy;
- `stage` has `stages`, which gives the stages that mend the shot, in torch, and any `NETWORK` of theirs.

A repair of sound has the same three, all in numpy. Its finding is of a recording, its analyser is a
`SoundAnalyser`, and its `stage` has `mend`, which takes a passage of samples and gives as many back.

Each is imported when it is first needed, so that options load no numpy, and plans no torch.
"""

from collections.abc import Iterable
from enum import IntEnum
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, NamedTuple, get_args

Origin = Literal["film", "tape", "dv", "composite", "digital", "screen"]
ANY_ORIGIN = frozenset[Origin](get_args(Origin))


class Effect(IntEnum):
    """What a repair does to the picture or the sound. Repairs run in this order."""

    GRADE = 0
    """Changes levels and colours. It comes first, so that neighbouring frames can be compared."""
    DENOISE = 1
    DESPOT = 2
    REFRAME = 3
    """Moves whole pictures. It comes last, so that the other repairs see the source's own samples."""
    CLEAN_SOUND = 4
    LEVEL_SOUND = 5
    """Goes by the levels of the sound, so it is measured on what the cleaning leaves."""


class Repair(NamedTuple):
    name: str
    effect: Effect
    fault: str
    """What it mends, in a plain word or two."""
    automatic_for: frozenset[Origin] = frozenset()
    """Where `auto` makes it. Elsewhere it is only suggested, as one that changes the look always is."""

    @property
    def moves_picture(self) -> bool:
        return self.effect == Effect.REFRAME

    @property
    def finding(self) -> Any:
        return getattr(self._module("finding"), self.name.capitalize())

    @property
    def analyser(self) -> Any:
        return getattr(self._module("measure"), f"{self.name.capitalize()}Analyser")

    @property
    def stages(self) -> Any:
        return self._module("stage").stages

    @property
    def mend(self) -> Any:
        return self._module("stage").mend

    @property
    def network(self) -> Any:
        return getattr(self._module("stage"), "NETWORK", None)

    def _module(self, name: str) -> ModuleType:
        return import_module(f"upreel.repairs.{self.name}.{name}")


REPAIRS = {
    repair.name: repair
    for repair in (
        Repair("composite", Effect.DENOISE, "dot crawl", frozenset({"composite"})),
        Repair("tape", Effect.DENOISE, "noise", ANY_ORIGIN - {"screen"}),
        Repair("dust", Effect.DESPOT, "dust", frozenset({"film"})),
        Repair("flicker", Effect.GRADE, "flicker", frozenset({"film"})),
        Repair("shake", Effect.REFRAME, "shake"),
        Repair("fade", Effect.GRADE, "fading"),
        Repair("clicks", Effect.CLEAN_SOUND, "clicks"),
        Repair("hum", Effect.CLEAN_SOUND, "hum", ANY_ORIGIN),
        Repair("channel", Effect.CLEAN_SOUND, "one-sided sound", ANY_ORIGIN),
        Repair("hiss", Effect.LEVEL_SOUND, "hiss"),
        Repair("loudness", Effect.LEVEL_SOUND, "wrong loudness"),
    )
}
PICTURE_REPAIRS = {name: repair for name, repair in REPAIRS.items() if repair.effect < Effect.CLEAN_SOUND}
SOUND_REPAIRS = {name: repair for name, repair in REPAIRS.items() if name not in PICTURE_REPAIRS}


def finished_by_restorer(repairs: Iterable[str]) -> list[str]:
    """Those that leave their noise to the restorer, which runs in front of any other model."""
    return [name for name in repairs if REPAIRS[name].effect == Effect.DENOISE]
