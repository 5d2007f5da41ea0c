"""Scanning a drop folder, and queueing or running what is new in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from upreel.errors import JobError, OptionError
from upreel.jobs.intake.drop_folder import DropFolder, Findings, take
from upreel.jobs.intake.folder_scan import scan
from upreel.options import Options, field_name
from upreel.presets import with_dependants
from upreel.service.jobs import estimate_each, make_request, run_here, sending
from upreel.service.resources import Callbacks, Device, open_fleet
from upreel.service.status import Status
from upreel.service.views import EstimateView, JobView
from upreel.states import Priority
from upreel.storage.files.paths import absolute


class Ingest:
    def __init__(
        self,
        folder: str,
        output: str,
        given: Mapping[str, Any],
        device: Device,
        *,
        local: bool,
        overwrite: bool,
        priority: Priority | None,
        settle_seconds: float,
        redo: bool,
        locked: Sequence[str] = (),
    ) -> None:
        """`given` holds the options as the user gave them, since each `upreel.toml` is laid over them."""
        folder, output = absolute(folder), absolute(output)
        request = make_request(f"{output}/", given, local=local, overwrite=overwrite, priority=priority)
        self._drop = DropFolder(folder, output, request, _lockable(locked), settle_seconds, redo)
        self._fleet, self._device = open_fleet(local=local), device
        self.settling = 0
        """How many files the last scan left, because they had changed too lately."""
        if local:
            device.check()

    def estimate(self, callbacks: Callbacks) -> Iterator[EstimateView]:
        """What a scan would do. Nothing is recorded."""
        findings = self._find()
        for problem in findings.problems.values():
            callbacks.on_error(JobError(problem))
        return estimate_each(self._fleet, findings.decisions, self._device, callbacks)

    def scan(self, callbacks: Callbacks) -> list[JobView]:
        """Scan once, unless another scan is at the same folders. Each problem is reported only once."""
        with self._drop.turn() as is_ours:
            jobs = self._act_on(self._find(), callbacks) if is_ours else []
        # Only the first scan redoes work: otherwise a watch would undo every `cancel`.
        self._drop = replace(self._drop, redo=False)
        return jobs

    def _find(self) -> Findings:
        findings = scan(self._fleet, self._drop)
        self.settling = findings.settling
        return findings

    def _act_on(self, findings: Findings, callbacks: Callbacks) -> list[JobView]:
        def report_problems() -> None:
            for problem in self._fleet.record.note_problems(self._drop.key, findings.problems):
                callbacks.on_error(JobError(problem))

        local, status, views = self._drop.request.local, Status(self._fleet), []
        with sending(self._fleet, local=local or not (findings.decisions or findings.moved)) as send:
            jobs = take(self._fleet, findings)
            send(job.id for job in jobs)
            report_problems()
            with self._device.expecting(jobs if local else ()):
                for job in jobs:
                    if local:
                        job = run_here(self._fleet, job, self._device, callbacks)
                    views.append(status.view(job))
                    if job.state == "failed":
                        findings.note_failure(job)
                        report_problems()
                    else:
                        callbacks.on_job(views[-1])
        return views


def _lockable(typed: Sequence[str]) -> set[str]:
    names = [field_name(name.strip()) for each in typed for name in each.split(",")]
    for name in names:
        if name != "priority" and name not in Options.model_fields:
            raise OptionError(f"lock {name!r}: give the name of an option, such as codec or priority")
    return with_dependants(names)
