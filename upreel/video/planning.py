"""From a source and options to a plan: a glance, a survey of the packets, and a scan of the frames."""

import math
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from av.container import InputContainer

from upreel.errors import OptionError, SourceError
from upreel.frames import FrameFormat, OnFrames, Size
from upreel.options import Options
from upreel.video import timeline
from upreel.video.cadence import Frames, plan_frames
from upreel.video.color import SDR, input_format_for
from upreel.video.cuts import find_cuts, first_frames, repeated_share
from upreel.video.encode import check_encoder
from upreel.video.encoders import choose_encoder, plan_encoding
from upreel.video.geometry import place_sizes, plan_geometry, turn_edges
from upreel.video.glance import Glance, glance_at
from upreel.video.plan import TICKS_PER_SECOND, Edges, Encoding, Geometry, Light, VideoPlan
from upreel.video.scan import Scan, packets_to_scan, scan_source
from upreel.video.series import Integers, Series
from upreel.video.source import main_video, open_source, refuse_disc
from upreel.video.stills import survey_stills
from upreel.video.summary import summarize, warnings_about
from upreel.video.survey import Survey, survey_file
from upreel.video.tracks import Span, Tracks, plan_tracks


@dataclass(frozen=True)
class _Picture:
    """What becomes of each picture, from the decoder to the encoder."""

    geometry: Geometry
    stored_format: FrameFormat
    input_format: FrameFormat
    picture_format: FrameFormat
    light: Light
    encoding: Encoding
    bytes_per_frame: float


@dataclass(frozen=True)
class _Timing:
    """Which of the scanned frames are wanted, and when each is shown."""

    frames: Frames
    wanted: range
    ticks: Integers
    span: Span
    rate: Fraction
    source_rate: Fraction


def plan_video(source: Path, options: Options, *, default_scale: int = 2, on_frames: OnFrames) -> VideoPlan:
    """Read a video or a folder of stills, and settle all that will be done to it, or refuse it."""
    refuse_disc(source)
    with nullcontext() if source.is_dir() else open_source(source) as container:
        video = main_video(source, container) if container else None
        glance = glance_at(source, container, video)
        # On a first guess, so that a wrong option is refused before a long film has been read.
        _plan_picture(source, options, glance, None, default_scale)

        end_seconds = options.start + (options.duration or math.inf)
        survey = (
            survey_file(source, container, video, end_seconds, on_frames) if container and video else None
        )
        survey = survey or survey_stills(source)
        start_ticks, end_ticks = (
            survey.start_ticks + s * TICKS_PER_SECOND for s in (options.start, end_seconds)
        )
        packets = packets_to_scan(survey, start_ticks, end_ticks)
        reading = glance.reading.model_copy(
            update={"start": survey.landmark(packets.start), "damaged": survey.damaged}
        )
        scan = scan_source(
            source, reading, survey, packets, find_bars=options.crop == "auto", on_frames=on_frames
        )
        if not len(scan.packets):
            raise SourceError(f"{source}: no picture in that part of it can be decoded; it may be damaged")

        picture = _plan_picture(source, options, glance, scan, default_scale)
        timing = _plan_timing(source, options, glance, survey, scan)
        tracks = (
            plan_tracks(container, reading.stream, survey.activities, timing.span, options)
            if container
            else Tracks()
        )
        chapter_count = _count_chapters(container, timing.span) if container else 0

    assert options.container is not None
    frames, wanted = timing.frames, slice(timing.wanted.start, timing.wanted.stop)
    cuts = first_frames(find_cuts(scan.measures), frames.bottom_first, frames.fields)
    plan = VideoPlan(
        reading=scan.reading,
        source_frames=Series(frames.source_frames[wanted]),
        recipes=Series(frames.recipes[wanted]),
        ticks=Series(timing.ticks - timing.span.origin_ticks),
        origin_ticks=timing.span.origin_ticks,
        skipped_seconds=max(0, timing.span.origin_ticks - survey.start_ticks) / TICKS_PER_SECOND,
        excerpt=math.isfinite(timing.span.end_ticks),
        rate=timing.rate,
        source_rate=timing.source_rate,
        cadence=frames.cadence,
        cuts=tuple(cut - wanted.start for cut in cuts if wanted.start < cut < wanted.stop),
        repeated_share=repeated_share(scan.measures),
        geometry=picture.geometry,
        stored_format=picture.stored_format,
        input_format=picture.input_format,
        picture_format=picture.picture_format,
        source_light=glance.light,
        light=picture.light,
        container=options.container,
        encoding=picture.encoding,
        tracks=tuple(tracks.kept),
        chapter_count=chapter_count if options.container != "png" else 0,
        strip_metadata=options.strip_metadata,
        estimated_bytes=round(
            picture.bytes_per_frame * len(timing.wanted)
            + sum(survey.activities[t.stream].size_bytes for t in tracks.kept if t.kind == "audio")
        ),
        warnings=(),
    )
    warnings = (*warnings_about(plan, survey, scan), *glance.warnings, *tracks.warnings)
    return plan.model_copy(update={"warnings": warnings, "summary": summarize(plan, glance, scan, options)})


