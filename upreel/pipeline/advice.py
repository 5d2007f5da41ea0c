"""The faults of a whole source, gathered from its shots, and the preset and repairs that suit it."""

from collections.abc import Iterator, Sequence
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from upreel.options.repairs import RepairChoice
from upreel.pipeline.examination import Examination
from upreel.plan.finding import Finding
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import PICTURE_REPAIRS, REPAIRS, SOUND_REPAIRS

_WIDESPREAD_SHARE = 0.25
"""A fault in a smaller share of the frames does not characterise the video."""
_MASTER_CODECS = ("dnxhd", "ffv1", "ffvhuff", "huffyuv", "prores", "rawvideo", "stills", "utvideo", "v210")


class Fault(NamedTuple):
    repair: str
    shots: list[int]
    """The shots in which it was found, counted from 0."""
    share: float
    """The share of all frames that lie in these shots."""
    finding: Finding
    """That of the longest of these shots."""
    description: str
    mended: bool
    track: int | None = None
    """For a fault of the sound, its track among the sound tracks, from 1. It is of recordings, not shots."""

    @property
    def doubtful(self) -> bool:
        return self.finding.doubtful

    @property
    def names(self) -> list[str]:
        return self.finding.names() or [REPAIRS[self.repair].fault]


def gather_faults(examination: Examination, choice: RepairChoice) -> list[Fault]:
    return [*_picture_faults(examination, choice), *_sound_faults(examination.video, choice)]


def _picture_faults(examination: Examination, choice: RepairChoice) -> Iterator[Fault]:
    """A fault that is proven in some shots and doubtful in others is of the first only."""
    shots = examination.video.shots
    for repair in PICTURE_REPAIRS:
        findings = ((number, shot.get(repair)) for number, shot in enumerate(examination.damage))
        found = {number: finding for number, finding in findings if finding and finding.found}
        if found := {number: finding for number, finding in found.items() if finding.proven} or found:
            longest = found[max(found, key=lambda number: len(shots[number]))]
            share = sum(len(shots[number]) for number in found) / shots[-1].stop
            mended = bool(choice.strength(repair, found=longest.proven))
            yield Fault(repair, list(found), share, longest, longest.describe(), mended)


def _sound_faults(video: VideoPlan, choice: RepairChoice) -> Iterator[Fault]:
    """With any that are doubtful, but will be mended because they were named."""
    for (number, track), repair in product(enumerate(video.sound_tracks, 1), SOUND_REPAIRS):
        is_named, whole_ticks = choice.strengths.get(repair), sum(each.ticks for each in track.recordings)
        measured = (each for each in track.recordings if repair in each.damage)
        if found := [each for each in measured if each.damage[repair].found or is_named]:
            share = sum(each.ticks for each in found) / whole_ticks
            longest = max(found, key=attrgetter("ticks")).damage[repair]
            words = f"{longest.describe()}, in sound track {number}"
            words += f", for {share:.0%} of its length" * (share < 1)
            yield Fault(repair, [], share, longest, words, bool(choice.strength(repair)), number)


class Advice(NamedTuple):
    preset: str
    reason: str


def suggest_preset(examination: Examination, faults: Sequence[Fault]) -> Advice | None:
    plan, origins = examination.video, examination.origins
    codec, geometry = plan.decode_plan.codec, plan.pictures.geometry
    widespread = {fault.repair for fault in faults if fault.share >= _WIDESPREAD_SHARE and not fault.doubtful}
    if "tape" in origins:
        return Advice("vhs", "it is from an analogue tape")
    if "film" in origins and "dust" in widespread:
        return Advice("film", "it is a worn film")
    if examination.is_like_a_dvd:
        return Advice("dvd", "it is MPEG-2 at the size of a DVD")
    if codec in _MASTER_CODECS:
        return Advice("master", "the source has lost little or nothing to compression")
    if "mp4" in (plan.decode_plan.demuxer or "") and (plan.hdr or geometry.orientation.transpose):
        return Advice("share", "it looks like a phone's clip, and this makes one that plays on any other")
    return Advice("anime", "it is drawn") if examination.drawn else None


def suggest_repairs(faults: Sequence[Fault], choice: RepairChoice) -> RepairChoice | None:
    """The same choice, with the repairs of any widespread faults that it would leave."""
    left = {fault.repair: 1.0 for fault in faults if not fault.mended and fault.share >= _WIDESPREAD_SHARE}
    return (
        RepairChoice(choice.auto, left | dict(choice.strengths)) if left.keys() - choice.strengths else None
    )
