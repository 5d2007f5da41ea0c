"""What a GPU would be asked to do for each frame, counted on torch's `meta` device, which computes nothing.

The counts need no GPU, but they are not times. A *wait* stops the host until the device has done all that
is queued: reading a value, or any copy but those of `imaging/devices.py`, which on CUDA overlap the work.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import upreel
from benchmarks.bench import Bench, report
from benchmarks.models import ANIME
from benchmarks.repairs import DAMAGE
from upreel.imaging.transfer import upload_clips
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.plan.job import Plan
from upreel.presets import resolve_options
from upreel.repairs.registry import PICTURE_REPAIRS
from upreel.stages.build import build_stages
from upreel.stages.deinterlace.sequence import reading_plan
from upreel.stages.distinct import DistinctPictures
from upreel.stages.render import Renderer, Rendition
from upreel.stages.stage import Cascade, Stage
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.video.reader import read_frames
from upreel.video.sources.kinds import source_at

Item = TypeVar("Item")

_META = torch.device("meta")
_PACKAGE = Path(upreel.__file__).parent
_FRAMES = 128
FILM_REPAIRS = "dust,flicker,shake,fade"
aten = torch.ops.aten
_results: dict[object, Any] = {}


def traffic(bench: Bench) -> None:
    """Each stage's operator calls, bytes and waits, in a shot of 128 frames of 720x480, with no GPU."""
    clean, plain = bench.footage(_FRAMES), {"model": "lanczos", "scale": 1, "repair": "off"}
    jobs = {
        "lite x2 with every repair": (bench.filtered(DAMAGE, _FRAMES), {"repair": ",".join(PICTURE_REPAIRS)}),
        "lite x2": (clean, {"repair": "off"}),
        "lite x2 on fields": (
            bench.filtered("interlace", _FRAMES),
            {"repair": "off", "deinterlace": "field"},
        ),
        "anime x4": (bench.footage(16), {"model": str(bench.data / ANIME), "scale": 4, "repair": "off"}),
        "finishers": (clean, plain | {"fps": "2x", "grain": 1}),
    }
    for job, (source, flags) in jobs.items():
        stages = count_job(source, resolve_options(flags | {"container": "mkv"}))
        calls = sum(each.calls / each.frames for each in stages.values())
        waits = sum((each.waits for each in stages.values()), Counter[str]())
        report(f"{job}: operator calls", [calls], "a frame", most=150)
        report(f"{job}: host waits", [waits.total()], "a shot", most=1)
        for stage, each in stages.items():
            megabytes = each.bytes / each.frames / 1e6
            print(f"      {stage}: {each.calls / each.frames:.1f} calls and {megabytes:.0f} MB a frame")
        for place, times in waits.items():
            print(f"      waits: {times} at {place}")


@dataclass
class Counts:
    frames: int
    """Of the job's output."""
    calls: int = 0
    bytes: int = 0
    waits: Counter[str] = field(default_factory=Counter)
    """By the line of upreel that causes them."""


def count_job(source: Path, options: Options) -> dict[str, Counts]:
    """The counts of each stage over a source's first shot, once caches are warm.

    Estimating motion is charged to the first stage that asks for it.
    """
    pipeline = Pipeline("cpu")
    plan = _as_worst_tape(pipeline.plan(source, options, lambda frames: None))
    chain = pipeline.model_cache.load(options)
    for engine in chain.engines:
        engine.place(_META)
    sizes = plan.video.input_format.size, plan.video.restored_size
    models = TiledChain(chain, *sizes, tile_side=2**16, spare_bytes=sys.maxsize)
    _run(source, options, plan, models)
    return _run(source, options, plan, models)


def _as_worst_tape(plan: Plan) -> Plan:
    """Some stages of the tape repair run only for faults that no FFmpeg filter imitates."""
    worst = {"analog": True, "weak_sync": True, "lag": (1.5, 0.5)}
    damage = (
        shot | {"tape": shot["tape"].model_copy(update=worst)} if "tape" in shot else shot
        for shot in plan.damage
    )
    return plan.model_copy(update={"damage": tuple(damage)})


