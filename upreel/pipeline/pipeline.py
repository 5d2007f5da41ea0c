"""The work of the three kinds of step, on local files. It knows nothing of SQL, stores or queues.

torch and PyAV take seconds to import, so each method imports what it uses.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from upreel import __version__
from upreel.callbacks import OnFrames, SegmentCallbacks
from upreel.errors import ModelError
from upreel.options import Options
from upreel.plan.job import Plan

if TYPE_CHECKING:
    from upreel.pipeline.model_cache import ModelCache

OPTIONS_TAG = "UPREEL_OPTIONS"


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
        from upreel.pipeline.segment import SegmentRun

        found = self.model_cache.load(options).sha256
        if found != plan.weights_sha256:
            raise ModelError(
                f"{plan.model_name}: the weights here ({found[:12]}) differ from the plan's "
                f"({plan.weights_sha256[:12]}); give every machine the same files, or submit the job again"
            )
        SegmentRun(self.model_cache, source, options, plan, plan.segments[index], callbacks).write(
            destination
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
        from upreel.video.write.assemble import assemble
        from upreel.video.write.verify import verify

        tags = {
            "UPREEL_VERSION": __version__,
            "UPREEL_MODEL_SHA256": plan.weights_sha256,
            OPTIONS_TAG: _without_folders(options).model_dump_json(exclude_defaults=True),
        }
        assemble(source, plan.video, segments, destination, tags, on_frames)
        verify(destination, plan.video, on_frames)


def _without_folders(options: Options) -> Options:
    """Outputs get shared, and the paths of weights would give away a user's name."""
    names = {
        "model": Path(options.model).name,
        "pre_model": tuple(Path(model).name for model in options.pre_model),
        "lora": tuple(lora.model_copy(update={"file": Path(lora.file).name}) for lora in options.lora),
    }
    return options.model_copy(update=names)
