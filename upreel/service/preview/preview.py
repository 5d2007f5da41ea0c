"""A few moments of a video, restored by each model through the real pipeline, encoder included."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PIL import Image, ImageOps

from upreel.callbacks import SegmentCallbacks
from upreel.imaging.images import to_image
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.plan.job import Plan, Segment
from upreel.service.estimate import Estimate, Estimator
from upreel.service.preview.moments import Moment, choose_moments
from upreel.video.read.peek import read_segment
from upreel.video.read.reader import read_frames

Loop = list[Image.Image]
OnProgress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class Contender:
    name: str
    options: Options
    command: str
    """What restores the whole file so."""


@dataclass(frozen=True)
class Result:
    contender: Contender
    estimate: Estimate
    loops: list[Loop]
    """One for each moment."""


@dataclass(frozen=True)
class Preview:
    source: Path
    moments: list[Moment]
    times_seconds: list[float]
    before: list[Loop]
    results: list[Result]
    warnings: list[str]


def make_preview(
    source: Path, contenders: Sequence[Contender], pipeline: Pipeline, show: OnProgress
) -> Preview:
    plans = [pipeline.plan(source, _as_shown(each.options), partial(_reading, show)) for each in contenders]
    moments = choose_moments(source, plans[0])
    results = []
    for contender, plan in zip(contenders, plans, strict=True):
        loops: list[Loop] = []
        for moment in moments:
            show(f"{contender.name}:", sum(map(len, loops)), sum(len(each.frames) for each in moments))
            loops.append(_restored(source, _as_shown(contender.options), plan, moment, pipeline))
        show(f"timing {contender.name} after", sum(map(len, loops)), None)
        estimate = Estimator(pipeline).of_length(
            source, contender.options, plan.video.time_seconds(plan.video.frame_count)
        )
        results.append(Result(contender, replace(estimate, frames=plan.video.frame_count), loops))
    largest = max(plans, key=lambda plan: plan.video.output_size.pixels)
    warnings = [warning for result in results for warning in result.estimate.sample.warnings]
    if plans[0].video.pictures.source_colorimetry.hdr:
        warnings.append("the source is HDR; these pictures are tone-mapped to be shown")
    return Preview(
        source,
        moments,
        [
            plans[0].video.timing.skipped_seconds + plans[0].video.time_seconds(each.frames.start)
            for each in moments
        ],
        [_enlarged(source, largest, moment) for moment in moments],
        results,
        list(dict.fromkeys([*plans[0].warnings, *warnings])),
    )


def _reading(show: OnProgress, frames: int) -> None:
    show("plan", frames, None)


def _as_shown(options: Options) -> Options:
    """A page shows SDR, and stills come to the same as any lossless video."""
    lossless = {"container": "mkv", "codec": "ffv1"} if options.container == "png" else {}
    return options.model_copy(update={"sdr": True, **lossless})


def _restored(source: Path, options: Options, plan: Plan, moment: Moment, pipeline: Pipeline) -> Loop:
    just_this = plan.model_copy(update={"segments": (Segment(moment.frames.start, moment.frames.stop),)})
    with tempfile.TemporaryDirectory() as folder:
        segment = Path(folder, "segment")
        pipeline.segment(source, options, just_this, 0, segment, SegmentCallbacks())
        format = replace(plan.video.picture_format, size=plan.video.output_size)
        return [to_image(frame, format) for frame in read_segment(segment)]


def _enlarged(source: Path, plan: Plan, moment: Moment) -> Loop:
    video = plan.video
    frames = read_frames(source, video, moment.frames.start, moment.frames.stop)
    images = (to_image(frame, video.input_format) for frame in frames)
    resized = (image.resize(video.picture_format.size, Image.Resampling.LANCZOS) for image in images)
    return [ImageOps.pad(image, video.output_size) for image in resized]
