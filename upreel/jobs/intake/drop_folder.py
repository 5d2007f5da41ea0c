"""A drop folder, and acting on what a scan of it finds."""

import hashlib
import os
from collections.abc import Set
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from filelock import FileLock

from upreel.errors import UpreelError
from upreel.jobs.intake.decide import Decision, record_jobs
from upreel.jobs.intake.request import Request
from upreel.jobs.intake.sources import FoundSource
from upreel.machine.locks import holding_if_free
from upreel.settings import home
from upreel.storage.files import paths
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job


@dataclass(frozen=True)
class DropFolder:
    path: str
    output: str
    request: Request
    """The request for sources that no `upreel.toml` applies to. Each such file overrides it."""
    locked: Set[str]
    """The options that no such file may change."""
    settle_seconds: float
    redo: bool

    @property
    def key(self) -> str:
        return hashlib.sha256(os.fsencode(f"{self.path}\0{self.output}")).hexdigest()[:16]

    def turn(self) -> AbstractContextManager[bool]:
        """Hold this machine's lock on the folder, or give False. Across machines, each output has one job."""
        return holding_if_free(FileLock(home() / "locks" / f"ingest-{self.key}.lock"))


@dataclass
class Findings:
    """What a scan found. Scanning changes nothing."""

    decisions: list[Decision] = field(default_factory=list)
    moved: list[tuple[Job, FoundSource]] = field(default_factory=list)
    """Jobs whose source has a new path or modification time, and the same content."""
    gone: list[Job] = field(default_factory=list)
    """Jobs whose source has disappeared since the last scan."""
    settling: int = 0
    """How many files changed too recently to be taken."""
    problems: dict[str, str] = field(default_factory=dict)
    """Messages, each under a key that stays the same for as long as the problem does."""

    def note(self, problem: object, occasion: object = "") -> None:
        message = paths.redact(str(problem))
        self.problems[hashlib.sha256(ascii((message, occasion)).encode()).hexdigest()] = message

    def note_failure(self, job: Job) -> None:
        self.note(f"{job.failure} (job {job.id})", job.finished_at)


def take(fleet: Fleet, findings: Findings) -> list[Job]:
    """Record what was found. Returns the jobs that now have to be sent or run."""
    decisions = list(findings.decisions)
    fleet.record.note_sources_gone([job.id for job in findings.gone])
    for job, source in findings.moved:
        job = fleet.record.relocate(job.id, source.path, source.stat)
        if job.state == "failed":  # most likely because its source went away
            decisions.append(Decision(source, job, same=job))
    jobs = []
    for outcome in record_jobs(fleet, decisions):
        if isinstance(outcome, UpreelError):
            findings.note(outcome)
        else:
            jobs.append(outcome)
    return jobs
