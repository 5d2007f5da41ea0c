"""What the record takes and gives: frozen values that know nothing of SQL.

Times are seconds since 1970 on the database's clock.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from upreel.options import Options
from upreel.storage.files.mounts import Mount
from upreel.storage.files.paths import FileStat, redact

Priority = Literal["urgent", "normal", "background"]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]
StepKind = Literal["plan", "segment", "assemble"]
StepState = Literal["held", "queued", "running", "done"]
"""A held step has no message: its turn has not come, its job has stopped, or a share is away."""
WorkerState = Literal["starting", "ready", "draining", "stopped"]
Queue = Literal["any", "gpu"]

LIVE: tuple[JobState, ...] = ("queued", "running")


@dataclass(frozen=True, kw_only=True)
class NewJob:
    source: str
    """An absolute path or a URL, as is the output."""
    output: str
    options: Options
    source_stat: FileStat
    """The job fails if its source stops matching these."""
    fingerprint: str | None = None
    weights_identity: str | None = None
    """Known before anything is downloaded or loaded, it tells whether a finished job is still up to date."""
    priority: Priority = "normal"
    local: bool = False
    """Run by the command that made it, and never by a worker."""
    overwrite: bool = False
    replaces: FileStat | None = None
    """An output of upreel's own that the job may replace, for as long as it stays like this."""
    weights: Mapping[str, str] = field(default_factory=dict)
    """The hash under which the store has each of the user's own files that the options name."""


@dataclass(frozen=True, kw_only=True)
class Job(NewJob):
    id: str
    state: JobState
    error: str | None
    waiting_for: str | None
    """The share or store that is out of reach, in words."""
    warnings: tuple[str, ...]
    frames_done: int
    frames_total: int | None
    weights_sha256: str | None
    tile: int | None
    source_gone: bool
    """A scan of its drop folder has missed the source."""
    source_mount: Mount | None
    output_mount: Mount | None
    staged: str | None
    """The verified result while it is being published. The job can no longer be cancelled."""
    output_sha256: str | None
    output_stat: FileStat | None
    created_at: float
    started_at: float | None
    finished_at: float | None

    @property
    def live(self) -> bool:
        return self.state in LIVE

    @property
    def failure(self) -> str:
        """Why a job that has ended is not done, in a line that names its file."""
        source, cause = redact(self.source), self.error or f"job {self.id} was {self.state}"
        return cause if source in cause or redact(self.output) in cause else f"{source}: {cause}"


@dataclass(frozen=True)
class Artifact:
    """A finished segment in the store."""

    key: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Step:
    id: int
    job_id: str
    kind: StepKind
    index: int
    state: StepState
    queue: Queue
    attempt: int
    """Rises with every claim and is never reset: the fence against a worker that wakes late."""
    failures: int
    error: str | None
    worker: str | None
    device: str | None
    start_frame: int | None
    end_frame: int | None
    frames_done: int
    frames_per_second: float | None
    artifact: Artifact | None
    started_at: float | None
    finished_at: float | None

    @property
    def name(self) -> str:
        return f"segment {self.index}" if self.kind == "segment" else self.kind


@dataclass(frozen=True)
class Lane:
    """One first-in, first-out list of messages. A worker empties lower ranks first."""

    queue: Queue
    rank: int


@dataclass(frozen=True)
class Ticket:
    """The right to claim a queued step, until the step is stamped again."""

    step_id: int
    sent_at: float
    lane: Lane


@dataclass(frozen=True, kw_only=True)
class Worker:
    name: str
    host: str
    pid: int
    device: str
    state: WorkerState
    error: str | None
    started_at: float
    seen_at: float
    alive: bool
    """Not stopped, and heard from within its lease."""
    step: Step | None
