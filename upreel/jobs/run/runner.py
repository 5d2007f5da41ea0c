"""Running a claimed step, for a worker and for `restore` alike, and deciding what its troubles mean."""

import errno
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from upreel.callbacks import OnFrames
from upreel.errors import OutputError, UnreachableError, UpreelError
from upreel.jobs.cache import Cache
from upreel.jobs.publish import remove_staging
from upreel.jobs.retry import retry_while_down
from upreel.jobs.run.lease import Lease
from upreel.jobs.run.preflight import check_paths
from upreel.jobs.run.protocol import Pipeline
from upreel.jobs.run.steps import Attempt
from upreel.storage.files.paths import redact
from upreel.storage.fleet import Fleet
from upreel.storage.queues import Ticket
from upreel.storage.sql.claims import Claim, FencedError
from upreel.storage.sql.values import NewerJobError

_NO_ROOM = "free some space, then retry; finished segments are kept"
_NOT_ALLOWED = "check its permissions, then retry"
_ADVICE = {
    errno.ENOSPC: _NO_ROOM,
    errno.EDQUOT: _NO_ROOM,
    errno.EFBIG: "this filesystem cannot hold so large a file",
    errno.EACCES: _NOT_ALLOWED,
    errno.EPERM: _NOT_ALLOWED,
    errno.EROFS: _NOT_ALLOWED,
    errno.ENAMETOOLONG: "choose a shorter name",
}


@dataclass(frozen=True)
class Outcome:
    result: Literal["done", "fenced", "waiting", "failed", "crashed"]
    error: Exception | None = None


@dataclass
class StepRunner:
    fleet: Fleet
    pipeline: Pipeline
    send: Callable[[Sequence[Ticket]], object] = lambda tickets: None
    end_process: Callable[[Outcome], None] | None = None
    """The only way to stop a step that has stalled. Without it there is no stall check."""

    def run(self, claim: Claim, on_frames: OnFrames = lambda done: None) -> Outcome:
        on_stall = (lambda: self._stalled(claim)) if self.end_process else None
        try:
            with Lease(self.fleet, claim.step, on_stall) as lease:
                try:
                    self._attempt(claim, lease, on_frames)
                except Exception as error:
                    return self._settle(claim, error)
        except (KeyboardInterrupt, SystemExit):
            with suppress(UpreelError):
                self.send(self.fleet.claims.hand_back(claim.step))
            raise
        return Outcome("done")

    def _attempt(self, claim: Claim, lease: Lease, on_frames: OnFrames) -> None:
        def report(done: int) -> None:
            lease.on_frames(done)
            on_frames(done)

        if claim.job.needs_newer_upreel:
            raise NewerJobError(claim.job)
        on_frames(0)
        check_paths(claim.job, self.fleet.store)
        if claim.job.waiting_for:
            self.send(retry_while_down(self.fleet.claims.proceed, claim.step))
        cache = Cache(self.fleet)
        Attempt(self.fleet, self.pipeline, cache, claim.job, claim.step, report, lease.tick, self.send).run()

    def _settle(self, claim: Claim, error: Exception) -> Outcome:
        """Record what an error means for the job."""
        if isinstance(error, FencedError):
            return Outcome("fenced", error)
        # A share that goes away, or a source that changes, can show itself as any error at all.
        if not isinstance(error, NewerJobError):
            error = self._trouble_with_paths(claim) or _disk_trouble(claim, error) or error
        claims, step, words = self.fleet.claims, claim.step, redact(str(error))
        try:
            if isinstance(error, NewerJobError):
                self.send(retry_while_down(claims.pass_to_newer_release, step))
                return Outcome("waiting", error)
            if isinstance(error, UnreachableError):
                retry_while_down(claims.postpone, step, words, self.fleet.settings.reconcile_seconds)
                return Outcome("waiting", error)
            if isinstance(error, UpreelError):
                retry_while_down(claims.fail, step, self._naming_the_source(claim, words))
                if step.kind == "assemble":
                    with suppress(OSError):
                        remove_staging(claim.job, step.attempt)
                return Outcome("failed", error)
            first_line = words.partition("\n")[0]
            self.send(
                retry_while_down(claims.crash, step, f"{type(error).__name__}: {first_line}".rstrip(": "))
            )
            return Outcome("crashed", error)
        except FencedError as fenced:
            return Outcome("fenced", fenced)

    def _trouble_with_paths(self, claim: Claim) -> UpreelError | None:
        """Looks from a thread of its own, since a lost share may never answer."""
        trouble: Future[UpreelError | None] = Future()

        def look() -> None:
            try:
                check_paths(claim.job, self.fleet.store)
                trouble.set_result(None)
            except Exception as error:
                trouble.set_result(error if isinstance(error, UpreelError) else None)

        threading.Thread(target=look, daemon=True).start()
        try:
            return trouble.result(timeout=self.fleet.settings.lease_seconds)
        except TimeoutError:
            job = claim.job
            return UnreachableError(f"{job.source}, {job.output} or {self.fleet.store.name} does not answer")

    def _stalled(self, claim: Claim) -> None:
        assert self.end_process
        seconds = self.fleet.settings.stall_seconds
        self.end_process(self._settle(claim, TimeoutError(f"no progress for {seconds:g} s")))

    def _naming_the_source(self, claim: Claim, words: str) -> str:
        """The work knows a remote source only by the path of its copy."""
        return words.replace(
            str(Cache(self.fleet).path_of(claim.job.source, claim.job.id)), redact(claim.job.source)
        )


def _disk_trouble(claim: Claim, error: BaseException | None) -> OutputError | None:
    if isinstance(error, OSError) and error.errno in _ADVICE:
        where = str(error.filename or claim.job.output).removeprefix("file:")  # as FFmpeg is told it
        return OutputError(f"{where}: {error.strerror}; {_ADVICE[error.errno]}")
    if error is None or isinstance(error, UpreelError):
        return None
    return _disk_trouble(claim, error.__cause__)
