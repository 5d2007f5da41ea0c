"""A source in one plain sentence, and what will be done to it in another. They name no flag."""

from collections.abc import Sequence

from upreel.pipeline.advice import Fault
from upreel.pipeline.examination import Examination
from upreel.repairs.registry import Origin

_SUBJECTS: dict[Origin, tuple[str, str]] = {
    "film": ("A film", "An animated film"),
    "tape": ("An analogue tape", "Animation on an analogue tape"),
    "dv": ("A digital camcorder's tape", "Animation on a DV tape"),
    "composite": ("A composite broadcast or disc", "Animation from a composite broadcast or disc"),
    "digital": ("A digital video", "An animation"),
    "screen": ("A screen recording", "An animation, recorded from a screen"),
}
"""Live and drawn."""
_FIELDS = {
    "interlaced": ("interlaced", "deinterlace it"),
    "telecined": ("telecined", "recover the film's own frames"),
    "shifted": ("split across fields", "put its fields back together"),
    "blended": ("blended into fields", "recover its own frames"),
    "mixed": ("partly interlaced", "deinterlace it where need be"),
}
"""How a cadence is described, and undone."""


def summary(examination: Examination, faults: Sequence[Fault]) -> str:
    video, origins = examination.video, examination.origins
    subject, cadence = _SUBJECTS[origins[0]][examination.drawn], video.timing.cadence
    if origins[0] == "tape" and cadence == "interlaced" and not examination.drawn:
        subject = "A home tape"
    if "tape" in origins[1:]:
        subject += ", copied to tape"
    elif origins[0] == "tape" and examination.is_like_a_dvd:
        subject += ", copied to a DVD recorder"
    halos = ["halos"] * ("tape" in origins and any(each.equaliser[0] for each in examination.conditions))
    marks = _listed([fault for fault in faults if not fault.doubtful], halos)
    fields = f": {_FIELDS[cadence][0]}" if cadence in _FIELDS else ""
    return f"{subject}{fields}, with {marks or 'no fault found'}."


def treatment(examination: Examination, faults: Sequence[Fault]) -> str:
    video = examination.video
    steps = [_FIELDS[video.timing.cadence][1]] if video.timing.cadence in _FIELDS else []
    if mended := [fault for fault in faults if fault.mended]:
        steps.append(f"mend the {_listed(mended)}")
    steps.append(f"restore it at {video.output_size}")
    said = f"upreel will {', '.join(steps[:-1])}{', and ' * (len(steps) > 1)}{steps[-1]}."
    if doubts := [fault for fault in faults if fault.doubtful and not fault.mended]:
        said += f" What looks like {_listed(doubts)} may be part of the scene, and will be left."
    return said


def _listed(faults: Sequence[Fault], first: Sequence[str] = ()) -> str:
    *others, last = dict.fromkeys([*first, *(name for fault in faults for name in fault.names)] or [""])
    return f"{', '.join(others)} and {last}" if others else last
