"""A fleet at one moment: how far its jobs are, how fast they go, and what they are waiting for."""

from collections import defaultdict
from dataclasses import asdict
from functools import cached_property
from typing import Any

from upreel.storage.files.paths import redact
from upreel.storage.files.store import thumbnail_key
from upreel.storage.fleet import Fleet
from upreel.storage.sql.reports import Reports, Totals
from upreel.storage.sql.values import Job, Step, Worker

_SHOWN = {"running": 20, "queued": 10, "failed": 10, "done": 5}


class Overview:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.reports = Reports(fleet.database)
        self.now = fleet.backlog.now()
        self.paused = fleet.backlog.is_paused()
        self.workers = fleet.roster.all()
        self._running: dict[str, list[Step]] = defaultdict(list)
        for step in self.reports.running_steps(self.now):
            self._running[step.job_id].append(step)
        self._unserved = self.reports.unserved_jobs(self.live_workers)

    @cached_property
    def totals(self) -> Totals:
        return self.reports.totals()

    @property
    def live_workers(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.alive]

    @property
    def frames_per_second(self) -> float:
        """Of everything that is running now."""
        return sum(self._rate(job_id) for job_id in list(self._running))

    @property
    def backlog_seconds(self) -> float | None:
        """How long one worker would need for every live job. None until some segment has been timed."""
        busy = sum(
            bool(step.frames_per_second) for steps in self._running.values() for step in _segments(steps)
        )
        rate = self.totals.recent_frames_per_second or (busy and self.frames_per_second / busy)
        if not self.totals.frames_left:
            return None if self.totals.unplanned_jobs else 0
        return self.totals.frames_left / rate if rate else None

    @property
    def seconds_left(self) -> float | None:
        runners = max(len(self.live_workers), sum(map(len, self._running.values())))
        return self.backlog_seconds / runners if runners and self.backlog_seconds else None

    def jobs_that_matter(self) -> list[Job]:
        """What is running, what is next, and what ended last."""
        return [
            job
            for state in ("running", "queued", "failed", "done")
            for job in self.reports.jobs([state], limit=_SHOWN[state], newest=state in ("failed", "done"))
        ]

    def job_facts(self, job: Job) -> dict[str, Any]:
        """A job as `status --json` gives it."""
        rate = self._rate(job.id) or None
        running = self._running.get(job.id)
        return {
            "id": job.id,
            "state": job.state,
            "source": redact(job.source),
            "output": redact(job.output),
            "frames_done": job.frames_done,
            "frames_total": job.frames_total,
            "error": job.error,
            "warnings": list(job.warnings),
            "step": running[0].kind if running else None,
            "waiting_for": self._waiting_for(job),
            "frames_per_second": rate,
            "seconds_left": (job.frames_total - job.frames_done) / rate
            if rate and job.frames_total
            else None,
            "priority": job.priority,
            "local": job.local,
            "created_at": job.created_at,
            "started_at": job.started_at,
            "finished_at": job.finished_at,
        }

    def job_details(self, job: Job) -> dict[str, Any]:
        """A job as `status JOB --json` gives it."""
        store, thumbnail = self._fleet.store, thumbnail_key(job.id)
        return self.job_facts(job) | {
            "options": job.options.model_dump(exclude_defaults=True),
            "weights_sha256": job.weights_sha256,
            "tile": job.tile,
            "thumbnail": redact(store.path(thumbnail)) if job.live and store.read(thumbnail) else None,
            "steps": [_step_facts(step) for step in self._fleet.record.steps(job.id)],
        }

    def worker_facts(self, worker: Worker) -> dict[str, Any]:
        """A worker as `status --workers --json` gives it."""
        step = worker.step if worker.alive else None
        return {
            name: getattr(worker, name) for name in ("name", "host", "pid", "device", "alive", "error")
        } | {
            "state": worker.state if worker.alive or worker.state == "stopped" else "lost",
            "job": step and step.job_id,
            "step": step and step.name,
            "frames_per_second": step and step.frames_per_second,
            "seen_seconds_ago": max(0, self.now - worker.seen_at),
        }

    def _rate(self, job_id: str) -> float:
        return sum(step.frames_per_second or 0 for step in _segments(self._running.get(job_id, [])))

    def _waiting_for(self, job: Job) -> str | None:
        if job.waiting_for:
            return job.waiting_for
        if not job.live or job.id in self._running:
            return None
        if job.needs_newer_upreel:
            return "a newer upreel"
        if job.local:
            return "the command that began it: run it again to resume"
        if self.paused:
            return "`upreel resume`: the queue is paused"
        if job.id in self._unserved:
            return self._unserved[job.id]
        return "its turn" if self.live_workers else "a worker: start one with `upreel worker`"


def _segments(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.kind == "segment"]


def _step_facts(step: Step) -> dict[str, Any]:
    internal = ("id", "job_id", "artifact", "attempt")
    return {name: value for name, value in asdict(step).items() if name not in internal} | {
        "attempts": step.attempt
    }
