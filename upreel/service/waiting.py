"""Waiting for jobs that others run."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence

from upreel.errors import JobError
from upreel.jobs.local_lock import is_running
from upreel.storage.files.paths import redact
from upreel.storage.fleet import Fleet
from upreel.storage.sql.database import DatabaseDownError
from upreel.storage.sql.values import Job

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_POLL_SECONDS_PER_JOB = 0.001
_PATIENCE_SECONDS = 15


def as_ended(
    fleet: Fleet, jobs: Sequence[Job], on_frames: Callable[[int, int | None], None]
) -> Iterator[Job]:
    """Give each job when it ends. `on_frames` is told the frames done, and their total once it is known."""
    latest = {job.id: job for job in jobs}
    waiting = list(latest)
    said: set[str] = set()
    impatient_at = time.monotonic() + _PATIENCE_SECONDS

    def say_once(warning: str) -> None:
        if warning not in said:
            said.add(warning)
            log.warning("%s", warning)

    while waiting:
        try:
            latest |= fleet.record.get_many(waiting)
            if time.monotonic() > impatient_at and not any(worker.alive for worker in fleet.roster.all()):
                say_once("no worker is running; start one with `upreel worker`")
        except DatabaseDownError as error:
            say_once(f"{error}; waiting for it")
        totals = [job.frames_total if job.live else job.frames_done for job in latest.values()]
        done = sum(job.frames_done for job in latest.values())
        on_frames(done, None if None in totals else sum(filter(None, totals)))
        for job in map(latest.__getitem__, waiting):
            for warning in (*job.warnings, *filter(None, [job.waiting_for])):
                say_once(f"{redact(job.source)}: {warning}")
            if not job.live:
                yield job
            elif job.local and not is_running(fleet, job.id) and fleet.record.get(job.id).live:
                raise JobError(
                    f"job {job.id} is local and is not running; run the command that began it again"
                )
        if waiting := [job_id for job_id in waiting if latest[job_id].live]:
            time.sleep(_POLL_SECONDS + _POLL_SECONDS_PER_JOB * len(waiting))
