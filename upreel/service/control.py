"""Steering the queue and the workers. Jobs are named as `selection` says."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from upreel.errors import JobError, OptionError, UnreachableError, UpreelError
from upreel.jobs.cleanup import collect_garbage as collect_garbage
from upreel.jobs.cleanup import discard
from upreel.jobs.intake.decide import record_jobs
from upreel.jobs.intake.redoing import decide_again
from upreel.jobs.intake.retrying import retry_job
from upreel.jobs.notifier import Notifier
from upreel.service.jobs import accepted, report_end, run_here, sending
from upreel.service.resources import Callbacks, Device
from upreel.service.selection import jobs_meant, path_meant
from upreel.service.status import Status
from upreel.service.views import JobView
from upreel.states import JOB_STATES, LIVE, JobState
from upreel.storage.fleet import Fleet
from upreel.storage.sql.forgetting import forget_jobs
from upreel.storage.sql.values import Job

Result = TypeVar("Result")


def cancel(fleet: Fleet, words: Sequence[str], callbacks: Callbacks) -> list[JobView]:
    """With no words, every live job."""
    jobs = jobs_meant(fleet, words, LIVE, callbacks.on_error) if words else fleet.record.in_state(*LIVE)
    quickly = fleet.record.cancel_unstarted([job.id for job in jobs])
    ended = for_each(jobs, lambda job: None if job.id in quickly else fleet.record.cancel(job.id), callbacks)
    return _views(fleet, ended)


def retry(
    fleet: Fleet, words: Sequence[str], callbacks: Callbacks, *, only_failed: bool, overwrite: bool
) -> list[JobView]:
    """With no words, every failed job that no later one has replaced."""
    states: list[JobState] = ["failed"] if only_failed else ["failed", "cancelled"]
    jobs = jobs_meant(fleet, words, states, callbacks.on_error) if words else fleet.record.still_failed()
    with sending(fleet) as send:
        retried = for_each(jobs, lambda job: retry_job(fleet, job, overwrite=overwrite), callbacks)
        send(retried)
    return _views(fleet, retried)


def redo(
    fleet: Fleet,
    words: Sequence[str],
    given: Mapping[str, Any],
    device: Device,
    callbacks: Callbacks,
    *,
    overwrite: bool,
) -> list[JobView]:
    """Returns the new jobs. Local ones have been run, and so are any that an interrupted `redo` left."""
    meant = jobs_meant(fleet, words, ("done", "failed", *LIVE), callbacks.on_error)
    decided = for_each(meant, lambda job: decide_again(fleet, job, given, overwrite=overwrite), callbacks)
    device.check()
    with sending(fleet, local=all(job.local for job in meant)) as send:
        jobs = accepted(record_jobs(fleet, list(decided.values())), callbacks)
        send(job.id for job in jobs)
        for view in Status(fleet).views(job for job in jobs if not job.local):
            callbacks.on_job(view)
        for job in (job for job in jobs if job.local):
            report_end(fleet, run_here(fleet, job, device, callbacks), callbacks)
    return _views(fleet, [job.id for job in jobs])


def forget(fleet: Fleet, words: Sequence[str], callbacks: Callbacks) -> list[str]:
    """Remove ended jobs, with the earlier tries at their outputs and their segments. Returns their ids."""

    def clear(job: Job) -> None:
        if job.live:
            raise JobError(f"{job.id}: has not ended, so it is not forgotten; wait for it, or cancel it")
        discard(fleet, job)

    folders: list[str] = []
    for typed in words:
        with suppress(JobError):
            folders += filter(None, [path_meant(fleet, typed)])
    meant = jobs_meant(fleet, words, JOB_STATES, callbacks.on_error)
    history = fleet.record.history_of(job.output for job in meant if not job.live)
    tries = [each for job in meant for each in history.get(job.output, [job]) if each.source == job.source]
    jobs = {job.id: job for job in (*tries, *(job for path in folders for job in fleet.record.under(path)))}
    fleet.join_store()
    cleared = list(for_each(jobs.values(), clear, callbacks))
    forget_jobs(fleet.database, [jobs[job_id] for job_id in cleared], folders)
    return cleared


def send_notices(fleet: Fleet) -> None:
    if not fleet.settings.notify:
        raise OptionError("there is no one to tell; give the setting notify an address")
    if not Notifier(fleet).send(at_once=True):
        raise UnreachableError("not every notice was sent; check the addresses of the setting notify")


def set_paused(fleet: Fleet, paused: bool) -> None:
    fleet.backlog.set_paused(paused)


def drain(fleet: Fleet, worker: str) -> list[str]:
    """Have the workers whose names start so finish their steps and exit. Returns their names."""
    names = [found.name for found in fleet.roster.named(worker)]
    for name in names:
        fleet.roster.drain(name)
    return names


def run_workers(device: str, gpu_memory_gb: float | None) -> None:
    """Work on queued jobs until stopped."""
    from upreel.workers import supervisor

    supervisor.run_workers(device, gpu_memory_gb)


def for_each(jobs: Iterable[Job], act: Callable[[Job], Result], callbacks: Callbacks) -> dict[str, Result]:
    """Act on each job, going on past any that refuses. Returns the others' results, by id."""
    results = {}
    for job in jobs:
        try:
            results[job.id] = act(job)
        except UpreelError as error:
            callbacks.on_error(error)
    return results


def _views(fleet: Fleet, job_ids: Collection[str]) -> list[JobView]:
    jobs = fleet.record.get_many(job_ids)
    return Status(fleet).views(jobs[job_id] for job_id in job_ids)
