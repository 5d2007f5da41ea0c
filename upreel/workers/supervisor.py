"""A machine's workers: one for each GPU, or one on the best device that there is."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from upreel.errors import UpreelError
from upreel.workers.celery_internals import die_with_parent
from upreel.workers.hardware import find_devices
from upreel.workers.logs import start_logging
from upreel.workers.stop_signals import CAN_SIGNAL_CHILDREN, STOP_SIGNALS
from upreel.workers.worker import run_worker

log = logging.getLogger(__name__)

_SPAWN = multiprocessing.get_context("spawn")
_BROKEN = 1  # the exit status after an error


def run_workers(device: str, gpu_memory_gb: float | None) -> None:
    devices = find_devices() if device == "all" else [device]
    if len(devices) == 1:
        run_worker(devices[0], gpu_memory_gb)
    else:
        _Supervisor(gpu_memory_gb).run(devices)


class _Supervisor:
    """Replaces a worker that is killed. One that drains, or finds its card broken, stays stopped."""

    def __init__(self, gpu_memory_gb: float | None) -> None:
        self._gpu_memory_gb = gpu_memory_gb
        self._running: dict[str, BaseProcess] = {}
        self._stopping = False

    def run(self, devices: Sequence[str]) -> None:
        start_logging(socket.gethostname())
        for device in devices:
            self._start(device)
        for number in STOP_SIGNALS:
            signal.signal(number, self._pass_on)
        broken = []
        while self._running:
            device, exit_code = self._next_to_end()
            if exit_code == _BROKEN:
                broken.append(device)
            elif exit_code and not self._stopping:
                log.warning("the worker on %s was killed; starting another", device)
                self._start(device)
        if broken:
            raise UpreelError(f"the workers on {', '.join(broken)} stopped on errors; the log has the causes")

    def _start(self, device: str) -> None:
        process = _SPAWN.Process(target=_supervised, args=(device, self._gpu_memory_gb))
        process.start()
        self._running[device] = process

    def _next_to_end(self) -> tuple[str, int]:
        ended = wait([process.sentinel for process in self._running.values()])
        device = next(device for device, process in self._running.items() if process.sentinel in ended)
        process = self._running.pop(device)
        process.join()
        return device, process.exitcode or 0

    def _pass_on(self, *_: object) -> None:
        self._stopping = True
        if CAN_SIGNAL_CHILDREN:
            for process in list(self._running.values()):
                process.terminate()


def _supervised(device: str, gpu_memory_gb: float | None) -> None:
    if CAN_SIGNAL_CHILDREN:
        os.setsid()  # Otherwise Ctrl-C would arrive twice: from the terminal, and from the supervisor.
    die_with_parent()
    try:
        run_worker(device, gpu_memory_gb)
    except UpreelError as error:
        log.error("%s", error)
        sys.exit(_BROKEN)
