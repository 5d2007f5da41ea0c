"""A step's lease, and the heartbeat thread that renews it, reports progress and notices a cancel."""

import threading
import time
from collections.abc import Callable
from typing import Self

from upreel.storage.fleet import Fleet
from upreel.storage.sql.claims import FencedError
from upreel.storage.sql.database import DatabaseDownError
from upreel.storage.sql.values import Step


class Lease:
    def __init__(self, fleet: Fleet, step: Step, on_stall: Callable[[], None] | None) -> None:
        """`on_stall` is called from the heartbeat's thread, when the step has stopped advancing."""
        self._fleet = fleet
        self._step = step
        self._on_stall = on_stall
        self._frames_done = 0
        self._began = self._advanced = time.monotonic()
        self._lost: FencedError | None = None
        self._over = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def note_progress(self) -> None:
        self._advanced = time.monotonic()

    def tick(self) -> None:
        """Note progress, and raise FencedError if the step is no longer wanted."""
        self.note_progress()
        if self._lost:
            raise self._lost

    def on_frames(self, done: int) -> None:
        self._frames_done = done
        self.tick()

    def _beat(self) -> None:
        settings = self._fleet.settings
        while not self._over.wait(settings.heartbeat_seconds):
            rate = self._frames_done / (time.monotonic() - self._began)
            try:
                self._fleet.claims.renew(self._step, self._frames_done, rate or None)
            except FencedError as error:
                self._lost = error
            except DatabaseDownError:
                # The step is not stalled: it may be waiting for the database too.
                self.note_progress()
            stalled = time.monotonic() - self._advanced > settings.stall_seconds
            if stalled and self._on_stall and not self._over.is_set():
                self._on_stall()
