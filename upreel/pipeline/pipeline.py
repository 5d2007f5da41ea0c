"""The work of the three kinds of step, on local files. It knows nothing of SQL, stores or queues."""

from collections.abc import Sequence
from pathlib import Path

from upreel.callbacks import OnFrames, SegmentCallbacks
from upreel.engines.self_test import check_device
from upreel.errors import ModelError
from upreel.imaging.cores import share_cores
from upreel.options import Options
from upreel.pipeline.assembly import assemble_outputs
from upreel.pipeline.model_cache import ModelCache
from upreel.pipeline.planner import make_plan, slow_cpu_warning
from upreel.pipeline.segment import SegmentRun
from upreel.pipeline.tile_size import run_with_fitting_tiles
from upreel.plan.job import Plan
from upreel.video.decide.encoder_check import check_muxer


class Pipeline:
    """One process's device, with the current job's models kept loaded from step to step."""

    def __init__(self, device: str = "auto", gpu_memory_gb: float | None = None) -> None:
        self.model_cache = ModelCache(device, gpu_memory_gb)

    @property
    def device(self) -> str:
        return str(self.model_cache.device)

    def share_cores(self, workers: int) -> None:
        """Use only this process's part of the cores, given how many are computing on them."""
        share_cores(workers)

    def self_test(self) -> None:
        """Raise if this process cannot run FFmpeg, or cannot restore a picture correctly."""
        check_muxer()
        check_device(self.model_cache.device)

    def describe_mode(self, model: str) -> str:
        """The precision and kernels in which the model gives the CPU's result on this device."""
        from upreel.engines.self_test import describe_mode

        return describe_mode(model, self.model_cache.device)

    def plan(self, source: Path, options: Options, on_frames: OnFrames) -> Plan:
        check_muxer()  # Otherwise a broken FFmpeg would show only after every frame had been restored.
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
        assemble_outputs(source, options, plan, segments, destination, on_frames)
