"""Deciding what each shot is, and by that which of its findings are faults and which are only suspected."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from upreel.analysis.origin.formats import format_clues
from upreel.analysis.origin.verdict import Verdict, weigh
from upreel.plan.condition import Condition
from upreel.plan.damage import Damage
from upreel.plan.finding import Clues
from upreel.plan.job import Measurements
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import PICTURE_REPAIRS, REPAIRS, Origin


class MeasuredShot(NamedTuple):
    damage: Damage
    condition: Condition | None
    clues: Clues | None = None
    """None for a blank, which says nothing of the footage."""


def with_witnesses(repairs: Collection[str]) -> list[str]:
    """These repairs and, if any is automatic, all that are: their findings are clues to the origin."""
    is_asked = any(REPAIRS[name].automatic_for for name in repairs)
    return [
        name for name, each in PICTURE_REPAIRS.items() if name in repairs or (is_asked and each.automatic_for)
    ]


def judged(video: VideoPlan, shots: Sequence[MeasuredShot], stated: Origin | None) -> Measurements:
    """The user may have `stated` the origin."""
    clues, lengths = {}, []
    for number, (frames, shot) in enumerate(zip(video.shots, shots, strict=True)):
        if shot.clues is not None:
            of_faults = {name: each for fault in shot.damage.values() for name, each in fault.clues().items()}
            clues[number] = format_clues(video, frames) | shot.clues | of_faults
            lengths.append(len(frames))
    verdicts = dict(zip(clues, weigh([*clues.values()], lengths, stated), strict=True)) if clues else {}
    shots = [_given(shot, verdicts[at]) if at in verdicts else shot for at, shot in enumerate(shots)]
    return Measurements(
        tuple(shot.damage for shot in shots), tuple(shot.condition for shot in shots if shot.condition)
    )


def _given(shot: MeasuredShot, verdict: Verdict) -> MeasuredShot:
    damage = {}
    for name, finding in shot.damage.items():
        belongs = REPAIRS[name].automatic_for
        doubtful = bool(belongs) and belongs.isdisjoint(verdict.origins)
        damage[name] = finding.given(verdict.origins).model_copy(update={"doubtful": doubtful})
    return MeasuredShot(
        damage, shot.condition and shot.condition.model_copy(update={"origins": verdict.origins})
    )
