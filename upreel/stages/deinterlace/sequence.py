"""The frames that the deinterlacer reads: the plan's own, and the second fields that the plan leaves out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from upreel.options import Options
from upreel.plan.series import Integers, Series
from upreel.plan.timeline import FieldSource, Timing
from upreel.plan.video import VideoPlan

_SMALLEST_SIDE = 16


@dataclass(frozen=True)
class FieldSequence:
    source_frames: Integers
    field_sources: Integers
    places: Integers
    """Where each of the plan's frames is among these, and then their number."""

    @classmethod
    def of(cls, timing: Timing) -> Self:
        sources = timing.field_sources.values
        is_first = np.isin(sources, (FieldSource.TOP_FIELD_FIRST, FieldSource.BOTTOM_FIELD_FIRST))
        # A second field's code follows its first's.
        is_alone = is_first & (np.append(sources[1:], 0) != sources + 1)
        counts = 1 + is_alone
        places = np.append(0, counts.cumsum())
        field_sources = sources.repeat(counts)
        field_sources[places[:-1][is_alone] + 1] += 1
        return cls(timing.source_frames.values.repeat(counts), field_sources, places)


def follows_motion(video: VideoPlan, options: Options) -> bool:
    """Whether the job has the deinterlacing stage."""
    has_fields = video.timing.cadence != "progressive" or video.timing.field_sources.values.any()
    return (
        options.deinterlacer == "motion"
        and bool(has_fields)
        and min(video.input_format.size) >= _SMALLEST_SIDE
    )


def reading_plan(video: VideoPlan, options: Options) -> VideoPlan:
    """The plan by which a segment reads its source. It is for the reader alone: its times are stale."""
    if not follows_motion(video, options):
        return video
    fields = FieldSequence.of(video.timing)
    frames = {"source_frames": Series(fields.source_frames), "field_sources": Series(fields.field_sources)}
    return video.replace(timing=video.timing.replace(**frames))
