"""What is in a source, and what a job would do to it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from upreel.callbacks import OnFrames
from upreel.jobs.intake.carriers import for_one
from upreel.jobs.intake.naming import Destination
from upreel.jobs.intake.sources import local_source
from upreel.options import Options
from upreel.pipeline.advice import Fault, gather_faults, suggest_preset, suggest_repairs
from upreel.pipeline.examination import Examination, examine
from upreel.pipeline.sound.player import Player
from upreel.pipeline.sound.samples import sound_samples
from upreel.pipeline.suggestion import with_suggestion
from upreel.pipeline.synopsis import summary, treatment
from upreel.plan.condition import Condition
from upreel.plan.report import SpectrumRecord
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import Origin
from upreel.service.resources import Device
from upreel.service.views import View
from upreel.storage.files import paths
from upreel.video.decide.summary import clock, counted
from upreel.video.sources.disc import DiscTitle
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import Source

Content = Literal["live", "drawn"]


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


class FaultView(View):
    repair: str
    shots: list[int]
    """The shots in which it was found, counted from 0."""
    names: list[str]
    """A plain word or two for each part of it."""
    description: str
    mended: bool
    doubtful: bool
    """Whether it may be part of the scene. Its repair is then suggested, but only the user can tell."""
    track: int | None
    """For a fault of the sound, which lists no shots: its track among the sound tracks, from 1."""


class ShotView(View):
    number: int
    """From 1, as the lines of a prompt file count."""
    start: str
    """H:MM:SS.ss, as `--start` reads it."""
    end: str
    origin: Origin | None
    content: Content | None
    """A blank has neither."""
    noise: float | None
    """The standard deviation of luma's noise, in 8-bit levels. A tiny picture has neither measure."""
    blur: tuple[float, float] | None
    """Across and down, as the sigma of a Gaussian in pixels."""


class BlankView(View):
    kind: str
    start_seconds: float
    end_seconds: float


class PartView(View):
    start_seconds: float
    """In the source, as `--split` reads it."""
    date: str | None
    title: str | None


class TitleView(View):
    number: int
    seconds: float
    chapters: int


class Inspection(View):
    summary: str
    """What it is and what is wrong with it, in one plain sentence."""
    treatment: str
    """What will be done, as plainly."""
    origin: Origin
    content: Content
    source: SourceView
    output: OutputView
    crop: dict[str, int]
    cuts: list[int]
    shots: list[ShotView]
    blanks: list[BlankView]
    parts: list[PartView]
    titles: list[TitleView]
    """Those of a disc that `restore` takes. All else is about one of them."""
    tracks: list[TrackView]
    faults: list[FaultView]
    spectra: list[SpectrumRecord]
    description: list[tuple[str, str]]
    """A label and plain words for each finding."""
    warnings: list[str]
    suggested_preset: str | None
    suggestion_reason: str | None
    suggested_options: dict[str, str]


def inspect(file: str, options: Options, on_frames: OnFrames, *, suggest: bool = True) -> Inspection:
    """Read all that a job would read. No model runs, and nothing is written."""
    found = local_source(file)
    options = for_one(options.with_side_files(paths.absolute), found)
    options = options.replace(container=Destination().container(found, options))
    options = with_suggestion(Path(found.path), options, on_frames)
    source = source_at(Path(found.path), options)
    examination = examine(source, options, on_frames, _plan_for_model(source, options, on_frames))
    samples = sound_samples(Player.of(source, examination.video, options, on_frames))
    on_disc = source.disc.titles() if isinstance(source, DiscTitle) else []
    titles = [
        TitleView(number=each.number, seconds=each.seconds, chapters=len(each.chapters)) for each in on_disc
    ]
    return inspection_of(examination, options, suggest, titles, [sample.spectrum() for sample in samples])


