"""Chapters that FFmpeg cannot copy from the source: the plan's own, or the source's under `--slow`."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.plan.video import VideoPlan
from upreel.video.read.container import MediaFile, read_chapters

_Chapter = tuple[int, int, Mapping[str, str]]
"""Its start and end in the output's ticks, and its tags."""


def write_chapters(source: MediaFile | None, plan: VideoPlan, folder: Path) -> Path | None:
    """A file in FFmpeg's metadata format, or None if the source's chapters can be copied."""
    if not plan.chapter_count or (plan.timing.slow == 1 and not plan.chapters):
        return None
    lines = [";FFMETADATA1"]
    for start, end, tags in _slowed(source, plan) if source and not plan.chapters else _planned(plan):
        lines += ["[CHAPTER]", f"TIMEBASE=1/{TICKS_PER_SECOND}", f"START={start}", f"END={end}"]
        lines += [f"{_escaped(key)}={_escaped(value)}" for key, value in tags.items()]
    (file := folder / "chapters").write_bytes("\n".join([*lines, ""]).encode(errors="replace"))
    return file


def _planned(plan: VideoPlan) -> Iterator[_Chapter]:
    starts = [round(chapter.start_ticks * plan.timing.slow) for chapter in plan.chapters]
    for chapter, start, end in zip(plan.chapters, starts, [*starts[1:], plan.timing.ticks[-1]], strict=True):
        yield start, max(start, end), {"title": chapter.title}


def _slowed(source: MediaFile, plan: VideoPlan) -> Iterator[_Chapter]:
    """FFmpeg cuts off whatever lies past the end of an excerpt."""
    timing = plan.timing
    with source.open() as container:
        for first, last, tags in read_chapters(container):
            start, end = (round((ticks - timing.origin_ticks) * timing.slow) for ticks in (first, last))
            if end > 0:
                yield max(0, start), end, tags


def _escaped(text: str) -> str:
    # FFmpeg takes a backslash before the end of a line to join the next, even if it is itself escaped.
    return re.sub(r"[=;#\\\r\n]", r"\\\g<0>", text) + " " * text.endswith("\\")
