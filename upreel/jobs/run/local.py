"""Running a job in this process, with no Redis: the same steps that workers run."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from upreel.callbacks import OnFrames
from upreel.errors import UnreachableError, WorkerError
from upreel.jobs.run.ctrl_c import deferred_ctrl_c
from upreel.jobs.run.protocol import Pipeline
from upreel.jobs.run.runner import Outcome, StepRunner
from upreel.jobs.run.side_by_side import run_side_by_side, segments_at_once
from upreel.storage.files.paths import redact
from upreel.storage.fleet import Fleet
from upreel.storage.queues import StepKind
from upreel.storage.sql.claims import Claim
from upreel.storage.sql.values import Job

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
    if fleet.is_running(job_id):
        log.warning("%s: another process is making it; waiting", redact(fleet.record.get(job_id).output))
    runner = StepRunner(fleet, pipeline)
    name = f"{socket.gethostname()}-local-{os.getpid()}"

    def claim_next(kind: StepKind | None = None) -> Claim | None:
        return fleet.claims.claim_next(job_id, name, pipeline.device, kind) if go_on() else None

    with fleet.lock_of(job_id) as lock, deferred_ctrl_c(_CTRL_C_SECONDS) as heed_ctrl_c:
        fleet.claims.take_over(job_id)
        while claim := claim_next():
            report = _reporter(claim, on_progress, heed_ctrl_c)
            if claim.step.kind == "segment" and (count := segments_at_once(fleet, claim.job, pipeline)) > 1:
                more = partial(claim_next, "segment")
                with closing(run_side_by_side(fleet, pipeline, claim, more, count, report)) as ended:
                    for each, outcome in ended:
                        _heed(each, outcome)
            else:
                _heed(claim, runner.run(claim, report))
        job = fleet.record.get(job_id)
        if not job.live:
            # Unlinking the lock is safe now: a process that waits for it will find the job ended.
            # Windows refuses while the lock is held, and there filelock unlinks it on release.
            with suppress(OSError):
                Path(lock.lock_file).unlink()
    return job


def _heed(claim: Claim, outcome: Outcome) -> None:
    if isinstance(outcome.error, UnreachableError | WorkerError):
        raise outcome.error
    if outcome.result == "crashed":
        log.debug("%s crashed", claim.step.name, exc_info=outcome.error)


def _reporter(
    claim: Claim, on_progress: Callable[[Progress], None], heed_ctrl_c: Callable[[], None]
) -> OnFrames:
    before = claim.job.frames_done if claim.step.kind == "segment" else 0

    def report(done: int) -> None:
        heed_ctrl_c()
        on_progress(Progress(claim.step.kind, before + done, claim.job.frames_total))

    return report
