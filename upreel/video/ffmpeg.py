"""Running FFmpeg as a child process that dies with its parent and raises upreel's own errors."""

import base64
import errno
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import imageio_ffmpeg
import psutil

from upreel.errors import OutputError
from upreel.settings import load_settings
from upreel.video.machine_faults import NEVER_DAMAGE, asked_for_too_much, machine_error

# prctl(PR_SET_PDEATHSIG, SIGKILL), and then the command. As a `preexec_fn` this would run Python after a
# fork, which hangs for good if another thread held a lock at that moment.
_DIE_WITH_PARENT = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(1, 9)
if os.getppid() == int(sys.argv[1]):  # Otherwise the parent has died already.
    os.execvp(sys.argv[2], sys.argv[2:])
"""
_SECONDS_PER_REPORT = 0.5
_LONGEST_VALUE = 500


@contextmanager
def run_ffmpeg(
    arguments: Sequence[str], output: Path, on_progress: Callable[[], None], *, reads: bool = False
) -> Iterator[IO[bytes]]:
    """Yield FFmpeg's standard input, or if it `reads` its output, and then wait. Any exception kills it."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-nostdin", "-y"]
    stall_seconds = load_settings().stall_seconds
    # Log to a file: FFmpeg would hang if it filled a pipe that nobody reads.
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory(prefix="upreel-") as folder:
        child = _start([*command, *_shortened(arguments, Path(folder))], log, reads)
        pipe = child.stdout or child.stdin
        assert pipe is not None
        try:
            with _killing_if_idle(child.pid, stall_seconds) as hung:
                with _ignoring_broken_pipe(), pipe:
                    yield pipe
                while child.returncode is None and not hung.is_set():
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_SECONDS_PER_REPORT)
                    on_progress()
        finally:
            child.kill()
            child.wait()
        if hung.is_set():
            raise TimeoutError(f"FFmpeg made no progress for {stall_seconds:g} s")
        log.seek(0)
        _raise_for_failure(child.returncode, log.read().decode(errors="replace"), output)


def call_ffmpeg(arguments: Sequence[str], output: Path, on_progress: Callable[[], None]) -> None:
    """For a command that needs no pipe."""
    with run_ffmpeg(arguments, output, on_progress):
        pass


def _shortened(arguments: Sequence[str], folder: Path) -> list[str]:
    """Move long filters, tags and lists into files, since Windows allows a command only 32,767 characters."""
    words = list(arguments)
    for place, (option, value) in enumerate(pairwise(arguments)):
        if option.startswith(("-bsf:", "-filter:", "-metadata:")) and len(value) > _LONGEST_VALUE:
            (file := folder / str(place)).write_bytes(os.fsencode(value))
            words[place : place + 2] = f"-/{option[1:]}", f"file:{file}"
        elif option == "-i" and (joined := re.fullmatch(r"concatf:data:.*,(.*)", value)):
            (file := folder / str(place)).write_bytes(base64.b64decode(joined[1]))
            words[place + 1] = f"concatf:file:{file}"
    return words


def _start(command: Sequence[str], log: IO[bytes], reads: bool) -> "subprocess.Popen[bytes]":
    """Keep Ctrl-C from FFmpeg, since that is for the parent to act on, and end FFmpeg with its parent.

    Only Linux signals a parent's death. Elsewhere FFmpeg exits when its pipe closes.
    """
    apart: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    if sys.platform == "linux":
        command = [sys.executable, "-I", "-S", "-c", _DIE_WITH_PARENT, str(os.getpid()), *command]
    stdin, stdout = (subprocess.DEVNULL, subprocess.PIPE) if reads else (subprocess.PIPE, subprocess.DEVNULL)
    return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=log, **apart)


@contextmanager
def _ignoring_broken_pipe() -> Iterator[None]:
    """If FFmpeg has stopped reading, its log says why."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports the second.
            raise


def _raise_for_failure(status: int, log: str, output: Path) -> None:
    """FFmpeg may carry on without what it could not allocate or read, and then exit with 0."""
    for code in (*NEVER_DAMAGE, errno.EIO, errno.EAGAIN) if status else NEVER_DAMAGE:
        is_logged = os.strerror(code) in log and os.strerror(code) != "Unknown error"  # Windows lacks some.
        # A full disk may keep the log from being written, but the status is the negated code.
        is_status = status > 0 and -status % 256 == code
        if (is_status or is_logged) and not (status == 0 and asked_for_too_much(code)):
            raise machine_error(code, output)
    if status == 0:
        return
    if status < 0:
        raise ChildProcessError(f"FFmpeg was stopped by {signal.Signals(-status).name}")
    cause = next(iter(log.splitlines()), f"exit status {status}").rpartition("] ")[2]
    raise OutputError(f"FFmpeg could not put the streams together ({cause}); try --container mkv")


@contextmanager
def _killing_if_idle(pid: int, seconds: float) -> Iterator[threading.Event]:
    """Kill a process that hangs, as on a lost share, after this long without reading or writing.

    The event is set if that happened.
    """
    over, killed = threading.Event(), threading.Event()

    def watch() -> None:
        # Polls are counted, not seconds, so that time spent suspended with Ctrl-Z does not count.
        last, idle_polls = None, 0
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while not over.wait(_SECONDS_PER_REPORT):
                family = [process, *process.children(recursive=True)]
                activity = list(map(_activity, family))
                last, idle_polls = activity, idle_polls + 1 if activity == last else 0
                if idle_polls * _SECONDS_PER_REPORT >= seconds:
                    killed.set()
                    for member in family:
                        member.kill()
                    return

    threading.Thread(target=watch, name="watchdog", daemon=True).start()
    try:
        yield killed
    finally:
        over.set()


def _activity(process: psutil.Process) -> object:
    """Counters that rise while a process works. macOS has none for input and output."""
    try:
        return getattr(process, "io_counters", process.cpu_times)()
    except psutil.Error:
        return object()  # It is ending, and this differs from every earlier poll.
