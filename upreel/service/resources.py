"""What use cases work with: the fleet, a device, and the client's callbacks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from upreel.errors import UpreelError
from upreel.service.views import JobView
from upreel.storage.fleet import open_fleet as open_fleet
from upreel.storage.sql.values import Job, NewJob

if TYPE_CHECKING:
    from upreel.pipeline.pipeline import Pipeline


@dataclass(frozen=True)
class Device:
    """Where this process runs models. It keeps the last ones loaded, so each thread needs its own."""

    name: str = "auto"
    memory_gb: float | None = None

    @cached_property
    def pipeline(self) -> "Pipeline":
        from upreel.pipeline.pipeline import Pipeline

        return Pipeline(self.name, self.memory_gb)

    def check(self) -> None:
        """Refuse a device that was named and is absent, before any job is recorded for it."""
        if self.name not in ("auto", "cpu"):
            _ = self.pipeline.device

    def expecting(self, jobs: Sequence[NewJob | Job]) -> AbstractContextManager[None]:
        """Within the block these jobs will run here in turn. Those with settled options are planned ahead."""
        sources = [(Path(job.source), job.options) for job in jobs if not job.options.suggest]
        return self.pipeline.expecting(sources) if len(sources) > 1 else nullcontext()


OnProgress = Callable[[str, int, int | None], None]
"""Takes the activity (such as a step's kind), the frames done, and their total if it is known."""


def no_progress(activity: str, done: int, total: int | None) -> None:
    pass


def _raise(error: UpreelError) -> None:
    raise error


@dataclass(frozen=True, kw_only=True)
class Callbacks:
    """How work on several jobs reports. If `on_error` returns, the work goes on with the next job."""

    on_error: Callable[[UpreelError], None] = _raise
    on_job: Callable[[JobView], None] = lambda job: None
    """Called for each job that is done, and by a drop folder for each that it queues."""
    on_skip: Callable[[JobView], None] = lambda job: None
    """Called first, for a job that was done before."""
    track: Callable[[str], AbstractContextManager[OnProgress]] = lambda subject: nullcontext(no_progress)
    """Entered for the length of one piece of work, with its name."""
