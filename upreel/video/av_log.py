"""Listening to FFmpeg's log, which is otherwise silenced."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import av.logging

_LOCK = threading.Lock()


@contextmanager
def logging_at(level: int) -> Iterator[None]:
    """Turn the log on for a moment. Its level is the whole process's, so other threads' lines are dropped."""
    with _LOCK, av.logging.Capture(local=False):
        before = av.logging.get_level()
        av.logging.set_level(min(level, av.logging.INFO))
        av.logging.set_libav_level(level)
        try:
            yield
        finally:
            av.logging.set_level(before)
            av.logging.set_libav_level(av.logging.INFO)
