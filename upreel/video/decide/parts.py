"""Dividing a source into recordings and into the parts of `--split`, and dating each."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from upreel.dates import EVENT_GAP, date_in, has_time, in_utc, moment_of
from upreel.options import Options
from upreel.plan.parts import Part, frames_of_parts
from upreel.plan.retiming import Retiming
from upreel.plan.streams import Chapter
from upreel.plan.timeline import TICKS_PER_SECOND, Span, Timing

_DATE_TAGS = ("COM.APPLE.QUICKTIME.CREATIONDATE", "CREATION_TIME", "DATE_RECORDED", "DATE")
_CAMERA_TAG = re.compile(r"(?i)make|model|location|com\.(android|apple\.quicktime)|major_brand=3g")
_ONLY_A_NUMBER = re.compile(r"(?i)^(chapter|scene) ?\d+$")
_UNSET_CLOCKS = ("1904-01-01", "1970-01-01")
_NEAR_A_CUT_SECONDS = 0.25
_SHORTEST_PART_SECONDS = 0.3
"""A few frames between two bursts of snow stay with the part before them."""


def stated_date(tags: Mapping[str, str], name: str, options: Options) -> str | None:
    """When a source with no camcorder's clock in it was shot. None also if its own tags can simply be copied.

    A tag that no camera wrote may be the day of a capture, so it yields to an earlier date in the name.
    """
    tagged, named = _tagged_date(tags), _named_date(name, options)
    is_from_camera = tagged and any(_CAMERA_TAG.match(f"{key}={value[:2]}") for key, value in tags.items())
    if not is_from_camera:
        if options.date and not (tagged or "").startswith(options.date):
            return options.date
        if named and not options.date and (not tagged or named[:10] < tagged[: len(named[:10])]):
            return named
    is_copied = tags.get("CREATION_TIME", "").endswith("Z") and not (options.splits or options.date)
    return None if is_copied else tagged


def _tagged_date(tags: Mapping[str, str]) -> str | None:
    """The earliest year, and then the fullest date: one with its own zone says more than one in UTC."""
    dates = filter(None, (date_in(tags.get(tag, "")) for tag in _DATE_TAGS))
    found = [date for date in dates if date[:10] not in _UNSET_CLOCKS]
    return min(found, key=lambda date: (date[:4], not has_time(date), date.endswith("+00:00")), default=None)


def _named_date(name: str, options: Options) -> str | None:
    """Outside a box of home videos, a bare number in a name may be anything."""
    date = date_in(name)
    is_past = date and moment_of(date).year <= datetime.now(UTC).year
    return date if date and is_past and (options.splits or "-" in date) else None


def shot_edges(timing: Timing, options: Options) -> Iterator[int]:
    """The cuts that shots with their own settings need. A time that is typed near a cut means that cut."""
    cuts = [timing.source_seconds(frame) for frame in (0, *timing.cuts, len(timing.source_frames))]
    for shot in options.shot:
        near = min(_NEAR_A_CUT_SECONDS, (shot.end - shot.start) / 3)
        for seconds in (shot.start, shot.end):
            if all(abs(seconds - cut) > near for cut in cuts):
                yield timing.frame_at_source(seconds)


def with_output_frames(parts: Sequence[Part], retiming: Retiming) -> tuple[Part, ...]:
    """A lower rate may leave a brief part no frame."""
    frames = frames_of_parts(parts, retiming.befores[-1] + 1)
    kept = [part for part, own in zip(parts, frames, strict=True) if retiming.output_frames(own)]
    return (kept[0]._replace(start_frame=0), *kept[1:]) if kept else ()


class Recordings:
    def __init__(
        self,
        timing: Timing,
        recorded: Sequence[Span],
        clocks: Mapping[int, datetime | None],
        date: str | None,
    ) -> None:
        """`recorded` is what lies between blanks, and `clocks` has a camcorder's time at the start of each
        of its runs. Both go by the source's ticks. `date` serves where there is no clock.
        """
        self._timing, self._recorded, self._starts, self._date = timing, recorded, list(clocks), date
        self._clocks = {ticks: clock for ticks, clock in clocks.items() if clock}

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(
            Span(int(first), last)
            for start, end in self._recorded
            for first, last in pairwise([start, *(at for at in self._starts if start < at < end), end])
        )

    def date_at(self, frame: int) -> str | None:
        ticks, starts = self._timing.source_ticks(self._timing.ticks[frame]), list(self._clocks)
        if earlier := starts[: bisect_right(starts, ticks)]:
            return self._clock_at(ticks, earlier[-1]).isoformat()
        if self._date and has_time(self._date):
            elapsed = timedelta(seconds=int(self._timing.source_seconds(frame)))
            return (moment_of(self._date) + elapsed).isoformat()
        return self._date

    def parts(self, options: Options, chapters: Sequence[Chapter]) -> tuple[Part, ...]:
        if not options.splits:
            return ()
        timing, titles = self._timing, dict[int, str]()
        listed = {
            timing.frame_at_source(part.start): part
            for part in sorted(options.part, key=lambda part: part.start)
        }
        if isinstance(options.split, tuple):
            frames = list(map(timing.frame_at_source, options.split))
        elif listed:
            frames = list(listed)
        elif options.split == "chapters":
            titles = {timing.frame_at(ticks): _ONLY_A_NUMBER.sub("", title) for ticks, title in chapters}
            frames = list(titles)
        elif options.split == "events" and self._clocks:
            frames = self._frames(list(self._new_events()))
        else:
            frames = self._without_scraps(self._frames([start for start, _ in self.spans[1:]]))
        starts = sorted({0, *frames} - {len(timing.source_frames)})
        dates = {frame: part.date for frame, part in listed.items()}
        titles |= {frame: part.title or "" for frame, part in listed.items()}
        return tuple(Part(at, dates.get(at) or self.date_at(at), titles.get(at) or None) for at in starts)

    def _new_events(self) -> Iterator[int]:
        first_ticks = min((start for start, _ in self._recorded), default=0)
        if min(self._clocks) > first_ticks + TICKS_PER_SECOND:  # What comes first has no date.
            yield min(self._clocks)
        for before, ticks in pairwise(self._clocks):
            if abs(in_utc(self._clocks[ticks]) - in_utc(self._clock_at(ticks, before))) >= EVENT_GAP:
                yield ticks

    def _clock_at(self, ticks: int, began_ticks: int) -> datetime:
        return self._clocks[began_ticks] + timedelta(seconds=(ticks - began_ticks) // TICKS_PER_SECOND)

    def _frames(self, source_ticks: Sequence[float]) -> list[int]:
        return [self._timing.frame_at(self._timing.output_ticks(round(ticks))) for ticks in source_ticks]

    def _without_scraps(self, frames: list[int]) -> list[int]:
        ticks, least = self._timing.ticks, _SHORTEST_PART_SECONDS * TICKS_PER_SECOND
        lengths = pairwise([*frames, len(ticks) - 1])
        return [a for a, b in lengths if min(ticks[b] - ticks[a], ticks[a] - ticks[0]) >= least]
