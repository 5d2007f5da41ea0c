"""Running FFmpeg as a child process that dies with its parent and raises upreel's own errors."""

import ctypes
import errno
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import imageio_ffmpeg

from upreel.errors import OutputError

_PR_SET_PDEATHSIG = 1
_SECONDS_PER_REPORT = 0.5
_STORAGE_ERRORS = (
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EIO,
    errno.ESTALE,
    errno.EROFS,
    errno.EACCES,
)


@contextmanager
def run_ffmpeg(
    arguments: Sequence[str], output: Path, on_progress: Callable[[], None]
) -> Iterator[IO[bytes]]:
    """Yield FFmpeg's standard input, then wait for it to finish. Any exception kills the process."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-nostdin", "-y", *arguments]
    # Log to a file: FFmpeg would hang if it filled a pipe that nobody reads.
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log, **_child_settings()
        )
        assert child.stdin is not None
        try:
            with _ignoring_broken_pipe(), child.stdin:
                yield child.stdin
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_SECONDS_PER_REPORT)
                on_progress()
        finally:
            child.kill()
            child.wait()
        log.seek(0)
        _raise_for_failure(child.returncode, log.read().decode(errors="replace"), output)


def _child_settings() -> dict[str, Any]:
    """Keep Ctrl-C from FFmpeg, since that is for the parent to act on, and end FFmpeg with its parent.

    Only Linux signals a parent's death. Elsewhere FFmpeg exits when its input pipe closes.
    """
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    if sys.platform != "linux":
        return {"start_new_session": True}
    prctl = ctypes.CDLL(None).prctl
    return {"start_new_session": True, "preexec_fn": lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)}


@contextmanager
def _ignoring_broken_pipe() -> Iterator[None]:
    """If FFmpeg has stopped reading, its log says why."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports the second.
            raise


def _raise_for_failure(status: int, log: str, output: Path) -> None:
    if status == 0:
        return
    for code in _STORAGE_ERRORS:
        # Windows has no text for some of these codes.
        if os.strerror(code) in log and os.strerror(code) != "Unknown error":
            raise OSError(code, os.strerror(code), str(output))
    if status < 0:
        raise ChildProcessError(f"FFmpeg was stopped by {signal.Signals(-status).name}")
    cause = next(iter(log.splitlines()), f"exit status {status}").rpartition("] ")[2]
    raise OutputError(f"FFmpeg could not put the streams together ({cause}); try --container mkv")
