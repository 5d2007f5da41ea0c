"""Reconciling Redis with the record. Every worker does this, so it depends on no single process."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

from upreel.storage.fleet import Fleet
from upreel.storage.queues import Lane, Ticket


class Lanes(Protocol):
    def oldest_stamps(self, lanes: Sequence[Lane]) -> dict[Lane, float | None]:
        """For each lane, the stamp of its next message, if it has one."""

    def send(self, tickets: Sequence[Ticket]) -> bool:
        """False if they could not be sent."""


def resend_lost(fleet: Fleet, redis: Lanes) -> int:
    """Send again each queued step whose message is gone. Returns how many there were.

    A lane is first in, first out. So a step that is still queued, and was stamped well before the lane's
    next message, has lost its message.
    """
    resent = 0
    if fleet.backlog.is_paused():
        return resent  # Each paused worker holds a message, which would look lost.
    now = fleet.backlog.now()
    deadline = time.monotonic() + fleet.settings.grace_seconds  # The next pass takes up the rest.
    for lane, oldest in redis.oldest_stamps(fleet.backlog.lanes()).items():
        before = min(oldest or now, now) - fleet.settings.grace_seconds
        while time.monotonic() < deadline and (tickets := fleet.backlog.restamp(lane, before)):
            if not redis.send(tickets):
                return resent
            resent += len(tickets)
    return resent


class DatabaseUptime:
    """Whether the database has been reachable for a whole lease.

    After a database outage, wait one lease before expiring any: workers could not renew theirs.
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
