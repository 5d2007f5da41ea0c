"""What the service tells its clients. A field's name is its JSON key, which later releases must keep."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from upreel.review import Note
from upreel.states import JobState, Priority
from upreel.storage.queues import StepKind
from upreel.storage.sql.values import StepState


class View(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)


class JobView(View):
    """Passwords in its URLs are hidden. Times are seconds since 1970."""

    id: str
    state: JobState
    source: str
    output: str
    outputs: list[str]
    """`output` alone, until a split job has made its parts. Then `output` is the first of them."""
    frames_done: int
    frames_total: int | None
    error: str | None
    cause: str | None
    remedy: str | None
    """The two halves of `error`."""
    warnings: list[str]
    review: list[Note]
    replaced_by: str | None
    step: StepKind | None
    waiting_for: str | None
    frames_per_second: float | None
    seconds_left: float | None
    priority: Priority
    local: bool
    created_at: float
    started_at: float | None
    finished_at: float | None
    work_seconds: float
    unredacted_outputs: list[str] = Field(exclude=True, repr=False)


class StepView(View):
    kind: StepKind
    index: int
    state: StepState
    queue: str
    failures: int
    error: str | None
    worker: str | None
    device: str | None
    start_frame: int | None
    end_frame: int | None
    frames_done: int
    frames_per_second: float | None
    started_at: float | None
    finished_at: float | None
    attempts: int = Field(validation_alias="attempt")


class JobDetails(JobView):
    options: dict[str, Any]
    """Those that differ from their defaults, and always `repair` and `deinterlacer`."""
    weights_sha256: str | None
    tile: int | None
    thumbnail: str | None
    steps: list[StepView]


class WorkerView(View):
    name: str
    host: str
    pid: int
    device: str
    version: str | None
    alive: bool
    error: str | None
    state: str
    job: str | None
    step: str | None
    frames_per_second: float | None
    seen_seconds_ago: float


class FleetView(View):
    jobs: dict[JobState, int]
    live_workers: int
    frames_per_second: float
    seconds_left: float | None
    paused: bool
    out_of_reach: list[str]
    """The shares and stores that jobs are waiting for, in words."""
    redis_error: str | None
    drop_folder_problems: list[str]


class EstimateView(View):
    """What would be done to one source. A skipped or remote one has no figures."""

    source: str
    output: str
    action: Literal["start", "resume", "skip"]
    width: int | None = None
    height: int | None = None
    frames: int | None = None
    output_bytes: int | None = None
    seconds: float | None = None
    basis: str | None = None
    warnings: list[str] = []
