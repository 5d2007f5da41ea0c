"""Deciding what each shot is, and by that which of its findings are faults and which are only suspected."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from upreel.analysis.origin.formats import format_clues
from upreel.analysis.origin.verdict import Verdict, weigh
from upreel.plan.condition import Condition
from upreel.plan.damage import Damage
from upreel.plan.finding import Clues, ramp
from upreel.plan.job import Measurements
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import PICTURE_REPAIRS, REPAIRS, Origin


class MeasuredShot(NamedTuple):
    damage: Damage
    condition: Condition | None
    clues: Clues | None = None
    """None for a blank, which says nothing of the footage."""
    if_tape: Condition | None = None
    """Its condition, should it prove to be a tape."""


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
            clues[number] = _clues(video, frames, shot)
            lengths.append(len(frames))
    verdicts = dict(zip(clues, weigh([*clues.values()], lengths, stated), strict=True)) if clues else {}
    shots = [_given(shot, verdicts[at]) if at in verdicts else shot for at, shot in enumerate(shots)]
    return Measurements(
        tuple(shot.damage for shot in shots), tuple(shot.condition for shot in shots if shot.condition)
    )


def _clues(video: VideoPlan, frames: range, shot: MeasuredShot) -> Clues:
    condition = shot.condition or Condition()
    of_condition = {
        # An equaliser keeps less of a pixel itself the stronger its halos are.
        "halos": ramp(max(condition.equaliser[0], default=1), 0.99, 0.93),
        "soft across": ramp(condition.blur[0] - condition.blur[1], 0.1, 0.4),
        "grain": ramp(condition.noise, 1, 2),
    }
    of_faults = (finding.clues() for finding in shot.damage.values())
    clues: Clues = {}
    for each in (format_clues(video, frames), shot.clues or {}, of_condition, *of_faults):
        clues |= {name: max(strength, clues.get(name, 0)) for name, strength in each.items()}
    return clues


def _given(shot: MeasuredShot, verdict: Verdict) -> MeasuredShot:
    damage = {}
    for name, finding in shot.damage.items():
        belongs = REPAIRS[name].automatic_for
        doubtful = bool(belongs) and belongs.isdisjoint(verdict.worn_by)
        damage[name] = finding.given(verdict.worn_by).replace(doubtful=doubtful)
    condition = shot.if_tape if "tape" in verdict.origins else shot.condition
    return MeasuredShot(damage, condition and condition.replace(origins=verdict.origins, drawn=verdict.drawn))
