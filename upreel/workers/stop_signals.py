"""Stopping a worker: the first SIGTERM or Ctrl-C lets the step finish, and the second has it handed back."""

import os
import signal
import sys
from contextlib import suppress
from typing import Any

from upreel.workers.celery_internals import pool_pids, stop_after_task

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
CAN_SIGNAL_CHILDREN = sys.platform != "win32"
"""Windows can only kill another process. There each process heeds the console's Ctrl-C for itself."""


class StopSignals:
    """The main process's part."""

    def __init__(self) -> None:
        self.controller: Any = None
        self._asked = False
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_signal)

    def _on_signal(self, *_: object) -> None:
        if self._asked and self.controller and CAN_SIGNAL_CHILDREN:
            for pid in pool_pids(self.controller):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
        self._asked = True
        stop_after_task()


def heed_second_ctrl_c() -> None:
    """The step process's part, where no SIGTERM can be sent to it. Celery has it ignore Ctrl-C at first."""

    def on_first(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: signal.raise_signal(signal.SIGTERM))

    if not CAN_SIGNAL_CHILDREN and signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, on_first)