@torch.no_grad()  # In inference mode, the counter would see composite operators whole.
def _run(source: Path, options: Options, plan: Plan, models: TiledChain) -> dict[str, Counts]:
    video = plan.video
    shot, wanted = plan.shares_of(range(video.as_written.frame_count))[0]
    with _Counter(len(wanted)) as counter:
        stages = _watched(Cascade(build_stages(plan, options, models, shot, lambda share: None)), counter)
        needed = stages.needs(wanted)
        decoded = read_frames(source_at(source), reading_plan(video, options), needed.start, needed.stop)
        clips = counter.watch(
            "upload", upload_clips(decoded, needed, video.input_format, _META, models.batch_frames)
        )
        renderer = Renderer([Rendition(video.picture_format)], _META)
        for _ in counter.watch("render", renderer.frames(stages.run(clips, wanted), models.batch_frames)):
            pass
    return dict(counter.counts)


class _Counter(TorchDispatchMode):
    def __init__(self, frames: int) -> None:
        super().__init__()
        self.counts: dict[str, Counts] = defaultdict(lambda: Counts(frames))
        self._stages = ["setting up"]

    def watch(self, stage: str, items: Iterator[Item]) -> Iterator[Item]:
        """Charge to `stage` what is done to make these items, but for what it draws from another."""
        while True:
            self._stages.append(stage)
            item = next(items, None)
            self._stages.pop()
            if item is None:
                return
            yield item

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        inputs = _tensors([args, kwargs])
        is_read = operator is aten._local_scalar_dense.default
        is_download = operator is aten._to_copy.default and kwargs.get("device") == torch.device("cpu")
        # Meta tensors hold no values. These stand-ins make a stage do its work, and pass its checks.
        if is_read and inputs[0].is_meta:
            result = torch.ones((), dtype=inputs[0].dtype).item()
        elif is_download and inputs[0].is_meta:
            dtype = kwargs.get("dtype") or inputs[0].dtype
            result = torch.full(inputs[0].shape, dtype != torch.bool, dtype=dtype)
        elif inputs and all(each.is_meta for each in inputs) and not _is_free(operator):
            result = _shaped_result(operator, args, kwargs)
        else:
            result = operator(*args, **kwargs)
        touched = [*inputs, *_tensors(result)]
        if any(each.is_meta for each in touched) and not _is_free(operator):
            counts = self.counts[self._stages[-1]]
            counts.calls += 1
            counts.bytes += sum(each.nbytes for each in touched)
            # A number on the host travels with its kernel. Anything else has to be copied.
            is_copy = (is_download and inputs[0].is_meta) or any(
                each.is_cpu and each.dim() for each in touched
            )
            if (is_read or is_copy) and not (place := _caller()).startswith("imaging/devices.py"):
                counts.waits[place] += 1
        return result


def _shaped_result(operator: Any, args: Any, kwargs: Any) -> Any:
    """Most meta kernels are slow Python, so each is run once for arguments of one shape."""
    if operator._schema.is_mutable:
        return (
            operator(*args, **kwargs)
            if torch.Tag.inplace_view in operator.tags
            else kwargs.get("out", args[0])
        )
    key = (
        operator,
        str(tree_map_only(Tensor, lambda each: (each.shape, each.stride(), each.dtype), (args, kwargs))),
    )
    if key not in _results:
        _results[key] = operator(*args, **kwargs)
    return tree_map_only(
        Tensor, lambda each: each.new_empty_strided(each.shape, each.stride()), _results[key]
    )


def _tensors(tree: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _is_free(operator: Any) -> bool:
    """Views and allocations launch nothing."""
    return bool(operator.is_view) or "empty" in operator.__name__ or operator is aten._unsafe_view.default


def _caller() -> str:
    frame: Any = sys._getframe()
    while frame and not Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).relative_to(_PACKAGE).as_posix()}:{frame.f_lineno}"


@dataclass(frozen=True)
class _Watched:
    stage: Stage
    counter: _Counter

    def needs(self, wanted: range) -> range:
        return self.stage.needs(wanted)

    def run(self, clips: Iterator[Any], wanted: range) -> Iterator[Any]:
        return self.counter.watch(type(self.stage).__name__, self.stage.run(clips, wanted))


def _watched(stage: Stage, counter: _Counter) -> Stage:
    if isinstance(stage, Cascade):
        return Cascade([_watched(each, counter) for each in stage.stages])
    if isinstance(stage, DistinctPictures):
        stage = replace(stage, repairs=_watched(stage.repairs, counter))
    return _Watched(stage, counter)
