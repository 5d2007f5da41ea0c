"""Which frames a job has, what each is made from, and when it is shown.

A source frame is one that the decoder gives. Deinterlacing makes a frame from half of one, or from two.
"""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from fractions import Fraction
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np

from upreel.formats import Value
from upreel.plan.rebuilding import Rebuilding
from upreel.plan.series import Integers, Series

TICKS_PER_SECOND = 120_000
"""Every common frame and field rate, and the millisecond, is a whole number of these ticks."""

_LONGEST_HOLD = 6
_ROUNDING_TICKS = TICKS_PER_SECOND // 2000

Cadence = Literal["progressive", "interlaced", "telecined", "shifted", "blended", "mixed"]


def even_ticks(count: int, rate: Fraction) -> Integers:
    """The start of each of so many frames at a steady rate, and then the end of the last."""
    ticks: Integers = np.rint(np.arange(count + 1) * float(TICKS_PER_SECOND / rate)).astype(np.int64)
    return ticks


class FieldSource(IntEnum):
    """How a frame is made from its source frame."""

    WHOLE = 0
    TOP_WITH_PREVIOUS_BOTTOM = 1
    BOTTOM_WITH_PREVIOUS_TOP = 2
    TOP_FIELD_FIRST = 3
    BOTTOM_FIELD_SECOND = 4
    BOTTOM_FIELD_FIRST = 5
    TOP_FIELD_SECOND = 6


class Span(NamedTuple):
    """An interval of the source's time. Its end may be infinite."""

    start_ticks: int
    end_ticks: float


class Timing(Value):
    """Which frames there are, what each is made from, and when it is shown."""

    source_frames: Series
    field_sources: Series
    ticks: Series
    """When each frame starts in the output, and then when the last one ends."""
    origin_ticks: int
    """The time in the source that is zero in the output."""
    skipped_seconds: float
    excerpt: bool
    """Whether the other streams are cut to the video's length."""
    rate: Fraction
    """The usual number of frames a second. Only `ticks` says when a frame is shown."""
    source_rate: Fraction
    cadence: Cadence
    cuts: tuple[int, ...]
    repeats: Series = Series()
    """The frames that only show the picture before them again."""
    padding_cycle: float | None = None
    """One source frame in this many is a repeat that was added to raise the film's frame rate."""
    padding_dropped: bool = False
    rebuilding: Rebuilding = Rebuilding()
    slow: Fraction = Fraction(1)
    """What the other streams' times are multiplied by. It is 1 except in the timing of output frames."""
    gaps: tuple[tuple[int, int], ...] = ()
    """The start and end in the source of each blank that is left out between two frames."""

    def picture_edges(self, shot: range) -> Integers:
        """The frames that begin each of a shot's pictures, and then the end of the shot.

        A picture that is held for long counts again every few frames, which bounds a stage's look-ahead.
        """
        frames, repeats = np.arange(shot.start, shot.stop), self.repeats.values
        repeats = repeats[slice(*repeats.searchsorted([shot.start + 1, shot.stop]))]
        began = np.maximum.accumulate(np.where(np.isin(frames, repeats), shot.start, frames))
        return np.append(frames[(frames - began) % _LONGEST_HOLD == 0], shot.stop)

    @property
    def read_from(self) -> Series:
        """How the reader makes each frame. `field_sources` tells later stages which rows are real."""
        return self.rebuilding.field_sources or self.field_sources

    @property
    def is_steady(self) -> bool:
        durations = np.diff(self.ticks.values[:-1])
        return not durations.size or bool(np.ptp(durations) <= TICKS_PER_SECOND / 500)

    @property
    def is_even_at_the_ends(self) -> bool:
        durations = np.diff(self.ticks.values)
        ends = np.r_[durations[:4], durations[-4:]]
        return bool(abs(ends - float(TICKS_PER_SECOND / self.rate)).max() < TICKS_PER_SECOND / 50)

    @property
    def span(self) -> Span:
        """The part of the source that the output covers, with any gaps in it."""
        end_ticks = self.origin_ticks + self.ticks[-1] + self.gap_ticks
        return Span(self.origin_ticks, end_ticks if self.excerpt else math.inf)

    @property
    def gap_ticks(self) -> int:
        return sum(end - start for start, end in self.gaps)

    def source_ticks(self, ticks: int) -> int:
        """The time in the source of a time in the output. At a gap, it is the gap's end."""
        ticks = self.origin_ticks + round(ticks / self.slow)
        for start, end in self.gaps:
            ticks += (end - start) * (ticks >= start)
        return ticks

    def output_ticks(self, source_ticks: int) -> int:
        """The reverse, before any slowing."""
        dropped = sum(min(source_ticks, end) - start for start, end in self.gaps if start < source_ticks)
        return source_ticks - self.origin_ticks - dropped

    def source_seconds(self, frame: int) -> float:
        """When a frame is in the source, as `--start` counts."""
        elapsed_ticks = self.source_ticks(self.ticks[frame]) - self.origin_ticks
        return self.skipped_seconds + elapsed_ticks / TICKS_PER_SECOND

    def frame_at(self, ticks: int) -> int:
        """The first frame that starts at this time in the output, or later."""
        return int(self.ticks.values[:-1].searchsorted(ticks - _ROUNDING_TICKS))

    def frame_at_source(self, seconds: float) -> int:
        """The reverse of `source_seconds`, before any slowing. It is the frame count if none is so late."""
        ticks = self.origin_ticks + round((seconds - self.skipped_seconds) * TICKS_PER_SECOND)
        return self.frame_at(self.output_ticks(ticks))

    def with_cuts(self, frames: Iterable[int]) -> Self:
        cuts = {*self.cuts, *frames} - {0, len(self.source_frames)}
        return self.replace(cuts=tuple(sorted(cuts)))

    def only(self, runs: Sequence[range]) -> Self:
        """An excerpt of these runs of frames, joined end to end. Each begins a shot."""
        ticks, frames = self.ticks.values, np.concatenate([np.arange(run.start, run.stop) for run in runs])
        lead_ticks = 0 if frames[0] else self.ticks[0]
        origin_ticks = self.source_ticks(self.ticks[frames[0]] - lead_ticks)
        between = [(self.ticks[before.stop], self.ticks[after.start]) for before, after in pairwise(runs)]
        gaps = [(self.source_ticks(start), self.source_ticks(end)) for start, end in between]
        gaps += [gap for gap in self.gaps if not any(start <= gap[0] < end for start, end in gaps)]
        last_ticks = self.source_ticks(self.ticks[frames[-1]])
        starts = np.isin(frames, [*self.cuts, *(run.start for run in runs)])
        return self.replace(
            source_frames=Series(self.source_frames.values[frames]),
            field_sources=Series(self.field_sources.values[frames]),
            rebuilding=self.rebuilding.of_frames(frames),
            ticks=Series(lead_ticks + np.append(0, np.diff(ticks)[frames].cumsum())),
            origin_ticks=origin_ticks,
            skipped_seconds=self.skipped_seconds + (origin_ticks - self.origin_ticks) / TICKS_PER_SECOND,
            excerpt=True,
            cuts=tuple(np.flatnonzero(starts)[1:].tolist()),
            repeats=Series(np.flatnonzero(np.isin(frames, self.repeats.values) & ~starts)),
            gaps=tuple(sorted(gap for gap in gaps if origin_ticks < gap[0] < last_ticks)),
        )
