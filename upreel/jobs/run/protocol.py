"""What the runner needs of the code that does the work, so that `jobs` imports neither torch nor FFmpeg."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Protocol

from upreel.callbacks import OnFrames, SegmentCallbacks
from upreel.machine.helper import Helper
from upreel.options import Options
from upreel.plan.job import Plan
from upreel.review import Note


class Pipeline(Protocol):
    """The work of the three kinds of step, on local files."""

    @property
    def device(self) -> str: ...

    def room_for(self, options: Options, plan: Plan) -> int:
        """How many of this job's segments fit in the memory that is free."""

    def in_helper(self, helper: Helper, sharers: int) -> "Pipeline":
        """One that restores its segments in `helper`, as one of `sharers` on this device."""

    def suggested_values(
        self, path: Path, options: Options, named: Collection[str], on_frames: OnFrames
    ) -> dict[str, Any]:
        """What `--suggest` fills in among the options that were not `named`."""

    def plan(self, source: Path, options: Options, on_frames: OnFrames) -> Plan: ...

    def segment(
        self,
        source: Path,
        options: Options,
        plan: Plan,
        index: int,
        destination: Path,
        callbacks: SegmentCallbacks,
    ) -> None: ...

    def assemble(
        self,
        source: Path,
        options: Options,
        plan: Plan,
        segments: Sequence[Path],
        destination: Path,
        on_frames: OnFrames,
    ) -> Sequence[Note]: ...
