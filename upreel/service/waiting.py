"""Waiting for jobs that other processes run."""

import logging
import time
from collections.abc import Iterator, Sequence

from upreel.errors import JobError
from upreel.jobs.notifier import notifying
from upreel.service.jobs import report_end
from upreel.service.resources import Callbacks, OnProgress
from upreel.service.selection import jobs_meant
from upreel.service.views import JobView
from upreel.states import JOB_STATES, LIVE
from upreel.storage.files.paths import redact
from upreel.storage.fleet import Fleet
from upreel.storage.sql.database import DatabaseDownError
from upreel.storage.sql.values import Job

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_POLL_SECONDS_PER_JOB = 0.001
_NO_WORKER_WARNING_SECONDS = 15


def wait(fleet: Fleet, words: Sequence[str] | None, callbacks: Callbacks) -> list[JobView]:
    """Wait until these jobs have ended, reporting each as it does. None means all that workers have to do."""
    if words is None:
        jobs = [job for job in fleet.record.in_state(*LIVE) if not job.local]
    else:
        jobs = jobs_meant(fleet, words, JOB_STATES, callbacks.on_error)
    with (
        notifying(fleet),
        callbacks.track(f"{len(jobs):,} jobs" if len(jobs) > 1 else "1 job") as on_progress,
    ):
        ended = {job.id: report_end(fleet, job, callbacks) for job in _as_ended(fleet, jobs, on_progress)}
    return [ended[job.id] for job in jobs]


def _as_ended(fleet: Fleet, jobs: Sequence[Job], on_progress: OnProgress) -> Iterator[Job]:
    latest = {job.id: job for job in jobs}
    waiting = list(latest)
    said: set[str] = set()
    warn_at = time.monotonic() + _NO_WORKER_WARNING_SECONDS

    def say_once(warning: str) -> None:
        if warning not in said:
            said.add(warning)
            log.warning("%s", warning)

    while waiting:
        try:
            found = fleet.record.get_many(waiting)
            latest |= {job_id: found.get(job_id) or fleet.record.get(job_id) for job_id in waiting}
            if time.monotonic() > warn_at and not fleet.roster.has_live_workers():
                say_once("no worker is running; start one with `upreel worker`")
        except DatabaseDownError as error:
            say_once(f"{error}; waiting for it")
        totals = [job.frames_total if job.live else job.frames_done for job in latest.values()]
        done = sum(job.frames_done for job in latest.values())
        on_progress("segment", done, None if None in totals else sum(filter(None, totals)))
        for job in map(latest.__getitem__, waiting):
            for warning in (*job.warnings, *filter(None, [job.waiting_for])):
                say_once(f"{redact(job.source)}: {warning}")
            if not job.live:
                yield job
            elif job.local and not fleet.is_running(job.id) and fleet.record.get(job.id).live:
                raise JobError(
                    f"job {job.id} is local and is not running; run the command that began it again"
                )
        if waiting := [job_id for job_id in waiting if latest[job_id].live]:
            time.sleep(_POLL_SECONDS + _POLL_SECONDS_PER_JOB * len(waiting))
