"""One steady timeline from clocks that jump, as they do in joined recordings and between a DVD's cells.

Each stream notices its own jump. The first to do so opens an era, and the others follow it there, so that
sound and picture are as far apart after the jump as the source says.
"""

from dataclasses import dataclass, field

from upreel.plan.timeline import TICKS_PER_SECOND

_LONGEST_GAP_TICKS = 10 * TICKS_PER_SECOND


@dataclass
class Era:
    """A stretch between jumps, and what to add to its times."""

    number: int = 0
    shift_ticks: int = 0


@dataclass
class Clock:
    """One stream's way through the eras."""

    era: Era
    eras: list[tuple[int, Era]] = field(default_factory=list)
    """Each later era, with the number of the stream's first packet in it."""
    last_ticks: int | None = None
    next_ticks: int = 0
    gaps: int = 0
    """How often a packet or more was missing, short of a jump."""

    def enter(self, era: Era, packet_number: int) -> None:
        if era is not self.era:
            self.era = era
            self.eras.append((packet_number, era))

    @property
    def reached_ticks(self) -> int:
        return self.next_ticks + self.era.shift_ticks

    @property
    def splices(self) -> tuple[tuple[int, int], ...]:
        return tuple((packet_number, era.shift_ticks) for packet_number, era in self.eras)


class Clocks:
    """The clocks of one file. Only in a `broadcast` format may a leap forwards be anything but a pause."""

    def __init__(self, *, broadcast: bool) -> None:
        self.broadcast = broadcast
        self._jitter_ticks = TICKS_PER_SECOND // 10 if broadcast else 2 * TICKS_PER_SECOND
        self._eras = [Era()]
        self._clocks: list[Clock] = []

    def add(self) -> Clock:
        self._clocks.append(Clock(self._eras[0]))
        return self._clocks[-1]

    def advance(self, clock: Clock, packet_number: int, ticks: int, duration_ticks: int) -> None:
        """Note a packet's decoding time, as the source has it."""
        if clock.last_ticks is None:
            clock.enter(self._first_era_for(ticks), packet_number)
        elif self._has_jumped(clock, ticks, clock.last_ticks):
            clock.enter(self._era_for(clock, ticks), packet_number)
        elif duration_ticks and ticks - clock.next_ticks > 0.9 * duration_ticks:
            clock.gaps += 1
        clock.last_ticks, clock.next_ticks = ticks, ticks + duration_ticks

    def _running(self) -> list[Clock]:
        return [clock for clock in self._clocks if clock.last_ticks is not None]

    def _reached_ticks(self) -> int:
        return max(clock.reached_ticks for clock in self._running())

    def _has_jumped(self, clock: Clock, ticks: int, last_ticks: int) -> bool:
        if not self.broadcast or ticks < last_ticks + _LONGEST_GAP_TICKS:
            return ticks < last_ticks - self._jitter_ticks
        # A stream that only fell silent comes back at the time that the others have reached.
        return ticks + clock.era.shift_ticks > self._reached_ticks() + _LONGEST_GAP_TICKS

    def _eras_that_fit(self, ticks: int) -> list[Era]:
        """Of those that streams are in, the ones in which this time is about now."""
        eras, now = (clock.era for clock in self._running()), self._reached_ticks()
        return [era for era in eras if abs(ticks + era.shift_ticks - now) <= _LONGEST_GAP_TICKS]

    def _first_era_for(self, ticks: int) -> Era:
        """In a recording of several channels, each has a clock of its own."""
        if not self.broadcast or not self._running():
            return self._eras[-1]
        return next(iter(self._eras_that_fit(ticks)), None) or self._open_era(self._reached_ticks() - ticks)

    def _era_for(self, clock: Clock, ticks: int) -> Era:
        seamless_shift = clock.reached_ticks - ticks
        for era in self._eras_that_fit(ticks):
            if era.number > clock.era.number:
                era.shift_ticks = max(era.shift_ticks, seamless_shift)  # No stream may overlap itself.
                return era
            if era is not clock.era and era.shift_ticks >= seamless_shift - self._jitter_ticks:
                return era  # Back from a stray timestamp.
        return self._open_era(seamless_shift)

    def _open_era(self, shift_ticks: int) -> Era:
        self._eras.append(Era(len(self._eras), shift_ticks))
        return self._eras[-1]
