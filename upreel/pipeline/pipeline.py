"""The work of the three kinds of step, on local files. It knows nothing of SQL, stores or queues."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from upreel.callbacks import OnFrames, SegmentCallbacks
from upreel.engines.self_test import check_device, describe_mode
from upreel.errors import StalePlanError
from upreel.imaging.cores import share_cores
from upreel.machine.admission import Admission
from upreel.machine.capacity import usable_cores
from upreel.machine.helper import Helper
from upreel.options import Options
from upreel.pipeline.ahead import PlanAhead
from upreel.pipeline.memory import room_for_segments, run_with_fitting_tiles
from upreel.pipeline.model_cache import ModelCache
from upreel.pipeline.outputs import Assembly
from upreel.pipeline.planner import make_plan, slow_cpu_warning
from upreel.pipeline.report.write import write_report
from upreel.pipeline.segment import SegmentRun
from upreel.pipeline.suggestion import suggested_values
from upreel.plan.job import Plan
from upreel.review import Note
from upreel.stages.networks import network_hashes, shipped_networks
from upreel.video.decide.encoder_check import check_muxer
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import TrackFiles


class Pipeline:
    """One process's device, with the current job's models kept loaded from step to step."""

    def __init__(
        self, device: str = "auto", gpu_memory_gb: float | None = None, admission: Admission | None = None
    ) -> None:
        """With `admission`, each segment waits until the others on this device leave it room."""
        self.model_cache = ModelCache(device, gpu_memory_gb)
        self._gpu_memory_gb, self._admission, self._sharers = gpu_memory_gb, admission, 1
        self._next_after: dict[Path, tuple[Path, Options]] = {}
        self._ahead: PlanAhead | None = None

    @property
    def device(self) -> str:
        return str(self.model_cache.device)

    def share_cores(self, workers: int) -> None:
        """Use only this process's part of the cores, given how many are computing on them."""
        self._sharers = workers
        share_cores(workers)

    def room_for(self, options: Options, plan: Plan) -> int:
        return room_for_segments(self.model_cache, options, plan.video)

    def in_helper(self, helper: Helper, sharers: int) -> "Pipeline":
        self.model_cache.release()
        return _InHelper(helper, self.device, self._gpu_memory_gb, sharers)

    def self_test(self) -> None:
        """Raise if this process cannot run FFmpeg, or cannot restore a picture correctly."""
        check_muxer()
        check_device(self.model_cache.device)
        for network in shipped_networks():
            network.on(self.model_cache.device)

    def describe_mode(self, model: str) -> str:
        """The precision and kernels in which the model gives the CPU's result on this device."""
        return describe_mode(model, self.model_cache.device)

    suggested_values = staticmethod(suggested_values)

    def plan(self, source: Path, options: Options, on_frames: OnFrames, *, listens: bool = True) -> Plan:
        """A plan that is only for showing pictures need not listen to the sound."""
        check_muxer()  # Otherwise a broken FFmpeg would show only after every frame had been restored.
        chain, cores = self.model_cache.load(options), max(1, usable_cores() // self._sharers)
        plan = self._ahead and self._ahead.result(source, options, chain, on_frames)
        self._stop_planning_ahead()
        plan = plan or make_plan(source_at(source, options), options, chain, on_frames, cores, listens)
        if source in self._next_after and self.room_for(options, plan):
            self._ahead = PlanAhead(*self._next_after.pop(source), chain)
        return plan

    @contextmanager
    def expecting(self, sources: Sequence[tuple[Path, Options]]) -> Iterator[None]:
        """Within the block, each of these is planned while the one before it is restored."""
        self._next_after = {now[0]: then for now, then in pairwise(sources) if now[1].model == then[1].model}
        try:
            yield
        finally:
            self._next_after = {}
            self._stop_planning_ahead()

    def _stop_planning_ahead(self) -> None:
        ahead, self._ahead = self._ahead, None
        if ahead:
            ahead.close()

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
        here = network_hashes(plan, options)
        changed = [name for name, sha256 in here.items() if plan.networks.get(name, sha256) != sha256]
        if chain.sha256 != plan.weights_sha256:
            changed.append(plan.model_name)
        if changed:
            raise StalePlanError(
                f"the weights of {changed[0]} here differ from those that it was planned with"
            )
        if self.device == "cpu" and frames.start == 0 and (warning := slow_cpu_warning(chain, plan.video)):
            callbacks.on_warning(warning)
        run = partial(SegmentRun, source_at(source, options), options, plan, frames)
        with self._admitted(options, plan, callbacks) as admitted:
            run_with_fitting_tiles(
                lambda models: run(models, admitted).write(destination),
                self.model_cache,
                options,
                plan.video,
                admitted,
            )

    @contextmanager
    def _admitted(
        self, options: Options, plan: Plan, callbacks: SegmentCallbacks
    ) -> Iterator[SegmentCallbacks]:
        if self._admission is None:
            yield callbacks
            return
        with self._admission.admitted(
            lambda: self.room_for(options, plan) > 0, callbacks.on_frames
        ) as on_frames:
            try:
                yield replace(callbacks, on_frames=on_frames)
            finally:
                self.model_cache.release()  # Memory kept for the next segment would look taken to the others.

    def assemble(
        self,
        source: Path,
        options: Options,
        plan: Plan,
        segments: Sequence[Path],
        destination: Path,
        on_frames: OnFrames,
    ) -> Sequence[Note]:
        """Write and verify the main output at `destination`, and any others and the report beside it."""
        files = TrackFiles(source_at(source, options), tuple(map(Path, options.sidecars)))
        assembly = Assembly(files, options, plan, segments, on_frames)
        checks = assembly.write(destination)
        if options.report:
            write_report(assembly, destination, checks)
        return assembly.review


class _InHelper(Pipeline):
    """Restores its segments in a helper process, with a share of the cores and of any limit on memory."""

    def __init__(self, helper: Helper, device: str, gpu_memory_gb: float | None, sharers: int) -> None:
        super().__init__(device, gpu_memory_gb and gpu_memory_gb / sharers)
        self._helper, self._sharers = helper, sharers

    def segment(
        self,
        source: Path,
        options: Options,
        plan: Plan,
        index: int,
        destination: Path,
        callbacks: SegmentCallbacks,
    ) -> None:
        share = self.device, self._gpu_memory_gb, self._sharers
        segment = source, options, plan, index, destination
        self._helper.call(partial(_segment_in_helper, share, segment), list(vars(callbacks).values()))


def _segment_in_helper(
    share: tuple[str, float | None, int], segment: tuple[Path, Options, Plan, int, Path], *callbacks: Any
) -> None:
    _pipeline_of_helper(*share).segment(*segment, SegmentCallbacks(*callbacks))


@cache
def _pipeline_of_helper(device: str, gpu_memory_gb: float | None, sharers: int) -> Pipeline:
    pipeline = Pipeline(device, gpu_memory_gb)
    pipeline.share_cores(sharers)
    return pipeline
