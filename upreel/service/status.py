"""A fleet at one moment: how far its jobs are, how fast they go, and what they are waiting for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from upreel.errors import UpreelError
from upreel.service.views import FleetView, JobDetails, JobView, StepView, WorkerView
from upreel.service.wording import cause_and_remedy
from upreel.states import JOB_STATES, JobState
from upreel.storage.files.paths import redact
from upreel.storage.files.store import thumbnail_key
from upreel.storage.fleet import Fleet
from upreel.storage.sql.reports import Reports, Totals
from upreel.storage.sql.values import Job, Step, Worker

_SHOWN: dict[JobState, int] = {"running": 20, "queued": 10, "failed": 10, "done": 5}
_MOST_IN_A_FOLDER = 100


class Status:
    """Each fact is read once, when it is first needed. Make a new one to see later facts."""

    def __init__(
        self, fleet: Fleet, runs_here: Callable[[Job], bool] = lambda job: False, folder: str | None = None
    ) -> None:
        """`runs_here` tells the local jobs that this process will get to. `folder` leaves out other jobs."""
        self._fleet, self._runs_here, self._folder = fleet, runs_here, folder

    def summary(self) -> FleetView:
        problems, folder = self.reports.drop_folder_problems(), self._folder
        return FleetView(
            jobs=self.totals.jobs,
            live_workers=len(self.live_workers),
            frames_per_second=self.frames_per_second,
            seconds_left=self.seconds_left,
            paused=self.paused,
            out_of_reach=self.reports.out_of_reach(),
            redis_error=self.redis_error,
            drop_folder_problems=[each for each in problems if not folder or f"{folder}/" in each],
        )

    def jobs(self, states: Sequence[JobState]) -> list[JobView]:
        return self.views(self.reports.jobs(states))

    def worst_first(self, states: Sequence[JobState]) -> list[JobView]:
        """The jobs that nothing has replaced: any that failed, and then by the severity of their notes."""
        jobs = (job for job in self.reports.jobs(states) if not job.replaced_by)
        by_severity = sorted(jobs, key=lambda job: -sum(note.severity for note in job.review))
        return self.views(sorted(by_severity, key=lambda job: job.state != "failed"))

    def jobs_that_matter(self) -> list[JobView]:
        """All of a small folder. Otherwise what is running, what is next, and what ended last."""
        if self._folder and sum(self.totals.jobs.values()) <= _MOST_IN_A_FOLDER:
            return self.jobs(JOB_STATES)
        return self.views(
            job
            for state, limit in _SHOWN.items()
            if self.totals.jobs[state]
            for job in self.reports.jobs([state], limit=limit, newest=state in ("failed", "done"))
        )

    def job(self, job_id: str) -> JobView:
        return self.view(self._fleet.record.get(job_id))

    def details(self, job_id: str) -> JobDetails:
        job = self._fleet.record.get(job_id)
        store, thumbnail = self._fleet.store, thumbnail_key(job.id)
        return JobDetails(
            **vars(self.view(job)),
            options=job.options.with_side_files(redact).recorded(),
            weights_sha256=job.weights_sha256,
            tile=job.tile,
            thumbnail=redact(store.path(thumbnail)) if job.live and store.read(thumbnail) else None,
            steps=[StepView.model_validate(step) for step in self._fleet.record.steps(job.id)],
        )

    def workers(self) -> list[WorkerView]:
        return [self._worker_view(worker) for worker in self._workers]

    def views(self, jobs: Iterable[Job]) -> list[JobView]:
        return [self.view(job) for job in jobs]

    def view(self, job: Job) -> JobView:
        running = self._running.get(job.id) if job.live else None
        rate = sum(self._rates(job.id)) or None if running else None
        frames_left = job.frames_total - job.frames_done if job.frames_total else None
        cause, remedy = cause_and_remedy(
            job.error or "", map(redact, [*job.reads, *job.writes] if job.error else [])
        )
        derived = {
            "cause": cause or None,
            "remedy": remedy or None,
            "state": "running" if running else "queued" if job.live else job.state,
            "source": redact(job.source),
            "output": redact(job.outputs[0]),
            "outputs": list(map(redact, job.outputs)),
            "unredacted_outputs": job.outputs,
            "step": running[0].kind if running else None,
            "waiting_for": self._waiting_for(job),
            "frames_per_second": rate,
            "seconds_left": frames_left / rate if rate and frames_left is not None else None,
        }
        return JobView.model_validate(vars(job) | derived)

    @cached_property
    def reports(self) -> Reports:
        return Reports(self._fleet.database, list(self._running), self._folder)

    @cached_property
    def uses_redis(self) -> bool:
        """Someone who only restores on one machine has none, and should not hear of it."""
        is_set = "broker_url" in self._fleet.settings.model_fields_set
        return is_set or bool(self.live_workers) or self.reports.has_work_for_workers()

    @cached_property
    def redis_error(self) -> str | None:
        try:
            if self.uses_redis:
                from upreel.workers.broker import Broker

                Broker(self._fleet).ping()
        except UpreelError as error:
            return str(error)
        return None

    @cached_property
    def paused(self) -> bool:
        return self._fleet.backlog.is_paused()

    @cached_property
    def totals(self) -> Totals:
        return self.reports.totals()

    @property
    def live_workers(self) -> list[Worker]:
        return [worker for worker in self._workers if worker.alive]

    @property
    def frames_per_second(self) -> float:
        """Of everything that is running now."""
        return sum(sum(self._rates(job_id)) for job_id in self._running)

    @property
    def backlog_seconds(self) -> float | None:
        """How long one worker would need for every live job. None until some segment has been timed."""
        busy = self._timed_segments
        rate = self.totals.recent_frames_per_second or (busy and self.frames_per_second / busy)
        if not self.totals.frames_left:
            return None if self.totals.unplanned_jobs else 0
        return self.totals.frames_left / rate if rate else None

    @property
    def seconds_left(self) -> float | None:
        runners = max(len(self.live_workers), sum(map(len, self._running.values())))
        if self.frames_per_second and runners == self._timed_segments:
            return self.totals.frames_left / self.frames_per_second
        return self.backlog_seconds / runners if runners and self.backlog_seconds else None

    @property
    def _timed_segments(self) -> int:
        """How many running segments have reported a rate."""
        return sum(len(self._rates(job_id)) for job_id in self._running)

    @cached_property
    def _now(self) -> float:
        return self._fleet.backlog.now()

    @cached_property
    def _workers(self) -> list[Worker]:
        return self._fleet.roster.all()

    @cached_property
    def _unserved(self) -> dict[str, str]:
        return self.reports.unserved_jobs(self.live_workers)

    @cached_property
    def _running(self) -> dict[str, list[Step]]:
        """By job. A lease outlasts a killed process, but the lock of a local job does not."""
        fleet, by_job = self._fleet, defaultdict(list)
        for step in Reports(fleet.database).running_steps(self._now):
            by_job[step.job_id].append(step)
        jobs = fleet.record.get_many(by_job).values()
        return {job.id: by_job[job.id] for job in jobs if not job.local or fleet.is_running(job.id)}

    def _worker_view(self, worker: Worker) -> WorkerView:
        step = worker.step if worker.alive else None
        derived = {
            "state": worker.state if worker.alive or worker.state == "stopped" else "lost",
            "version": worker.release,
            "job": step and step.job_id,
            "step": step and step.name,
            "frames_per_second": step and step.frames_per_second,
            "seen_seconds_ago": max(0, self._now - worker.seen_at),
        }
        return WorkerView.model_validate(vars(worker) | derived)

    def _rates(self, job_id: str) -> list[float]:
        """The rate of each of a job's running segments that has reported one."""
        segments = (step for step in self._running.get(job_id, []) if step.kind == "segment")
        return [step.frames_per_second for step in segments if step.frames_per_second]

    def _waiting_for(self, job: Job) -> str | None:
        if job.waiting_for:
            return job.waiting_for
        if not job.live or job.id in self._running:
            return None
        if self._runs_here(job):
            return "the queue to be resumed" if self.paused else "its turn"
        if job.local:
            return "the command that began it: run it again to resume"
        if self.paused:
            return "`upreel resume`: the queue is paused"
        if job.id in self._unserved:
            return self._unserved[job.id]
        if not self.live_workers:
            return "a worker: start one with `upreel worker`"
        return "Redis, which cannot be reached" if self.redis_error else "its turn"
