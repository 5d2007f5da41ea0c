"""Planning the next file in a thread, while this one is restored.

Nothing of it is recorded. The file's own plan step takes the result, or plans again if anything is amiss, so
every error is still met and blamed there.
"""

from contextlib import suppress
from pathlib import Path
from threading import Thread

from upreel.callbacks import OnFrames
from upreel.options import Options
from upreel.pipeline.planner import make_plan
from upreel.plan.job import Plan
from upreel.stages.upscale.chain import Chain
from upreel.video.sources.kinds import source_at

_REPORT_SECONDS = 0.25


class PlanAhead:
    def __init__(self, source: Path, options: Options, chain: Chain) -> None:
        self._source, self._options, self._chain = source, options, chain
        self._frames, self._is_wanted = 0, True
        self._made: tuple[object, Plan] | None = None
        self._thread = Thread(target=self._plan, name="plan-ahead", daemon=True)
        self._thread.start()

    def result(self, source: Path, options: Options, chain: Chain, on_frames: OnFrames) -> Plan | None:
        """Wait for the plan. None if it is of something else, if it failed, or if its files have changed."""
        if (source, options) != (self._source, self._options) or chain is not self._chain:
            return None
        while self._thread.is_alive():
            on_frames(self._frames)
            self._thread.join(_REPORT_SECONDS)
        return self._made[1] if self._made and self._made[0] == self._versions() else None

    def close(self) -> None:
        self._is_wanted = False
        self._thread.join()

    def _plan(self) -> None:
        with suppress(Exception, KeyboardInterrupt):
            versions, source = self._versions(), source_at(self._source, self._options)
            self._made = (
                versions,
                make_plan(source, self._options, self._chain, self._report, 1, listens=True),
            )

    def _report(self, frames: int) -> None:
        self._frames = frames
        if not self._is_wanted:
            raise KeyboardInterrupt

    def _versions(self) -> list[tuple[Path, int, int]]:
        files = *source_at(self._source, self._options).files(), *map(Path, self._options.side_files)
        return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
