"""Chapters that the plan holds itself: those of scenes, and the source's where they must be moved."""

from bisect import bisect_left
from collections.abc import Mapping
from datetime import datetime

from upreel.plan.streams import Chapter, chapters_within
from upreel.plan.timeline import TICKS_PER_SECOND, Timing

_SHORTEST_SCENE_TICKS = 30 * TICKS_PER_SECOND


def moved_chapters(titles: Mapping[int, str], timing: Timing) -> tuple[Chapter, ...]:
    moved = [Chapter(timing.output_ticks(ticks), titles[ticks]) for ticks in sorted(titles)]
    return chapters_within(moved, 0, timing.ticks[-2] + 1)


def scene_chapters(timing: Timing, clocks: Mapping[int, datetime | None]) -> tuple[Chapter, ...]:
    """At shots, and wherever a camcorder began a new recording."""
    began = {ticks: f"{clock:%Y-%m-%d %H:%M:%S}" for ticks, clock in clocks.items() if clock}
    dates = {ticks * (ticks > timing.ticks[0]): date for ticks, date in moved_chapters(began, timing)}
    starts = sorted({0, *dates})
    for ticks in timing.ticks.values[list(timing.cuts)].tolist():
        place = bisect_left(starts, ticks)
        if all(abs(ticks - other) >= _SHORTEST_SCENE_TICKS for other in starts[place - 1 : place + 1]):
            starts.insert(place, ticks)
    return tuple(
        Chapter(ticks, dates.get(ticks, f"Scene {number}")) for number, ticks in enumerate(starts, 1)
    )
