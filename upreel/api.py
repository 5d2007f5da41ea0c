"""The Python interface. These names, offered by `upreel` itself, are kept working in every release."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from upreel.errors import JobError, OptionError, UpreelError
from upreel.jobs.intake.decide import Decision, decide, record_jobs
from upreel.jobs.intake.naming import Destination
from upreel.jobs.intake.request import Request
from upreel.jobs.run import local
from upreel.pipeline.pipeline import Pipeline
from upreel.presets import resolve_options
from upreel.service.waiting import as_ended
from upreel.storage.fleet import Fleet, open_fleet, open_local
from upreel.storage.sql import values
from upreel.workers.broker import connect

PathOrUrl = str | os.PathLike[str]


@dataclass(frozen=True)
class Progress:
    """How far a job's frames have been restored."""

    frames_done: int
    frames_total: int | None
    """None until the source has been read."""


OnProgress = Callable[[Progress], object]


class Job:
    """A submitted job. Each property asks the record afresh."""

    def __init__(self, id: str) -> None:
        """Find a job by its id, or by the start of it."""
        self._fleet = open_fleet()
        self.id = self._fleet.record.get(id).id

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    @property
    def state(self) -> str:
        """queued, running, done, failed or cancelled."""
        return self._now.state

    @property
    def output(self) -> str:
        """The path or URL where the result is, or will be."""
        return self._now.output

    @property
    def error(self) -> str | None:
        return self._now.error

    @property
    def progress(self) -> Progress:
        job = self._now
        return Progress(job.frames_done, job.frames_total)

    def wait(self, *, timeout_seconds: float | None = None, on_progress: OnProgress | None = None) -> str:
        """Return the output once the job is done.

        Raises UpreelError if it fails or is cancelled, and TimeoutError if time runs out first.
        """
        started = time.monotonic()

        def on_frames(done: int, total: int | None) -> None:
            if on_progress:
                on_progress(Progress(done, total))
            if (
                timeout_seconds is not None
                and time.monotonic() - started > timeout_seconds
                and self._now.live
            ):
                raise TimeoutError(f"job {self.id} has not ended after {timeout_seconds} s")

        return _output_of(next(as_ended(self._fleet, [self._now], on_frames)))

    def cancel(self) -> None:
        """Stop the job. Submitting the same work again resumes it."""
        self._fleet.record.cancel(self.id)

    @property
    def _now(self) -> values.Job:
        return self._fleet.record.get(self.id)


def restore(
    source: PathOrUrl,
    output: PathOrUrl | None = None,
    *,
    overwrite: bool = False,
    device: str = "auto",
    gpu_memory: float | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> str:
    """Restore one video in this process, as `upreel restore` does, and return where the output is.

    Options are the command's flags, such as `scale=4`, `preset="dvd"` or `encoder_preset="slow"`.
    Raises UpreelError, whose message names the cause. An error in `on_progress` stops the job, resumably.
    """
    fleet, pipeline = open_local(), Pipeline(device, gpu_memory)
    request = Request.checked(_destination(output), resolve_options(options), local=True, overwrite=overwrite)
    pipeline.check_device()
    job = _recorded(fleet, _decided(fleet, source, request))

    def report(now: local.Progress) -> None:
        done = {"plan": 0, "segment": now.frames_done, "assemble": now.frames_total or 0}[now.stage]
        try:
            if on_progress:
                on_progress(Progress(done, now.frames_total))
        except Exception as error:
            raise _CallerStopped(error) from None

    try:
        return _output_of(local.run_local(fleet, job.id, pipeline, report) if job.live else job)
    except _CallerStopped as stop:
        raise stop.args[0] from None


class _CallerStopped(KeyboardInterrupt):
    """Carries a callback's error past the step's own handling, as Ctrl-C goes: the job stays resumable."""


def submit(
    source: PathOrUrl,
    output: PathOrUrl | None = None,
    *,
    overwrite: bool = False,
    priority: values.Priority = "normal",
    **options: Any,
) -> Job:
    """Queue one video for the workers, as `upreel submit` does. Options and errors are as for `restore`."""
    if priority not in get_args(values.Priority):
        raise OptionError(f"priority {priority!r}: choose urgent, normal or background")
    fleet = open_fleet()
    request = Request.checked(
        _destination(output), resolve_options(options), local=False, overwrite=overwrite, priority=priority
    )
    decision = _decided(fleet, source, request)
    broker = connect(fleet)
    job = _recorded(fleet, decision)
    broker.send_jobs([job.id])
    return Job(job.id)


def _destination(output: PathOrUrl | None) -> Destination:
    return Destination.parse(None if output is None else os.fspath(output))


def _decided(fleet: Fleet, source: PathOrUrl, request: Request) -> Decision:
    outcomes = list(decide(fleet, [os.fspath(source)], request))
    if len(outcomes) != 1:
        raise OptionError(f"{source}: holds {len(outcomes)} new videos; give them one at a time")
    if isinstance(outcomes[0], UpreelError):
        raise outcomes[0]
    return outcomes[0]


def _recorded(fleet: Fleet, decision: Decision) -> values.Job:
    (outcome,) = record_jobs(fleet, [decision])
    if isinstance(outcome, UpreelError):
        raise outcome
    return outcome


def _output_of(job: values.Job) -> str:
    if job.state != "done":
        raise JobError(job.failure)
    return job.output
