"""With no workers, the server runs the local jobs of its folders itself, one at a time."""

import logging
import threading
import time
from collections.abc import Callable
from itertools import count

from upreel.errors import UpreelError
from upreel.jobs.run.local import Progress, run_local
from upreel.service.dashboard.folders import Folders
from upreel.service.resources import Device
from upreel.storage.fleet import Fleet
from upreel.storage.sql.reports import Reports
from upreel.storage.sql.values import Job

log = logging.getLogger(__name__)

# Commands in other processes, such as `retry` and `resume`, cannot wake the runner.
_POLL_SECONDS = 3
_BACKOFF_SECONDS = 15
_STOP_SECONDS = 5
_JOBS_PER_QUERY = 50


class Runner:
    def __init__(self, fleet: Fleet, folders: Folders, device: Device, give_way: Callable[[], None]) -> None:
        """`give_way` is called between frames, and may hold the job up while something more urgent runs."""
        self._fleet, self._folders, self._device, self._give_way = fleet, folders, device, give_way
        self._news, self._stopping = threading.Event(), threading.Event()
        self._not_before: dict[str, float] = {}
        self._thread = threading.Thread(target=self._work, name="jobs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._news.set()

    def stop(self) -> None:
        """Hand back the step in progress. If a slow model outlasts the wait, the next start takes it over."""
        self._stopping.set()
        self.wake()
        self._thread.join(_STOP_SECONDS)

    def runs(self, job: Job) -> bool:
        return job.local and self._folders.holds(job.source) and self._folders.holds(job.output)

    def _work(self) -> None:
        while not self._stopping.is_set():
            self._news.clear()
            job = None
            try:
                if job := self._next():
                    self._run(job)
                    continue
            except KeyboardInterrupt:
                return
            except Exception as error:
                log.warning("%s", error, exc_info=not isinstance(error, UpreelError))
                if job:
                    self._not_before[job.id] = time.monotonic() + _BACKOFF_SECONDS
            self._news.wait(_POLL_SECONDS)

    def _run(self, job: Job) -> None:
        """Between steps, the job makes way for a pause or for a more urgent job."""

        def is_still_next() -> bool:
            return (ahead := self._next(holding=job.id)) is not None and ahead.id == job.id

        run_local(self._fleet, job.id, self._device.pipeline, self._between_frames, is_still_next)

    def _between_frames(self, progress: Progress) -> None:
        self._give_way()
        if self._stopping.is_set():
            raise KeyboardInterrupt

    def _next(self, holding: str | None = None) -> Job | None:
        if self._fleet.backlog.is_paused():
            return None
        reports = Reports(self._fleet.database)
        for start in count(0, _JOBS_PER_QUERY):
            jobs = reports.local_in_turn(slice(start, start + _JOBS_PER_QUERY))
            for job in filter(self.runs, jobs):
                is_due = time.monotonic() > self._not_before.get(job.id, 0)
                if job.id == holding or (is_due and not self._fleet.is_running(job.id)):
                    return job
            if len(jobs) < _JOBS_PER_QUERY:
                break
        return None
