"""Taking Ctrl-C at a safe moment.

Python raises KeyboardInterrupt between any two instructions. Inside a transaction that can leave the database
locked, and inside a finaliser it is printed and forgotten.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue


@contextmanager
def deferred_ctrl_c(timeout_seconds: float) -> Iterator[Callable[[], None]]:
    """Give a function that raises KeyboardInterrupt if Ctrl-C has been pressed. The block's end does too.

    A second Ctrl-C interrupts at once, as does `timeout_seconds` without a check: one clip can take minutes.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield lambda: None
        return
    pressed, heeded = False, threading.Event()
    wake: SimpleQueue[None] = SimpleQueue()  # unlike an Event, it is safe in a signal handler

    def on_signal(*_: object) -> None:
        nonlocal pressed
        if pressed:
            raise KeyboardInterrupt
        pressed = True
        wake.put(None)

    def check() -> None:
        if pressed:
            heeded.set()
            raise KeyboardInterrupt

    def insist() -> None:
        wake.get()
        if not heeded.wait(timeout_seconds):
            _interrupt_main_thread()

    threading.Thread(target=insist, name="ctrl-c", daemon=True).start()
    signal.signal(signal.SIGINT, on_signal)
    try:
        yield check
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        heeded.set()
        wake.put(None)
    check()


def _interrupt_main_thread() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:  # Only a signal sent to the main thread itself ends a system call that it is waiting in.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
