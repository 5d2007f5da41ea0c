"""The one place that decides whose fault a step's error is. The type of the error returned says so.

UnreachableError    passing: the job waits, and no failure is counted
WorkerError         this machine's: the step is handed back, and the worker stops
other UpreelError   the job's: it fails at once
anything else       unknown: the step is tried again in a new process, and the third failure fails the job
"""

import errno
import threading
from collections.abc import Callable
from concurrent.futures import Future

from upreel.errors import OutputError, UnreachableError, UpreelError, WorkerError
from upreel.jobs.run.preflight import check_paths
from upreel.storage.fleet import Fleet
from upreel.storage.sql.claims import Claim

_NO_ROOM = "free some space, then retry; finished segments are kept"
_NOT_ALLOWED = "check its permissions, then retry"
_LASTING_DISK_ERRORS = {
    errno.ENOSPC: _NO_ROOM,
    errno.EDQUOT: _NO_ROOM,
    errno.EFBIG: "this filesystem cannot hold so large a file",
    errno.EACCES: _NOT_ALLOWED,
    errno.EPERM: _NOT_ALLOWED,
    errno.EROFS: _NOT_ALLOWED,
    errno.ENAMETOOLONG: "choose a shorter name",
    errno.ENOTDIR: "a file has the name of one of its folders; move that file, then retry",
}


def find_cause(error: Exception, fleet: Fleet, claim: Claim, self_test: Callable[[], None]) -> Exception:
    """The real cause of a step's error."""
    # A share that goes away, or a source that changes, can show itself as any error at all.
    cause = _path_error(fleet, claim) or _disk_error(error, claim.job.output) or error
    if isinstance(cause, UpreelError) and not isinstance(cause, UnreachableError | WorkerError):
        # A broken worker would refuse every job in the queue, so it must pass its self-test to refuse one.
        try:
            self_test()
        except WorkerError as broken:
            return broken
        except Exception as failure:
            # The job itself may have left the device in a bad state. A new process will tell.
            return RuntimeError(f"{cause}; then the worker's self-test failed ({failure})")
    return cause


def _path_error(fleet: Fleet, claim: Claim) -> UpreelError | None:
    """Checks from a thread of its own, since a lost share may never answer."""
    found: Future[UpreelError | None] = Future()

    def check() -> None:
        try:
            check_paths(claim.job, claim.step, fleet.store)
            found.set_result(None)
        except Exception as error:
            found.set_result(error if isinstance(error, UpreelError) else None)

    threading.Thread(target=check, daemon=True).start()
    try:
        return found.result(timeout=fleet.settings.lease_seconds)
    except TimeoutError:
        return UnreachableError(
            f"{claim.job.source}, {claim.job.output} or {fleet.store.name} does not answer"
        )


def _disk_error(error: BaseException | None, output: str) -> OutputError | None:
    if isinstance(error, OSError) and error.errno in _LASTING_DISK_ERRORS:
        where = str(error.filename or output).removeprefix("file:")  # FFmpeg is given paths with this prefix.
        return OutputError(f"{where}: {error.strerror}; {_LASTING_DISK_ERRORS[error.errno]}")
    if error is None or isinstance(error, UpreelError):
        return None
    return _disk_error(error.__cause__, output)
