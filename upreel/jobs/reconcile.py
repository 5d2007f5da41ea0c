"""Mending the queue from the record. Every worker does it, so no one of them is needed."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Lane, Ticket


class Lanes(Protocol):
    def oldest_stamps(self) -> dict[Lane, float | None]:
        """For every lane, the stamp of its next message, if it has one."""

    def send(self, tickets: Sequence[Ticket]) -> bool:
        """False if they could not be sent."""


def resend_lost(fleet: Fleet, lanes: Lanes) -> int:
    """Send again each queued step whose message is gone. Returns how many there were.

    A lane is first in, first out. So a step that is still queued, and was stamped well before the lane's
    next message, is not waiting its turn.
    """
    resent = 0
    if fleet.backlog.is_paused():
        return resent  # Each worker is holding a message that only looks lost.
    now = fleet.backlog.now()
    deadline = time.monotonic() + fleet.settings.grace_seconds  # The next pass takes up the rest.
    for lane, oldest in lanes.oldest_stamps().items():
        before = min(oldest or now, now) - fleet.settings.grace_seconds
        while time.monotonic() < deadline and (tickets := fleet.backlog.restamp(lane, before)):
            if not lanes.send(tickets):
                return resent
            resent += len(tickets)
    return resent


class DatabaseUptime:
    """Whether the database has been in reach for a whole lease.

    Until it has, a lease that has run out says nothing of its worker, who could not have renewed it.
    """

    def __init__(self, lease_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._lease_seconds = lease_seconds
        self._clock = clock
        self._since = self._last = clock()

    def note_write(self) -> None:
        now = self._clock()
        # After a shorter silence, every healthy worker still has time to renew.
        if now - self._last > self._lease_seconds * 0.6:
            self._since = now
        self._last = now

    def is_unbroken(self) -> bool:
        return self._last - self._since >= self._lease_seconds
