"""Weighing the clues, for the whole file and then for each shot."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from upreel.plan.finding import Clues
from upreel.repairs.registry import Origin

Kind = Origin | Literal["worn film", "drawn"]


class Case(NamedTuple):
    """The log odds that a shot is of one kind."""

    prior: float
    weights: dict[str, float]
    """What each clue adds when it is plain."""
    lift: float = 6
    """What it adds if all the rest of the file is of this kind."""


# What a scene could also show, such as light specks or a wavering light, never proves a film by itself.
_OF_FILM = (
    {"perforations": 9, "pulldown": 2, "padding": 2, "silent rate": 1.5, "film rate": 0.5}
    | {"black and white": 2.5, "weave": 2, "grain": 0.5}
    | {"dirt": 1.5, "dark dirt": 4.5, "scratches": 1.5, "flicker": 1.5, "plain flicker": 4}
    | {"video rate": -12, "webcam rate": -4, "camera file": -6, "crisp steps": -1}
)
CASES: dict[Kind, Case] = {
    # Pulldown is enough to say that it is a film. But most films on a disc are clean, and have rain in them.
    "film": Case(-5, _OF_FILM | {"pulldown": 5.5}),
    "worn film": Case(-5, _OF_FILM),
    "tape": Case(
        -6.75,
        {"television size": 0.25, "television fields": 4.5, "half width": 1.5}
        | {"head switching": 5, "masked edge": 2, "side bars": 0.5}
        # A starved codec smears colour too, so that needs a second mark beside it.
        | {"smeared colour": 1.9, "late colour": 0.8, "halos": 1, "soft across": 0.5}
        | {"streaks": 8.5, "line jitter": 6.75, "dropouts": 3}
        | {"crisp colour": -2, "widescreen": -1, "pulldown": -2, "subcarrier": -2, "dv codec": -2}
        | {"camera file": -4, "screen codec": -8},
    ),
    "composite": Case(-3, {"subcarrier": 12}),
    "dv": Case(-3, {"dv codec": 8, "dv fields": 4}),
    "screen": Case(
        -7.5,
        {"screen codec": 12, "upright edges": 5, "blank areas": 3, "crisp steps": 2.5}
        | {"television fields": -5, "film rate": -2, "black and white": -1},
    ),
    "drawn": Case(
        -3.1,
        {"ink and paint": 6, "held drawings": 1.7}
        | {"black and white": -1, "video rate": -0.5, "camera file": -3, "dv codec": -3},
        lift=3.2,
    ),
}
_LONE = -1.5
"""What it adds if none of the rest is. Among hundreds of shots, one will look like anything by chance."""


class Verdict(NamedTuple):
    origins: tuple[Origin, ...]
    """The media that a shot has been through, in order."""
    worn_by: tuple[Origin, ...]
    """The media whose faults are to be expected."""
    drawn: bool


def weigh(clues: Sequence[Clues], lengths: Sequence[int], stated: Origin | None = None) -> list[Verdict]:
    """A verdict for each shot, given its clues and its frames. The user may have `stated` the origin."""
    found = {}
    for kind, (prior, weights, lift) in CASES.items():
        own = np.array([prior + sum(weights.get(name, 0) * each[name] for name in each) for each in clues])
        share = np.average(own > 0, weights=lengths)
        found[kind] = own + share * lift + (1 - share) * _LONE > 0
    return [_verdict({kind for kind in found if found[kind][shot]}, stated) for shot in range(len(clues))]


def _verdict(kinds: set[Kind], stated: Origin | None) -> Verdict:
    # Film may have been copied to tape, and so may anything broadcast. DV may only have captured a tape.
    carriers: tuple[Origin, ...] = tuple(each for each in ("tape", "composite") if each in kinds)
    origins: tuple[Origin, ...]
    if stated:
        origins = (stated, *(each for each in carriers if each != stated and stated in ("film", "tape")))
    elif "film" in kinds and "screen" not in kinds:
        origins = ("film", *carriers)
    else:
        origins = carriers or ("dv" if "dv" in kinds else "screen" if "screen" in kinds else "digital",)
    worn_by = origins
    if origins[0] == "film" and not stated and "worn film" not in kinds:
        worn_by = carriers or ("digital",)
    elif stated == "tape" and kinds >= {"tape", "worn film"}:
        # To call it a tape says nothing of what is on it.
        worn_by = ("film", *origins)
    return Verdict(origins, worn_by, "drawn" in kinds and "screen" not in origins)
