"""A few moments of a video, restored by each model through the real pipeline, encoder included."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PIL import Image, ImageOps

from upreel.callbacks import SegmentCallbacks
from upreel.imaging.images import to_image
from upreel.jobs.intake.request import with_new_defaults
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.plan.job import Plan, Segment
from upreel.service.estimate import Estimate, Estimator
from upreel.service.preview.moments import Moment, choose_moments
from upreel.service.resources import OnProgress
from upreel.video.read.peek import read_segment
from upreel.video.read.reader import read_frames

Loop = list[Image.Image]


@dataclass(frozen=True)
class Contender:
    name: str
    options: Options
    """Their `start` and `duration` limit the search for moments."""
    whole: Options
    command: str
    """The command that restores the whole file, with the options `whole`."""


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
        results.append(Result(contender, _estimate(source, contender, plan, pipeline), loops))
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


def _estimate(source: Path, contender: Contender, plan: Plan, pipeline: Pipeline) -> Estimate:
    whole = with_new_defaults(contender.whole)
    if contender.options != contender.whole:
        return Estimator(pipeline).estimate(source, whole)
    frames = plan.video.frame_count
    estimate = Estimator(pipeline).of_length(source, whole, plan.video.time_seconds(frames))
    return replace(estimate, frames=frames)


def _reading(show: OnProgress, frames: int) -> None:
    show("plan", frames, None)


def _as_shown(options: Options) -> Options:
    """A page can show only SDR. PNG output is previewed as FFV1, which gives the same pixels."""
    lossless = {"container": "mkv", "codec": "ffv1"} if options.container == "png" else {}
    return with_new_defaults(options).model_copy(update={"sdr": True, **lossless})


def _restored(source: Path, options: Options, plan: Plan, moment: Moment, pipeline: Pipeline) -> Loop:
    just_this = plan.model_copy(update={"segments": (Segment(moment.frames.start, moment.frames.stop),)})
    with tempfile.TemporaryDirectory() as folder:
        segment = Path(folder, "segment")
        pipeline.segment(source, options, just_this, 0, segment, SegmentCallbacks())
        format = replace(plan.video.picture_format, size=plan.video.output_size)
        return [to_image(frame, format) for frame in read_segment(segment, format)]


def _enlarged(source: Path, plan: Plan, moment: Moment) -> Loop:
    video = plan.video
    frames = read_frames(source, video, moment.frames.start, moment.frames.stop)
    images = (to_image(frame, video.input_format) for frame in frames)
    resized = (image.resize(video.picture_format.size, Image.Resampling.LANCZOS) for image in images)
    return [ImageOps.pad(image, video.output_size) for image in resized]
