"""From paths to jobs, which are then estimated, queued for the workers, or run in this process."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from upreel.errors import JobError, UnreachableError, UpreelError
from upreel.jobs.intake.decide import Decision, decide, reconsider, record_jobs
from upreel.jobs.intake.folder_options import OptionsFiles, announce, options_under
from upreel.jobs.intake.naming import Destination
from upreel.jobs.intake.request import Request
from upreel.jobs.intake.sources import local_source
from upreel.jobs.notifier import notifying
from upreel.options import Options
from upreel.service.resources import Callbacks, Device, open_fleet
from upreel.service.status import Status
from upreel.service.views import EstimateView, JobView
from upreel.states import Priority
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job

Item = TypeVar("Item")


def make_request(
    output: str | os.PathLike[str] | None,
    given: Mapping[str, Any],
    *,
    local: bool,
    overwrite: bool = False,
    priority: Priority | None = None,
) -> Request:
    """`output` is a file, a folder or a URL. Without one, each output goes beside its source."""
    given = {**given, "priority": priority} if priority else given
    destination = Destination.parse(None if output is None else os.fspath(output))
    request = Request.checked(destination, given, local=local, overwrite=overwrite)
    if any(each.encoder_option for each in request.options.outputs()):
        # Only the encoder knows its own settings, so this one check is worth loading PyAV for.
        from upreel.video.decide.encoder_check import check_encoder_options

        check_encoder_options(request.options.replace(container=destination.named_container(request.options)))
    return request


def options_for_file(file: str, given: Mapping[str, Any]) -> Options:
    """The options that a job on this file would have, with those of any `upreel.toml` above it."""
    layers = OptionsFiles().above(local_source(file))
    options = options_under(layers, given)
    announce(layers)
    return options


class Batch:
    """What is to be done for each source that some paths stand for. Making a batch records nothing."""

    def __init__(self, paths: Sequence[str], request: Request, callbacks: Callbacks) -> None:
        self._fleet = open_fleet(local=request.local)
        self._callbacks, self._local = callbacks, request.local
        self.decisions = accepted(decide(self._fleet, paths, request), callbacks)

    def __len__(self) -> int:
        return len(self.decisions)

    def keep_outputs(self, check: Callable[[str], object]) -> None:
        """Refuse each source for whose output `check` raises."""
        for decision in list(self.decisions):
            try:
                check(decision.wanted.output)
            except UpreelError as error:
                self.decisions.remove(decision)
                self._callbacks.on_error(error)

    def estimate(self, device: Device) -> Iterator[EstimateView]:
        return estimate_each(self._fleet, self.decisions, device, self._callbacks)

    def submit(self) -> list[JobView]:
        """Record the jobs, and send them to the workers. Local jobs are left for the caller to run."""
        if not self.decisions:
            return []
        with sending(self._fleet, local=self._local) as send:
            outcomes = record_jobs(self._fleet, self.decisions)
            send(job.id for job in outcomes if isinstance(job, Job))
        return Status(self._fleet).views(accepted(outcomes, self._callbacks))

    def restore(self, device: Device) -> list[JobView]:
        """Run the jobs here, one after another. Returns those that ended, well or not."""
        if any(decision.action != "skip" for decision in self.decisions):
            device.check()
        unplanned = [decision.wanted for decision in self.decisions if decision.action == "start"]
        with notifying(self._fleet), device.expecting(unplanned):
            return list(self._restore(device))

    def _restore(self, device: Device) -> Iterator[JobView]:
        fleet, callbacks = self._fleet, self._callbacks
        last = {
            path: each for each in self.decisions if each.action != "skip" for path in each.wanted.folders
        }
        for decision in self.decisions:
            # One job at a time is recorded, so that Ctrl-C leaves no queue of jobs that nobody will run.
            # The record then cannot tell that more is to come, so only a folder's last job may finish it.
            finishes = tuple(path for path in decision.wanted.folders if last.get(path) is decision)
            decision = replace(decision, wanted=replace(decision.wanted, folders=finishes))
            current = accepted([reconsider(fleet, decision)], callbacks)
            for job in accepted(record_jobs(fleet, current), callbacks):
                if job.state == "done":
                    callbacks.on_skip(Status(fleet).view(job))
                try:
                    job = job if job.state == "done" else run_here(fleet, job, device, callbacks)
                except UnreachableError as error:
                    callbacks.on_error(error)
                else:
                    yield report_end(fleet, job, callbacks)


@contextmanager
def sending(fleet: Fleet, *, local: bool = False) -> Iterator[Callable[[Iterable[str]], object]]:
    """For a command that queues jobs: how to send their ids to the workers, which local jobs do not need."""
    with notifying(fleet):
        if local:
            yield lambda job_ids: None
        else:
            from upreel.workers.broker import connect

            yield connect(fleet).send_jobs


def accepted(outcomes: Iterable[Item | UpreelError], callbacks: Callbacks) -> list[Item]:
    """Report the refusals among some outcomes, and return the rest."""
    kept = []
    for outcome in outcomes:
        if isinstance(outcome, UpreelError):
            callbacks.on_error(outcome)
        else:
            kept.append(outcome)
    return kept


def estimate_each(
    fleet: Fleet, decisions: Sequence[Decision], device: Device, callbacks: Callbacks
) -> Iterator[EstimateView]:
    from upreel.service.estimate import Estimator

    device.check()
    estimator = Estimator(device.pipeline)
    for decision in decisions:
        try:
            yield estimator.for_decision(fleet, decision)
        except UpreelError as error:
            callbacks.on_error(error)


def run_here(fleet: Fleet, job: Job, device: Device, callbacks: Callbacks) -> Job:
    """Run a local job to its end."""
    from upreel.jobs.run.local import run_local

    with callbacks.track(job.name) as show:
        return run_local(
            fleet, job.id, device.pipeline, lambda now: show(now.stage, now.frames_done, now.frames_total)
        )


def report_end(fleet: Fleet, job: Job, callbacks: Callbacks) -> JobView:
    view = Status(fleet).view(job)
    if job.state == "done":
        callbacks.on_job(view)
    else:
        callbacks.on_error(JobError(job.failure))
    return view