def _plan_picture(
    source: Path, options: Options, glance: Glance, scan: Scan | None, default_scale: int
) -> _Picture:
    assert options.container is not None
    stored = _common_format(scan) if scan else glance.format
    pixel_aspects = _pixel_aspects(glance, scan)
    if options.crop == "auto":
        crop = turn_edges(scan.bars[stored.size], glance.turn) if scan else Edges()
    else:
        crop = Edges(*options.crop or ())
    tone_map = options.sdr and glance.light.hdr
    light = SDR if tone_map else glance.light
    choice = choose_encoder(options, options.container, _as_encoded(stored, glance, tone_map), hdr=light.hdr)
    geometry = plan_geometry(
        source,
        options,
        stored=stored.size,
        pixel_aspect=pixel_aspects[stored.size],
        turn=glance.turn,
        crop=crop,
        default_scale=default_scale,
        multiple=choice.size_multiple,
    ).model_copy(update={"placements": place_sizes(stored.size, pixel_aspects)})
    picture_format = choice.format_at(geometry.picture, geometry.output)
    encoding = plan_encoding(choice, options, light, geometry.output)
    check_encoder(encoding, replace(picture_format, size=geometry.output), light)
    return _Picture(
        geometry,
        stored,
        input_format_for(stored, geometry, tone_map=tone_map),
        picture_format,
        light,
        encoding,
        geometry.output.pixels * choice.bits_per_pixel / 8,
    )


def _common_format(scan: Scan) -> FrameFormat:
    """That of most frames, at the depth of the deepest."""
    format = max(scan.formats, key=lambda format: (scan.formats[format], format.size.pixels))
    return replace(format, bit_depth=max(format.bit_depth for format in scan.formats))


def _pixel_aspects(glance: Glance, scan: Scan | None) -> dict[Size, Fraction]:
    """For each size, that of most frames."""
    aspects = dict(shape for shape, _ in reversed(scan.shapes.most_common())) if scan else {}
    if glance.container_overrides_aspect or not scan:
        aspects[glance.format.size] = glance.pixel_aspect
    return aspects


def _as_encoded(stored: FrameFormat, glance: Glance, tone_map: bool) -> FrameFormat:
    """The source's format as far as the output should follow it."""
    if tone_map:
        return FrameFormat(stored.size, "bt709")
    return stored


def _plan_timing(source: Path, options: Options, glance: Glance, survey: Survey, scan: Scan) -> _Timing:
    # Stills are scans or renders, and GIFs have no fields.
    trusted = options.deinterlace == "auto" and scan.reading.codec in ("stills", "gif")
    frames = plan_frames(
        scan.measures.combs,
        "off" if trusted else options.deinterlace,
        flagged=scan.flagged_interlaced,
        flagged_bottom_first=glance.flagged_bottom_first,
    )
    source_ticks = timeline.source_ticks(survey, scan.packets)
    source_rate = timeline.usual_rate(source_ticks)
    source_ticks = timeline.steadied(source_ticks, source_rate, survey.precision_ticks)
    ticks = timeline.field_ticks(source_ticks, frames.fields)
    if frames.cadence != "progressive" or scan.reading.codec == "mpeg2video":
        ticks = timeline.without_pulldown(ticks)
    rate = timeline.usual_rate(ticks)
    ticks = timeline.steadied(ticks, rate, survey.precision_ticks)

    if not options.start and not options.duration:
        span = Span(min(survey.start_ticks, int(ticks[0])), math.inf)
        return _Timing(frames, range(len(ticks) - 1), ticks, span, rate, source_rate)
    start_ticks = survey.start_ticks + round(options.start * TICKS_PER_SECOND)
    end_ticks = start_ticks + (options.duration or math.inf) * TICKS_PER_SECOND
    wanted = timeline.frames_between(ticks, start_ticks, end_ticks)
    if not wanted:
        first, last = ((int(ticks[end]) - survey.start_ticks) / TICKS_PER_SECOND for end in (0, -1))
        where = f"ends at {last:.2f} s" if start_ticks >= ticks[-1] else f"starts at {first:.2f} s"
        raise OptionError(
            f"{source}: its video {where}, so that part has no frames; check --start and --duration"
        )
    ticks = ticks[wanted.start : wanted.stop + 1].copy()
    ticks[0] = max(ticks[0], min(start_ticks, ticks[1] - 2))
    if ticks[-1] > end_ticks + TICKS_PER_SECOND / 4:
        ticks[-1] = end_ticks
    origin_ticks = int(ticks[0]) if wanted.start else min(start_ticks, int(ticks[0]))
    return _Timing(frames, wanted, ticks, Span(origin_ticks, int(ticks[-1])), rate, source_rate)


def _count_chapters(container: InputContainer, span: Span) -> int:
    """Those that are sure to be in the output."""
    starts, ends = (
        np.array(
            [
                chapter[edge] * (chapter["time_base"] or 0) * TICKS_PER_SECOND
                for chapter in container.chapters()
            ]
        )
        for edge in ("start", "end")
    )
    return int(np.count_nonzero((ends > span.origin_ticks) & (starts < span.end_ticks)))
