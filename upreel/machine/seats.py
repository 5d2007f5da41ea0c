"""Workers that share a device start a segment only when memory has room for it, or when it would run alone.

They are started before any job is known, so a machine that has room for sixteen DVDs may be sent an 8K film.
The locks are files, which the system releases if a worker dies.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from upreel.callbacks import OnFrames

_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Seat:
    """A worker's place among those on its device."""

    locks: Path
    number: int
    count: int

    @contextmanager
    def admitted(self, has_room: Callable[[], bool], on_frames: OnFrames) -> Iterator[OnFrames]:
        """Wait for a turn, and give the callback that the segment must report its frames to."""
        # One worker at a time is in the doorway, so small segments cannot keep a large one waiting for ever.
        doorway = FileLock(self.locks / "doorway")

        def report(done: int) -> None:
            if done:  # Only now has the segment taken its memory, for the next to see.
                doorway.release()
            on_frames(done)

        try:
            while not (_took(doorway) and (self._is_alone() or has_room())):
                on_frames(0)  # This hears a cancel, and shows that the step has not stalled.
                time.sleep(_POLL_SECONDS)
            with self._running(self.number):
                yield report
        finally:
            doorway.release()

    def _is_alone(self) -> bool:
        return all(_is_free(self._running(number)) for number in range(self.count))

    def _running(self, number: int) -> BaseFileLock:
        return FileLock(self.locks / f"running-{number}")


def _took(lock: BaseFileLock) -> bool:
    if not lock.is_locked:
        with suppress(Timeout):
            lock.acquire(blocking=False)
    return lock.is_locked


def _is_free(lock: BaseFileLock) -> bool:
    is_free = _took(lock)
    lock.release()
    return is_free
