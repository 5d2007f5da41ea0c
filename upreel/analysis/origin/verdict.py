"""Weighing the clues, for the whole file and then for each shot."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from upreel.plan.finding import Clues
from upreel.repairs.registry import Origin

Kind = Origin | Literal["drawn"]


class Case(NamedTuple):
    """The log odds that a shot is of one kind."""

    prior: float
    weights: dict[str, float]
    """What each clue adds when it is plain."""
    loyalty: float = 0.5
    """The share of a shot's odds that is the whole file's."""


CASES: dict[Kind, Case] = {
    "film": Case(-1, {"dirt": 2, "flicker": 2, "pulldown": 2, "video rate": -8, "camera file": -4}, 0.3),
    "composite": Case(-3, {"subcarrier": 10}),
    "tape": Case(-3, {"streaks": 10}),
    "dv": Case(-3, {"dv codec": 8}),
    "screen": Case(-3, {"screen codec": 8}),
}
_SURE = 6.0
"""No shot counts for more than these odds, towards the file's."""


class Verdict(NamedTuple):
    origins: tuple[Origin, ...]
    """The media that a shot has been through, in order."""
    drawn: bool


def weigh(clues: Sequence[Clues], lengths: Sequence[int], stated: Origin | None = None) -> list[Verdict]:
    """A verdict for each shot, given its clues and its frames. The user may have `stated` the origin."""
    found = {}
    for kind, (prior, weights, loyalty) in CASES.items():
        own = np.array([prior + sum(weights.get(name, 0) * each[name] for name in each) for each in clues])
        whole = np.average(own.clip(-_SURE, _SURE), weights=lengths)
        found[kind] = own + loyalty * (whole - own) > 0
    return [_verdict({kind for kind in found if found[kind][shot]}, stated) for shot in range(len(clues))]


def _verdict(kinds: set[Kind], stated: Origin | None) -> Verdict:
    # Film may have been copied to tape, and so may anything broadcast. DV may only have captured a tape.
    carriers: tuple[Origin, ...] = tuple(each for each in ("tape", "composite") if each in kinds)
    origins: tuple[Origin, ...]
    if stated:
        origins = (stated, *(each for each in carriers if each != stated and stated in ("film", "tape")))
    elif "film" in kinds:
        origins = ("film", *carriers)
    else:
        origins = carriers or ("dv" if "dv" in kinds else "screen" if "screen" in kinds else "digital",)
    return Verdict(origins, "drawn" in kinds and "screen" not in origins)
