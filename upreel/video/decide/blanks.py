"""Deciding which stretches are blank tape, and setting them apart as shots or leaving them out."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from upreel.errors import SourceError
from upreel.plan.footage import Screen
from upreel.plan.parts import Stretch, StretchKind
from upreel.plan.series import Integers, runs
from upreel.plan.timeline import TICKS_PER_SECOND, FieldSource, Span, Timing
from upreel.video.read.sound import STEPS_PER_SECOND, Levels

_SHORTEST_SECONDS = 0.19
"""Of snow or blue. Less is a dropout within a recording."""
_FEWEST_SNOW_FRAMES = 3
"""These vouch for any doubtful ones around them."""
_BLACK_SECONDS, _FADED_BLACK_SECONDS = 0.99, 5
_FREEZE_SECONDS, _SLIDE_SECONDS, _CARD_SECONDS = 1.9, 8, 30
"""How long a silent picture must stand if it stopped in mid-shot, if it is a shot, and if it is a card."""
_SETTLING_SECONDS = 0.25
"""An encoder takes a few frames to finish drawing a new picture."""
_SILENT_DB, _STEADY_DB = -45, 8
_TOP = (FieldSource.TOP_FIELD_FIRST, FieldSource.TOP_FIELD_SECOND)
_BOTTOM = (FieldSource.BOTTOM_FIELD_FIRST, FieldSource.BOTTOM_FIELD_SECOND)


class Blanks:
    def __init__(self, timing: Timing, screens: Integers, sound: Sequence[Levels]) -> None:
        """`screens` has a row for each source frame, and `sound` has each track, on the source's timeline."""
        self._timing, self._sound = timing, sound
        own, made_from = screens[timing.source_frames.values], timing.field_sources.values
        fields = [np.isin(made_from, _TOP), np.isin(made_from, _BOTTOM)]
        self._screens: Integers = np.select(fields, list(own.T), own.min(axis=1))
        self._found = sorted([*self._empty_runs(), *self._still_runs()], key=lambda found: found[1].start)
        self._is_blank = np.zeros(len(own), bool)
        for kind, frames in self._found:
            self._is_blank[frames.start : frames.stop] |= kind != "held"

    @property
    def stretches(self) -> tuple[Stretch, ...]:
        seconds = self._timing.source_seconds
        return tuple(Stretch(kind, seconds(run.start), seconds(run.stop)) for kind, run in self._found)

    @property
    def recorded(self) -> list[Span]:
        """What lies between the blanks."""
        return [self._span(run) for run in _runs(~self._is_blank)]

    def set_apart(self) -> Timing:
        """The timing with each blank as one shot."""
        cuts = tuple(cut for cut in self._timing.cuts if not self._is_blank[cut])
        edges = np.flatnonzero(np.diff(self._is_blank)) + 1
        return self._timing.replace(cuts=cuts).with_cuts(edges.tolist())

    def dropped(self, source: object) -> Timing:
        if self._is_blank.all():
            raise SourceError(f"{source}: it is blank from start to end; --blanks keep restores it anyway")
        return self._timing.only(_runs(~self._is_blank)) if self._is_blank.any() else self._timing

    def _empty_runs(self) -> Iterator[tuple[StretchKind, range]]:
        """A player passes through black and grey bands on its way to snow or blue, so those go with them."""
        shows = self._screens < Screen.EMPTY
        for run in _runs(self._screens == Screen.EMPTY):  # One that lasts is fog, a wall or the sky.
            shows[run.start : run.stop] = self._seconds(run) > _BLACK_SECONDS
        for run in _runs(self._screens >= Screen.SNOW):
            shows[run.start : run.stop] = (
                np.sum(self._screens[run.start : run.stop] == Screen.SNOW) < _FEWEST_SNOW_FRAMES <= len(run)
            )
        for run in _runs(self._screens == Screen.BLACK):
            shows[run.start : run.stop] = self._seconds(run) > _BLACK_SECONDS and self._has_voices(run)
            if shows[run.start]:
                yield "held", run
        for run in _runs(~shows):
            counts = np.bincount(self._screens[run.start : run.stop], minlength=len(Screen))
            snow, blue = counts[Screen.SNOW :].sum(), counts[Screen.BLUE]
            if (snow + blue) * self._seconds(run) / len(run) > _SHORTEST_SECONDS:
                yield "snow" if snow > blue else "blue", run
            elif counts[Screen.BLACK] > len(run) / 2:
                is_faded = not (self._is_cut(run.start) and self._is_cut(run.stop))
                if self._seconds(run) > (_FADED_BLACK_SECONDS if is_faded else _BLACK_SECONDS):
                    yield "black", run

    def _still_runs(self) -> Iterator[tuple[StretchKind, range]]:
        for run in _runs(np.isin(self._screens, (Screen.HELD, Screen.CARD))):
            if self._seconds(run) < _FREEZE_SECONDS:
                continue
            # A picture that stands for a whole shot was never part of a recording, even at its first showing.
            settling = range(max(0, run.start - int(self._timing.rate * _SETTLING_SECONDS)), run.start)
            cuts = list(filter(self._is_cut, settling))
            run = range(max(cuts, default=run.start), run.stop)
            is_card = self._screens[run.stop - 1] == Screen.CARD
            # Without a track, silence says nothing.
            least = _CARD_SECONDS if is_card else _SLIDE_SECONDS if cuts or not self._sound else 0
            if self._seconds(run) > least and all(np.all(each < _SILENT_DB) for each in self._levels(run)):
                yield "frozen", run
            elif not is_card:
                yield "held", run

    def _has_voices(self, frames: range) -> bool:
        """Whether there is more than hum or hiss, as when a camera ran with its lens capped."""
        spreads = (np.quantile(levels, (0.1, 0.95)) for levels in self._levels(frames))
        return any(loud > _SILENT_DB and loud - quiet > _STEADY_DB for quiet, loud in spreads)

    def _levels(self, frames: range) -> list[Levels]:
        """Of each track that plays during these frames, well inside them."""
        first, stop = (
            max(0, int(ticks) * STEPS_PER_SECOND // TICKS_PER_SECOND) for ticks in self._span(frames)
        )
        return [inside for levels in self._sound if len(inside := levels[first:stop][3:-2])]

    def _span(self, frames: range) -> Span:
        return Span(
            *(self._timing.source_ticks(self._timing.ticks[edge]) for edge in (frames.start, frames.stop))
        )

    def _is_cut(self, frame: int) -> bool:
        return frame in (0, len(self._screens)) or frame in self._timing.cuts

    def _seconds(self, frames: range) -> float:
        return (self._timing.ticks[frames.stop] - self._timing.ticks[frames.start]) / TICKS_PER_SECOND


def _runs(flags: NDArray[np.bool_]) -> list[range]:
    return [range(*edges) for edges in runs(flags).tolist()]
