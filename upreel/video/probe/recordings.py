"""When a camcorder's footage was shot, from the clock that DV and AVCHD write into the video itself."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from upreel.carriers.clocks import avchd_clock, dv_clock
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video.read.container import Packet

_CLOCK_SLACK_SECONDS = 2
_FEWEST_PACKETS = 5
"""A change of time that lasts less is a dropout on the tape."""


class Recording(NamedTuple):
    """A run of the camera."""

    first_packet: int
    began: datetime | None
    """By the camera's clock, if it was set. Only AVCHD's has a time zone."""


class RecordingLog:
    """Notes where the camera's clock jumps, since each jump begins a new recording."""

    def __init__(self, codec: str) -> None:
        self._read_clock = _CLOCK_READERS.get(codec)
        self.found: list[Recording] = []
        self._last: tuple[datetime, int] | None = None
        self._before_jump: tuple[datetime, int] | None = None

    def add(self, packet: Packet, number: int, ticks: int) -> None:
        clock = self._read_clock(packet) if self._read_clock else None
        if clock is None or (self._last and clock == self._last[0]):
            return
        if not _runs_on(self._last, clock, ticks):
            if self.found and number - self.found[-1].first_packet < _FEWEST_PACKETS:
                self.found.pop()
                self._last = self._before_jump
            if not _runs_on(self._last, clock, ticks):
                self._before_jump = self._last
                self.found.append(Recording(number, clock))
        self._last = (clock, ticks)


def _runs_on(last: tuple[datetime, int] | None, clock: datetime, ticks: int) -> bool:
    if last is None or last[0].tzinfo != clock.tzinfo:
        return False
    played_seconds = abs(ticks - last[1]) / TICKS_PER_SECOND
    return 0 <= (clock - last[0]).total_seconds() <= played_seconds + _CLOCK_SLACK_SECONDS


_CLOCK_READERS: dict[str, Callable[[Packet], datetime | None]] = {
    "dvvideo": lambda packet: dv_clock(memoryview(packet)),
    "h264": lambda packet: avchd_clock(bytes(packet)) if packet.is_keyframe else None,
}
