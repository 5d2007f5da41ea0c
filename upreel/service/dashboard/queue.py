"""The queue as the page sees it: adding, finding and steering jobs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from upreel.errors import JobError, NotFoundError, UpreelError
from upreel.jobs.intake.decide import record_jobs
from upreel.jobs.intake.redoing import decide_again
from upreel.jobs.intake.retrying import retry_job
from upreel.service import control
from upreel.service.dashboard.folders import Folders
from upreel.service.dashboard.order import Order
from upreel.service.dashboard.runner import Runner
from upreel.service.dashboard.words import as_typed, without_flags
from upreel.service.jobs import accepted
from upreel.service.resources import Callbacks
from upreel.service.status import Status
from upreel.service.views import JobDetails, JobView, View
from upreel.states import JOB_STATES, LIVE, JobState, Priority
from upreel.storage.files.paths import redact
from upreel.storage.files.store import thumbnail_key
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job
from upreel.workers.broker import connect


class JobPage(View):
    jobs: list[JobView]
    total: int
    """How many jobs match, on all pages."""
    counts: dict[JobState, int]
    """How many in each state match the search."""


class Submitted(View):
    jobs: list[JobView]
    refusals: list[str]


class Acted(View):
    count: int
    refusals: list[str]


Action = Literal["cancel", "retry", "redo", "forget", "run-here"]
ACTS_ON: dict[Action, Sequence[JobState]] = {
    "cancel": LIVE,
    "retry": ("failed", "cancelled"),
    "redo": ("done",),
    "forget": ("done", "failed", "cancelled"),
    "run-here": LIVE,
}


class Queue:
    def __init__(self, fleet: Fleet, folders: Folders, runner: Runner | None) -> None:
        """With no `runner`, jobs go to the workers."""
        self._fleet, self._folders, self._runner = fleet, folders, runner

    def status(self) -> Status:
        return Status(self._fleet, self._runner.runs if self._runner else lambda job: False)

    def search(self, states: Sequence[JobState], words: str, page: slice) -> JobPage:
        status = self.status()
        found = status.reports.search(words)
        ids = [job_id for job_id, state in found.items() if state in (states or JOB_STATES)]
        jobs = self._fleet.record.get_many(ids[page])
        views = status.views(jobs[job_id] for job_id in ids[page] if job_id in jobs)
        return JobPage(
            jobs=views, total=len(ids), counts=dict.fromkeys(JOB_STATES, 0) | Counter(found.values())
        )

    def details(self, job_id: str) -> JobDetails:
        return self.status().details(self.job(job_id).id)

    def settings(self, job: Job) -> dict[str, str]:
        """What its command named, as Tune's fields hold it. Shots and parts come from their file."""
        named = {**job.requests[0], "disc_title": job.source_key[1]}
        return as_typed({name: named[name] for name in named.keys() - {"shot", "part"}})

    def order(self, typed_paths: Sequence[str], given: Mapping[str, Any], **how: Any) -> Order:
        return Order(self._folders, typed_paths, given, local=bool(self._runner), **how)

    def submit(self, order: Order) -> Submitted:
        ids = [job.id for job in order.submit()]
        self._send([])
        return Submitted(
            jobs=self.status().views(self._fleet.record.get_many(ids).values()), refusals=order.refusals
        )

    def act_on_all(self, action: Action, states: Sequence[JobState], words: str) -> Acted:
        """On each job that matches and that the action suits. A replaced job can only be forgotten."""
        suited = set(ACTS_ON[action]).intersection(states or JOB_STATES)
        ids = [job_id for job_id, state in self.status().reports.search(words).items() if state in suited]
        errors: list[UpreelError] = []
        callbacks = Callbacks(on_error=errors.append)
        if ids and action in ("cancel", "forget"):
            count = len(
                (control.cancel if action == "cancel" else control.forget)(self._fleet, ids, callbacks)
            )
        else:
            act = self._retry if action == "retry" else self._redo if action == "redo" else self._run_here
            found = self._fleet.record.get_many(ids).values()
            jobs = [job for job in found if not job.replaced_by and not (action == "run-here" and job.local)]
            self._send(changed := list(control.for_each(jobs, act, callbacks).values()))
            count = len(changed)
        return Acted(count=count, refusals=[without_flags(str(error)) for error in errors])

    def cancel(self, job_id: str) -> JobView:
        return control.cancel(self._fleet, [self.job(job_id).id], Callbacks())[0]

    def retry(self, job_id: str, *, overwrite: bool) -> JobView:
        self._send([job := self._retry(self.job(job_id), overwrite=overwrite)])
        return self.status().job(job.id)

    def set_priority(self, job_id: str, priority: Priority) -> JobView:
        job = self.job(job_id)
        if not job.live:
            raise JobError(f"{job.id}: has ended as {job.state}, so its priority no longer matters")
        self._fleet.record.amend(job.id, overwrite=job.overwrite, priority=priority)
        self._send([job])
        return self.status().job(job.id)

    def set_paused(self, paused: bool) -> None:
        self._fleet.backlog.set_paused(paused)
        self._send([])

    def is_served(self, job: JobView) -> bool:
        return self._folders.holds(job.source)

    def thumbnail(self, job_id: str) -> bytes:
        job = self.job(job_id)
        self._folders.inside(job.source)
        if not (jpeg := self._fleet.store.read(thumbnail_key(job.id))):
            raise NotFoundError(f"{job.id}: has no latest frame, since it is not restoring any now")
        return jpeg

    def job(self, job_id: str) -> Job:
        try:
            return self._fleet.record.get(job_id)
        except JobError:
            raise NotFoundError(f"{job_id}: there is no such job; look for it in the queue") from None

    def _retry(self, job: Job, *, overwrite: bool = False) -> Job:
        if overwrite:
            self._folders.inside(job.output)
        if all(map(self._folders.holds, job.reads)):
            retry_job(self._fleet, job, overwrite=overwrite)
        else:  # A file that has been replaced by a link to the outside must not be taken up.
            self._fleet.record.retry(job.id, overwrite=overwrite)
        return job

    def _redo(self, job: Job) -> Job:
        self._folders.source(job.source)
        self._folders.inside(job.output)
        decision = decide_again(self._fleet, replace(job, local=bool(self._runner)), {}, overwrite=False)
        return accepted(record_jobs(self._fleet, [decision]), Callbacks())[0]

    def _run_here(self, job: Job) -> Job:
        if not self._runner or not self._runner.runs(replace(job, local=True)):
            raise JobError(
                f"{redact(job.source)}: this page does not run jobs of that folder; start a worker"
            )
        self._fleet.record.make_local(job.id)
        return replace(job, local=True)

    def _send(self, jobs: Sequence[Job]) -> None:
        """Tell whoever runs the jobs that the queue has changed."""
        if self._runner:
            self._runner.wake()
        if for_workers := [job.id for job in jobs if not job.local]:
            connect(self._fleet).send_jobs(for_workers)
