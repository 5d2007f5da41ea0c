"""Choosing the few moments of a video that tell most about a model."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from upreel.errors import OptionError
from upreel.options import Options
from upreel.plan.job import Plan
from upreel.review import clock
from upreel.video.reader import read_frames
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import Source

MOMENTS = 3
LOOP_FRAMES = 8

_CANDIDATES = 15
_DARK = 0.1
_GRID = 5
_ROUNDING_SECONDS = 0.0005


class Moment(NamedTuple):
    frames: range
    """A short run within one shot."""
    focus: tuple[float, float]
    """Where the most detail is, from 0 to 1 across and down."""


class _Candidate(NamedTuple):
    moment: Moment
    shot: range
    lit: bool
    detail: float


def choose_moments(path: Path, plan: Plan, options: Options | None = None) -> list[Moment]:
    """Moments that are lit and detailed: from different shots if possible, and otherwise far apart."""
    source, count = source_at(path, options), plan.video.frame_count
    recorded = np.concatenate(
        [shot for shot in plan.video.shots if not plan.video.is_blank(shot)] or [range(count)]
    )
    places = {len(recorded) * (2 * index + 1) // (2 * _CANDIDATES) for index in range(_CANDIDATES)}
    numbers = recorded[sorted(places)].tolist()
    candidates = [_measure(source, plan, number) for number in numbers]
    candidates = [each for each in candidates if each.lit] or candidates
    chosen: list[_Candidate] = []

    def merit(candidate: _Candidate) -> tuple[bool, bool, float]:
        start = candidate.moment.frames.start
        return (
            all(candidate.shot != other.shot for other in chosen),
            all(abs(start - other.moment.frames.start) > count / (2 * MOMENTS) for other in chosen),
            candidate.detail,
        )

    while candidates and len(chosen) < MOMENTS:
        chosen.append(max(candidates, key=merit))
        taken = set(chosen[-1].moment.frames)
        candidates = [each for each in candidates if taken.isdisjoint(each.moment.frames)]
    return sorted((each.moment for each in chosen), key=lambda moment: moment.frames.start)


def moments_at(path: Path, plan: Plan, options: Options, times: Sequence[float]) -> list[Moment]:
    end_seconds = plan.video.timing.source_seconds(plan.video.frame_count)
    if max(times) >= end_seconds:
        raise OptionError(
            f"at {clock(max(times))}: {path} ends at {clock(end_seconds)}; name an earlier moment"
        )
    return [_measure(source_at(path, options), plan, frame_showing(plan, each)).moment for each in times]


def frame_showing(plan: Plan, seconds: float) -> int:
    """At a time of the source."""
    frames, timing = range(plan.video.frame_count), plan.video.timing
    return max(0, bisect_right(frames, seconds + _ROUNDING_SECONDS, key=timing.source_seconds) - 1)


def loop_at(plan: Plan, frame: int) -> range:
    """A few frames from this one on. They start earlier if they would otherwise run past its shot."""
    (shot,) = plan.shots_in(range(frame, frame + 1))
    start = max(shot.start, min(frame, shot.stop - LOOP_FRAMES))
    return range(start, min(shot.stop, start + LOOP_FRAMES))


def _measure(source: Source, plan: Plan, number: int) -> _Candidate:
    frames = loop_at(plan, number)
    (shot,) = plan.shots_in(frames)
    (frame,) = read_frames(source, plan.video, frames.start, frames.start + 1)
    luma = frame[0].astype(np.float32) / np.float32(2**plan.video.input_format.bit_depth)
    edges = abs(np.diff(luma, axis=0, append=luma[-1:])) + abs(np.diff(luma, axis=1, append=luma[:, -1:]))
    bands = np.array_split(edges, _GRID)
    cells = np.array([[cell.sum() for cell in np.array_split(band, _GRID, 1)] for band in bands])
    # The outer cells are left out, since bars, logos and head-switching noise would count as detail.
    row, column = np.unravel_index(cells[1:-1, 1:-1].argmax(), (_GRID - 2, _GRID - 2))
    focus = (float(column) + 1.5) / _GRID, (float(row) + 1.5) / _GRID
    is_lit = bool(luma.mean() > _DARK and luma.std() > _DARK / 10)
    return _Candidate(Moment(frames, focus), shot, is_lit, float(edges.mean()))
