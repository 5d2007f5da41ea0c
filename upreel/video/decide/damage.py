"""Measuring each shot's faults and condition, in a pass over the frames as the repairs will see them."""

from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from upreel.analysis.condition import ConditionMeter
from upreel.analysis.damage.analysers import ANALYSERS
from upreel.analysis.damage.shot import ShotFacts
from upreel.callbacks import OnFrames
from upreel.frames import Frame
from upreel.plan.condition import Condition
from upreel.plan.repairs.damage import Damage
from upreel.plan.timeline import FieldSource
from upreel.plan.video import VideoPlan
from upreel.repairs import Repair
from upreel.video.read.reader import read_frames

_FRAMES_PER_REPORT = 8
_SMALLEST_SIDE = 32
"""A smaller picture has too few pixels to tell a fault from the scene."""


class Measurements(NamedTuple):
    """One of each for every shot, or none if it was not measured."""

    damage: tuple[Damage, ...] = ()
    conditions: tuple[Condition, ...] = ()


def measure_shots(
    source: Path, video: VideoPlan, repairs: Collection[Repair], on_frames: OnFrames, *, condition: bool
) -> Measurements:
    """The faults that these repairs mend and, if `condition` is set, the noise and softness."""
    if not (repairs or condition) or min(video.input_format.size) < _SMALLEST_SIDE:
        return Measurements()
    pictures = video.pictures.model_copy(update={"input_format": video.input_format.as_ycbcr()})
    video = video.model_copy(update={"pictures": pictures})
    with closing(read_frames(source, video, 0, video.frame_count)) as frames:
        shots = [_measure_shot(frames, video, shot, repairs, condition, on_frames) for shot in video.shots]
    return Measurements(tuple(damage for damage, _ in shots), tuple(each for _, each in shots if each))


def _measure_shot(
    frames: Iterator[Frame],
    video: VideoPlan,
    shot: range,
    repairs: Collection[Repair],
    condition: bool,
    on_frames: OnFrames,
) -> tuple[Damage, Condition | None]:
    distinct = np.isin(shot, video.timing.picture_edges(shot))
    single_fields = video.timing.field_sources.values[shot.start : shot.stop] >= FieldSource.TOP_FIELD_FIRST
    facts = ShotFacts(
        pictures=int(distinct.sum()),
        seconds=video.time_seconds(shot.stop) - video.time_seconds(shot.start),
        deinterlaced=bool(single_fields.mean() > 0.5),
        pixel_aspect=float(video.pictures.geometry.upright_pixel_aspect),
        hdr=video.hdr,
    )
    analysers = {repair: make(facts) for repair, make in ANALYSERS.items() if repair in repairs}
    meter = ConditionMeter(facts.pictures) if condition else None
    for number, is_distinct, frame in zip(shot, distinct, frames, strict=False):
        if is_distinct:
            for analyser in filter(None, [*analysers.values(), meter]):
                analyser.add(frame, video.input_format)
        if number % _FRAMES_PER_REPORT == 0:
            on_frames(number)
    damage = Damage.of({repair: analyser.finish() for repair, analyser in analysers.items()})
    return damage, meter.finish() if meter else None
