"""One thread for previews, on which a page's newer request replaces its older one."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from upreel.callbacks import OnFrames
from upreel.errors import BusyError, ReplacedError

Result = TypeVar("Result")

MOST_WAITING = 8


class Turns:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "preview")
        self._lock = threading.RLock()
        self._latest: dict[object, tuple[Future[Any], threading.Event]] = {}

    def take(self, client: str | None, work: Callable[[OnFrames], Result]) -> Result:
        """Do some work when its turn comes. It is handed a callback, which raises once it is replaced."""
        key, replaced = client or object(), threading.Event()

        def check(frames_done: int) -> None:
            if replaced.is_set():
                raise CancelledError

        with self._lock:
            self.stop(key)
            if len(self._latest) >= MOST_WAITING:
                raise BusyError(f"{MOST_WAITING} previews are waiting already; try again in a moment")
            future = self._thread.submit(work, check)
            self._latest[key] = future, replaced
        try:
            return future.result()
        except CancelledError:
            raise ReplacedError("a newer request has replaced this one") from None
        finally:
            with self._lock:
                if self._latest.get(key) == (future, replaced):
                    del self._latest[key]

    def give_way(self) -> None:
        """Wait until the work that is now in hand has ended."""
        with self._lock:
            futures = [future for future, _ in self._latest.values()]
        wait(futures)

    def close(self) -> None:
        with self._lock:
            for key in list(self._latest):
                self.stop(key)
        self._thread.shutdown(wait=False)

    def stop(self, key: object) -> None:
        with self._lock:
            if older := self._latest.pop(key, None):
                future, replaced = older
                future.cancel()
                replaced.set()
