"""The queue as the page sees it: adding, finding and steering jobs, and fetching what they made."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from upreel.errors import JobError, NotFoundError, UpreelError
from upreel.file_kinds import PAGE_SUFFIX
from upreel.jobs.intake.retrying import retry_job
from upreel.presets import restore_command
from upreel.service import control
from upreel.service.dashboard.folders import Folders
from upreel.service.dashboard.runner import Runner
from upreel.service.jobs import Batch, make_request
from upreel.service.resources import Callbacks
from upreel.service.status import Status
from upreel.service.views import JobDetails, JobView, View
from upreel.states import JOB_STATES, JobState, Priority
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


class JobFiles(View):
    """What the page can fetch of a job."""

    is_served: bool
    sizes: dict[str, int]
    """The bytes of each output that is a file, by its name."""
    has_report: bool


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
        return JobPage(jobs=views, total=len(ids), counts=Counter(found.values()))

    def details(self, job_id: str) -> JobDetails:
        return self.status().details(self._job(job_id).id)

    def command(self, typed_paths: Sequence[str], given: Mapping[str, Any], *, overwrite: bool) -> str:
        """The command line that does what `submit` would."""
        self._folders.check_options(given)
        chosen = [self._folders.existing(typed) for typed in typed_paths]
        folder = chosen[0] if chosen[0].is_dir() and len(chosen) == 1 else chosen[0].parent
        output = self._folders.destination(folder)
        flags = {**given, "output": f"{output}/" if output else None, "overwrite": overwrite or None}
        return restore_command(list(map(str, chosen)), flags, "restore" if self._runner else "submit")

    def submit(
        self,
        typed_paths: Sequence[str],
        given: Mapping[str, Any],
        priority: Priority | None,
        *,
        overwrite: bool,
    ) -> Submitted:
        self._folders.check_options(given)
        by_folder = defaultdict(list)
        for source in self._folders.sources(typed_paths):
            by_folder[Path(source.path).parent].append(source.path)
        jobs: list[JobView] = []
        refusals: list[UpreelError] = []
        for folder, sources in by_folder.items():
            output = self._folders.destination(folder)
            # A served folder of stills would have its output beside it, which is outside.
            self._folders.inside(output or folder)
            target, local = f"{output}/" if output else None, bool(self._runner)
            request = make_request(target, given, local=local, overwrite=overwrite, priority=priority)
            batch = Batch(sources, request, Callbacks(on_error=refusals.append))
            batch.keep_outputs(self._folders.inside)
            jobs += batch.submit()
        self._send([])
        jobs = self.status().views(self._fleet.record.get_many(job.id for job in jobs).values())
        return Submitted(jobs=jobs, refusals=list(map(str, refusals)))

    def cancel(self, job_id: str) -> JobView:
        return control.cancel(self._fleet, [self._job(job_id).id], Callbacks())[0]

    def retry(self, job_id: str, *, overwrite: bool) -> JobView:
        job = self._job(job_id)
        if overwrite:
            self._folders.inside(job.output)
        if all(map(self._folders.holds, job.reads)):
            retry_job(self._fleet, job, overwrite=overwrite)
        else:  # A file that has been replaced by a link to the outside must not be taken up.
            self._fleet.record.retry(job.id, overwrite=overwrite)
        self._send([job])
        return self.status().job(job.id)

    def set_priority(self, job_id: str, priority: Priority) -> JobView:
        job = self._job(job_id)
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

    def files(self, job_id: str) -> JobFiles:
        job = self._job(job_id)
        if not (self._folders.holds(job.source) and self._folders.holds(job.output)):
            return JobFiles(is_served=False, sizes={}, has_report=False)
        outputs = list(map(Path, job.writes)) if job.state == "done" else []
        files = (file for file in outputs if self._folders.holds(file) and file.is_file())
        sizes = {file.name: file.stat().st_size for file in files}
        has_report = any(name.endswith(PAGE_SUFFIX) for name in sizes)
        return JobFiles(is_served=True, sizes=sizes, has_report=has_report)

    def thumbnail(self, job_id: str) -> bytes:
        job = self._job(job_id)
        self._folders.inside(job.source)
        if not (jpeg := self._fleet.store.read(thumbnail_key(job.id))):
            raise NotFoundError(f"{job.id}: has no latest frame, since it is not restoring any now")
        return jpeg

    def finished(self, job_id: str) -> Job:
        job = self._job(job_id)
        if job.state != "done":
            raise JobError(f"{job.id}: is {job.state}, so it has no output yet")
        return job

    def output(self, job_id: str, name: str | None = None) -> Path:
        """The main output or, by its name, one that was written beside it."""
        return self._output_where(job_id, lambda file: name in (None, file.name))

    def report(self, job_id: str) -> Path:
        return self._output_where(job_id, lambda file: file.name.endswith(PAGE_SUFFIX))

    def _output_where(self, job_id: str, is_wanted: Callable[[Path], bool]) -> Path:
        job = self.finished(job_id)
        self._folders.inside(job.output)
        if not (wanted := next(filter(is_wanted, map(Path, job.writes)), None)):
            raise NotFoundError(f"{job.id}: made no such file; its screen lists those that it made")
        if not (file := self._folders.existing(wanted)).is_file():
            raise JobError(f"{file}: this is a folder, which cannot be downloaded; copy it from there")
        return file

    def _job(self, job_id: str) -> Job:
        try:
            return self._fleet.record.get(job_id)
        except JobError:
            raise NotFoundError(f"{job_id}: there is no such job; look for it in the queue") from None

    def _send(self, jobs: Sequence[Job]) -> None:
        """Tell whoever runs the jobs that the queue has changed."""
        if self._runner:
            self._runner.wake()
        if for_workers := [job.id for job in jobs if not job.local]:
            connect(self._fleet).send_jobs(for_workers)
