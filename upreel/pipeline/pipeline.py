"""The work of the three kinds of step, on local files. It knows nothing of SQL, stores or queues.

torch and PyAV take seconds to import, so each method imports what it uses.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from upreel.callbacks import OnFrames, SegmentCallbacks
from upreel.errors import ModelError
from upreel.options import Options
from upreel.plan.job import Plan

if TYPE_CHECKING:
    from upreel.pipeline.model_cache import ModelCache


class Pipeline:
    """One process's device, with the current job's models kept loaded from step to step."""

    def __init__(self, device: str = "auto", gpu_memory_gb: float | None = None) -> None:
        self._device = device
        self._gpu_memory_gb = gpu_memory_gb

    @cached_property
    def model_cache(self) -> "ModelCache":
        from upreel.pipeline.model_cache import ModelCache

        return ModelCache(self._device, self._gpu_memory_gb)

    @property
    def device(self) -> str:
        return str(self.model_cache.device)

    def check_device(self) -> None:
        """Refuse a device that was named and is not here, before a job is recorded for it."""
        if self._device not in ("auto", "cpu"):
            _ = self.model_cache

    def share_cores(self, workers: int) -> None:
        """Use only this process's part of the cores, given how many are computing on them."""
        from upreel.imaging.cores import share_cores

        share_cores(workers)

    def self_test(self) -> None:
        """Raise if this process cannot restore a picture correctly."""
        from upreel.engines.self_test import check_device

        check_device(self.model_cache.device)

    def plan(self, source: Path, options: Options, on_frames: OnFrames) -> Plan:
        from upreel.pipeline.planner import make_plan

        return make_plan(source, options, self.model_cache.load(options), on_frames)

    def segment(
        self,
        source: Path,
        options: Options,
        plan: Plan,
        index: int,
        destination: Path,
        callbacks: SegmentCallbacks,
    ) -> None:
        from upreel.pipeline.planner import slow_cpu_warning
        from upreel.pipeline.segment import SegmentRun
        from upreel.pipeline.tile_size import run_with_fitting_tiles

        chain, frames = self.model_cache.load(options), plan.segments[index].frames
        if chain.sha256 != plan.weights_sha256:
            raise ModelError(
                f"{plan.model_name}: the weights here ({chain.sha256[:12]}) differ from the plan's "
                f"({plan.weights_sha256[:12]}); give every machine the same files, or submit the job again"
            )
        if self.device == "cpu" and frames.start == 0 and (warning := slow_cpu_warning(chain, plan.video)):
            callbacks.on_warning(warning)
        run_with_fitting_tiles(
            lambda models: SegmentRun(source, options, plan, frames, models, callbacks).write(destination),
            self.model_cache,
            options,
            plan.video,
            callbacks,
        )

    def assemble(
        self,
        source: Path,
        options: Options,
        plan: Plan,
        segments: Sequence[Path],
        destination: Path,
        on_frames: OnFrames,
    ) -> None:
        from upreel.pipeline.assembly import assemble_output

        assemble_output(source, options, plan, segments, destination, on_frames)
