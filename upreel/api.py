"""The Python interface. These names, offered by `upreel` itself, are kept working in every release."""

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from upreel.errors import OptionError, UpreelError
from upreel.service import control, waiting
from upreel.service.jobs import Batch, make_request
from upreel.service.resources import Callbacks, Device, open_fleet
from upreel.service.status import Status
from upreel.service.views import JobView
from upreel.states import LIVE, Priority

PathOrUrl = str | os.PathLike[str]


@dataclass(frozen=True)
class Progress:
    """How far a job's frames have been restored."""

    frames_done: int
    frames_total: int | None
    """None until the source has been read."""


OnProgress = Callable[[Progress], object]


class Job:
    """A submitted job. Each property reads the database again."""

    def __init__(self, id: str) -> None:
        """Find a job by its id, or by the start of it."""
        self._fleet = open_fleet()
        self.id = Status(self._fleet).job(id).id

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    @property
    def state(self) -> str:
        """queued, running, done, failed or cancelled."""
        return self._now.state

    @property
    def output(self) -> str:
        """The path or URL where the result is, or will be."""
        return self._now.unredacted_outputs[0]

    @property
    def outputs(self) -> list[str]:
        """`output` alone or, once a split job is done, every part."""
        return self._now.unredacted_outputs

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
        deadline = None if timeout_seconds is None else time.monotonic() + timeout_seconds

        def report(step: str, done: int, total: int | None) -> None:
            if on_progress:
                on_progress(Progress(done, total))
            if deadline is not None and time.monotonic() > deadline and self.state in LIVE:
                raise TimeoutError(f"job {self.id} has not ended after {timeout_seconds} s")

        (job,) = waiting.wait(self._fleet, [self.id], Callbacks(track=lambda name: nullcontext(report)))
        return job.unredacted_outputs[0]

    def cancel(self) -> None:
        """Stop the job. Submitting the same work again resumes it."""
        control.cancel(self._fleet, [self.id], Callbacks())

    @property
    def _now(self) -> JobView:
        return Status(self._fleet).job(self.id)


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
    callbacks = _reporting_to(on_progress)
    batch = _batch_of_one(source, output, options, callbacks, local=True, overwrite=overwrite)
    return _run(batch, Device(device, gpu_memory))[0]


def restore_all(
    source: PathOrUrl,
    output: PathOrUrl | None = None,
    *,
    overwrite: bool = False,
    device: str = "auto",
    gpu_memory: float | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> list[str]:
    """As `restore`, for a folder, a disc or a split: returns each output and part.

    A source that fails costs only itself. The first error is raised once the others are done.
    """
    errors: list[UpreelError] = []
    callbacks = replace(_reporting_to(on_progress), on_error=errors.append)
    request = make_request(output, options, local=True, overwrite=overwrite)
    outputs = _run(Batch([os.fspath(source)], request, callbacks), Device(device, gpu_memory))
    if errors:
        raise errors[0]
    return outputs


def _reporting_to(on_progress: OnProgress | None) -> Callbacks:
    def report(step: str, done: int, total: int | None) -> None:
        try:
            if on_progress:
                on_progress(Progress({"plan": 0, "segment": done}.get(step, total or 0), total))
        except Exception as error:
            raise _CallerStopped(error) from None

    return Callbacks(track=lambda name: nullcontext(report))


def _run(batch: Batch, device: Device) -> list[str]:
    try:
        return [output for job in batch.restore(device) for output in job.unredacted_outputs]
    except _CallerStopped as stop:
        raise stop.args[0] from None


class _CallerStopped(KeyboardInterrupt):
    """Wraps a callback's error, which the runner then treats as Ctrl-C: the job stays resumable."""


def submit(
    source: PathOrUrl,
    output: PathOrUrl | None = None,
    *,
    overwrite: bool = False,
    priority: Priority | None = None,
    **options: Any,
) -> Job:
    """Queue one video for the workers, as `upreel submit` does. Options and errors are as for `restore`."""
    batch = _batch_of_one(
        source, output, options, Callbacks(), local=False, overwrite=overwrite, priority=priority
    )
    return Job(batch.submit()[0].id)


def _batch_of_one(
    source: PathOrUrl, output: PathOrUrl | None, options: dict[str, Any], callbacks: Callbacks, **how: Any
) -> Batch:
    batch = Batch([os.fspath(source)], make_request(output, options, **how), callbacks)
    if len(batch) != 1:
        raise OptionError(
            f"{source}: holds {len(batch)} new videos; give them one at a time, or use restore_all"
        )
    return batch
