"""What is in a source, and what a job would do to it."""

from pathlib import Path

from upreel.callbacks import OnFrames
from upreel.jobs.intake.naming import Destination
from upreel.jobs.intake.sources import local_source
from upreel.options import Options
from upreel.plan.video import VideoPlan
from upreel.service.resources import Device
from upreel.service.views import View
from upreel.video.decide.advice import suggest_preset
from upreel.video.decide.video_plan import plan_video


class SourceView(View):
    codec: str
    width: int
    height: int
    pixel_aspect: float
    bit_depth: int
    hdr: bool
    rate: float
    cadence: str


class OutputView(View):
    container: str
    codec: str
    width: int
    height: int
    bit_depth: int
    hdr: bool
    rate: float
    frames: int
    seconds: float
    estimated_bytes: int


class TrackView(View):
    stream: int
    kind: str
    codec: str
    language: str | None
    encoder: str | None


class Inspection(View):
    source: SourceView
    output: OutputView
    crop: dict[str, int]
    cuts: list[int]
    tracks: list[TrackView]
    description: list[tuple[str, str]]
    """A label and plain words for each finding."""
    warnings: list[str]
    suggested_preset: str | None
    suggestion_reason: str | None


def inspect(file: str, options: Options, on_frames: OnFrames, *, suggest: bool = True) -> Inspection:
    """Read all that a job would read. No model runs, and nothing is written."""
    plan = _plan(file, options, on_frames)
    pictures, geometry = plan.pictures, plan.pictures.geometry
    advice = suggest_preset(plan) if suggest else None
    return Inspection(
        source=SourceView(
            codec=plan.decode_plan.codec,
            width=geometry.stored.width,
            height=geometry.stored.height,
            pixel_aspect=float(geometry.pixel_aspect),
            bit_depth=pictures.stored_format.bit_depth,
            hdr=pictures.source_colorimetry.hdr,
            rate=float(plan.timing.source_rate),
            cadence=plan.timing.cadence,
        ),
        output=OutputView(
            container=plan.container,
            codec=pictures.encoding.codec,
            width=plan.output_size.width,
            height=plan.output_size.height,
            bit_depth=plan.picture_format.bit_depth,
            hdr=plan.hdr,
            rate=float(plan.timing.rate),
            frames=plan.frame_count,
            seconds=plan.time_seconds(plan.frame_count),
            estimated_bytes=plan.estimated_bytes,
        ),
        crop=geometry.crop._asdict(),
        cuts=list(plan.cuts),
        tracks=[TrackView.model_validate(track) for track in plan.tracks],
        description=plan.describe(),
        warnings=list(plan.warnings),
        suggested_preset=advice.preset if advice else None,
        suggestion_reason=advice.reason if advice else None,
    )


def _plan(file: str, options: Options, on_frames: OnFrames) -> VideoPlan:
    source = local_source(file)
    options = options.model_copy(update={"container": Destination().container(source, options)})
    if not options.model_fields_set & {"model", "pre_model"}:
        return plan_video(Path(source.path), options, on_frames=on_frames)
    # Only a model that was asked for is worth loading, to learn its scale and what it cannot carry.
    plan = Device("cpu").pipeline.plan(Path(source.path), options, on_frames)
    return plan.video.model_copy(update={"warnings": plan.warnings})
