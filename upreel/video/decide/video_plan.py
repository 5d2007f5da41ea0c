"""From a source and options to a plan: the header, the packet index, the frame index, then decisions."""

from pathlib import Path

from upreel.analysis.cuts import repeated_share
from upreel.callbacks import OnFrames
from upreel.options import Options
from upreel.plan.video import VideoPlan
from upreel.video.decide.encoder_settings import bits_per_pixel
from upreel.video.decide.inputs import open_input
from upreel.video.decide.pictures import plan_pictures
from upreel.video.decide.summary import summarize, warnings_about
from upreel.video.decide.timing import asked_span, plan_timing
from upreel.video.probe.frame_index import index_frames


def plan_video(source: Path, options: Options, *, default_scale: int = 2, on_frames: OnFrames) -> VideoPlan:
    """Read a video or a folder of stills, and settle all that will be done to it, or refuse it."""
    assert options.container is not None
    with open_input(source) as opened:
        header = opened.header()
        # Try the header alone first, so that a wrong option is refused before a long film has been read.
        plan_pictures(source, options, default_scale, header, frame_index=None)

        packet_index = opened.packet_index(options, on_frames)
        span = asked_span(options, packet_index)
        frame_index = index_frames(
            source, header.decode_plan, packet_index, span, options.crop == "auto", on_frames
        )
        pictures = plan_pictures(source, options, default_scale, header, frame_index)
        timing = plan_timing(source, options, header, packet_index, frame_index)
        tracks = opened.tracks(options, packet_index, timing.span)

    pixels = pictures.geometry.output.pixels * len(timing.source_frames)
    plan = VideoPlan(
        decode_plan=frame_index.decode_plan,
        timing=timing,
        pictures=pictures,
        container=options.container,
        tracks=tuple(tracks.kept),
        chapter_count=tracks.chapter_count,
        strip_metadata=options.strip_metadata,
        repeated_share=repeated_share(frame_index.changes),
        estimated_bytes=round(pixels * bits_per_pixel(pictures.encoding) / 8) + tracks.size_bytes,
    )
    warnings = (*warnings_about(plan, options, packet_index, frame_index), *header.warnings, *tracks.warnings)
    summary = tuple(summarize(plan, options, frame_index))
    return plan.model_copy(update={"warnings": warnings, "summary": summary})