def inspection_of(
    examination: Examination,
    options: Options,
    suggest: bool = True,
    titles: Sequence[TitleView] = (),
    spectra: Sequence[SpectrumRecord] = (),
) -> Inspection:
    """It reads no video, so it may be asked again for another choice of repairs."""
    (plan, _, conditions), faults = examination, gather_faults(examination, options.repairs)
    pictures, geometry, written = plan.pictures, plan.pictures.geometry, plan.as_written
    advice = suggest_preset(examination, faults) if suggest else None
    more_repairs = suggest_repairs(faults, options.repairs)
    return Inspection(
        summary=summary(examination, faults),
        treatment=treatment(examination, faults),
        origin=examination.origins[0],
        content="drawn" if examination.drawn else "live",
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
            rate=float(written.timing.rate),
            frames=written.frame_count,
            seconds=written.time_seconds(written.frame_count),
            estimated_bytes=plan.estimated_bytes,
        ),
        crop=geometry.crop._asdict(),
        cuts=list(plan.cuts),
        shots=[
            ShotView(
                number=number,
                start=clock(plan.time_seconds(shot.start)),
                end=clock(plan.time_seconds(shot.stop)),
                origin=each.origins[0] if each and each.origins else None,
                content=("drawn" if each.drawn else "live") if each and each.origins else None,
                noise=each.noise if each else None,
                blur=each.blur if each else None,
            )
            for number, (shot, each) in enumerate(zip_longest(plan.shots, conditions), 1)
        ],
        blanks=[BlankView.model_validate(each) for each in plan.stretches if each.is_blank],
        parts=[
            PartView(start_seconds=plan.timing.source_seconds(frame), date=date, title=title)
            for frame, date, title in plan.parts
        ],
        titles=list(titles),
        tracks=[TrackView.model_validate(track) for track in plan.tracks],
        faults=[FaultView.model_validate(fault) for fault in faults],
        spectra=list(spectra),
        description=[
            *_describe_titles(titles, options),
            *plan.describe(),
            *_describe_condition(conditions),
            *_describe(faults, len(plan.shots)),
        ],
        warnings=list(plan.warnings),
        suggested_preset=advice.preset if advice else None,
        suggestion_reason=advice.reason if advice else None,
        suggested_options={"repair": str(more_repairs)} if more_repairs else {},
    )


def _describe_titles(titles: Sequence[TitleView], options: Options) -> Iterator[tuple[str, str]]:
    for title in titles:
        shown = "; described below" * (title.number == options.disc_title)
        yield f"Title {title.number}", f"{clock(title.seconds)}, {counted(title.chapters, 'chapter')}{shown}"


def _describe_condition(conditions: Sequence[Condition]) -> Iterator[tuple[str, str]]:
    def span(values: Iterable[float]) -> str:
        ordered = sorted(values)
        return " to ".join(dict.fromkeys(f"{value:.1f}" for value in (ordered[0], ordered[-1])))

    if conditions:
        across, down = map(span, zip(*(each.blur for each in conditions), strict=True))
        yield "Noise", f"{span(each.noise for each in conditions)} levels"
        yield "Blur", f"{across} pixels across and {down} down"


def _describe(faults: list[Fault], shot_count: int) -> Iterator[tuple[str, str]]:
    if not faults:
        yield "Faults", "none found"
    for fault in faults:
        where = f", in {len(fault.shots):,} of {shot_count:,} shots" if shot_count > 1 and fault.shots else ""
        outcome = (
            "will be mended"
            if fault.mended
            else "will be left" + ", as it may be the scene's" * fault.doubtful
        )
        yield fault.repair.capitalize(), f"{fault.description}{where}; {outcome}"


def _plan_for_model(source: Source, options: Options, on_frames: OnFrames) -> VideoPlan | None:
    if not options.model_fields_set & {"model", "pre_model"}:
        return None
    # Only a model that was asked for is worth loading, to learn its scale and what it cannot carry.
    unmeasured = options.replace(repair="off", grain=0.0)
    plan = Device("cpu").pipeline.plan(source.path, unmeasured, on_frames, listens=False)
    return plan.video.replace(warnings=plan.warnings)
