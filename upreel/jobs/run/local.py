"""Running a job in this process, with no Redis: the same steps, one after another."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from upreel.callbacks import OnFrames
from upreel.errors import UnreachableError, WorkerError
from upreel.jobs.local_lock import is_running, lock_of
from upreel.jobs.run.ctrl_c import deferred_ctrl_c
from upreel.jobs.run.protocol import Pipeline
from upreel.jobs.run.runner import StepRunner
from upreel.storage.files.paths import redact
from upreel.storage.fleet import Fleet
from upreel.storage.queues import StepKind
from upreel.storage.sql.claims import Claim
from upreel.storage.sql.values import Job, NewerJobError

log = logging.getLogger(__name__)

_CTRL_C_SECONDS = 2


@dataclass(frozen=True)
class Progress:
    stage: StepKind
    frames_done: int
    """In this stage, over the whole job, counting segments that an earlier run finished."""
    frames_total: int | None


def run_local(
    fleet: Fleet,
    job_id: str,
    pipeline: Pipeline,
    on_progress: Callable[[Progress], None] = lambda _: None,
    go_on: Callable[[], bool] = lambda: True,
) -> Job:
    """Run a local job until it is done, failed or cancelled, or until `go_on` says no before a step.

    After a KeyboardInterrupt, an UnreachableError or a WorkerError, another call resumes it.
    """
    if is_running(fleet, job_id):
        log.warning("%s: another process is making it; waiting", redact(fleet.record.get(job_id).output))
    runner = StepRunner(fleet, pipeline)
    name = f"{socket.gethostname()}-local-{os.getpid()}"
    with lock_of(fleet, job_id) as lock, deferred_ctrl_c(_CTRL_C_SECONDS) as heed_ctrl_c:
        fleet.claims.take_over(job_id)
        while go_on() and (claim := fleet.claims.claim_next(job_id, name, pipeline.device)):
            outcome = runner.run(claim, _reporter(claim, on_progress, heed_ctrl_c))
            if isinstance(outcome.error, UnreachableError | WorkerError | NewerJobError):
                raise outcome.error
            if outcome.result == "crashed":
                log.debug("%s crashed", claim.step.name, exc_info=outcome.error)
        job = fleet.record.get(job_id)
        if not job.live:
            # Unlinking the lock is safe now: a process that waits for it will find the job ended.
            # Windows refuses while the lock is held, and there filelock unlinks it on release.
            with suppress(OSError):
                Path(lock.lock_file).unlink()
    return job


def _reporter(
    claim: Claim, on_progress: Callable[[Progress], None], heed_ctrl_c: Callable[[], None]
) -> OnFrames:
    before = claim.job.frames_done if claim.step.kind == "segment" else 0

    def report(done: int) -> None:
        heed_ctrl_c()
        on_progress(Progress(claim.step.kind, before + done, claim.job.frames_total))

    return report
