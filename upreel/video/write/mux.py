"""The FFmpeg command that muxes the restored video, from a pipe, with the source's other streams."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from upreel.frames import Size
from upreel.plan.streams import Track
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.plan.video import VideoPlan
from upreel.video.color import mastering_text
from upreel.video.pixels import MATRIX_CODES, range_code
from upreel.video.read.source import OPEN_OPTIONS, url
from upreel.video.write import segment_file
from upreel.video.write.packet_filters import seconds, track_filters, video_filter
from upreel.video.write.tags import Metadata

_MUXERS = {"mkv": "matroska", "mp4": "mp4", "mov": "mov", "webm": "webm"}
_KILOBITS_PER_CHANNEL = {"aac": 96, "libopus": 80}
# Encoders count samples, so a gap in the source has to be filled with silence.
_FILL_GAPS = "aresample=async=1:min_hard_comp=0.05"
_OPUS_SURROUND = "aformat=channel_layouts=quad|5.0|5.1|6.1|7.1"

_VIDEO_INPUT, _SOURCE_INPUT, _SUBTITLE_INPUT = "0", "1", "2"


def mux_arguments(source: Path, plan: VideoPlan, metadata: Metadata, destination: Path) -> list[str]:
    return [
        "-copyts",  # Keep FFmpeg from shifting timestamps by itself.
        *_video_input(plan),
        *_source_inputs(source, plan),
        *_video_output(plan),
        *_tags("s:0", metadata.video_tags),
        *_other_outputs(plan, metadata),
        *_tags("g", metadata.tags),
        *_container_output(plan),
        url(destination),
    ]


def _options(stream: int | None, **values: object) -> Iterator[str]:
    for name, value in values.items():
        yield from (f"-{name}" if stream is None else f"-{name}:{stream}", str(value))


def _tags(target: str, tags: Mapping[str, str]) -> Iterator[str]:
    for key, value in tags.items():
        yield from (f"-metadata:{target}", f"{key}={value}")


def _video_input(plan: VideoPlan) -> Iterator[str]:
    colorimetry, format = plan.pictures.colorimetry, segment_file.format_for(plan.pictures.encoding.codec)
    if colorimetry.mastering_display:
        yield from _options(0, mastering_display=mastering_text(colorimetry.mastering_display))
    if colorimetry.content_light:
        yield from _options(0, content_light="{},{}".format(*colorimetry.content_light))
    yield from _options(None, itsoffset=seconds(-segment_file.LEAD), f=format, i="pipe:0")


def _source_inputs(source: Path, plan: VideoPlan) -> Iterator[str]:
    """The source is opened twice: once for its audio, and once for its subtitles.

    FFmpeg reads on in an input until its slowest stream catches up, so an hour without a subtitle would put
    an hour of sound into the file ahead of its pictures.
    """
    if plan.decode_plan.demuxer is None:
        return
    yield from _source_input(source, plan, [track for track in plan.tracks if track.kind == "audio"])
    if subtitles := [track for track in plan.tracks if track.kind == "subtitle"]:
        yield from _source_input(source, plan, subtitles)
    yield from _options(None, map_metadata=_SOURCE_INPUT, map_chapters=_SOURCE_INPUT)


def _source_input(source: Path, plan: VideoPlan, tracks: list[Track]) -> Iterator[str]:
    for track in tracks:
        yield from _options(track.stream, bsf=track_filters(track, plan.timing))
        if track.encoder and track.codec in ("dvd_subtitle", "xsub"):
            yield from _options(track.stream, canvas_size=_disc_canvas(plan.pictures.geometry.stored))
    yield from _options(None, **OPEN_OPTIONS, itsoffset=seconds(-plan.timing.origin_ticks), i=url(source))


def _disc_canvas(video: Size) -> Size:
    """A disc's subtitles are drawn for its full frame, even where the video is smaller."""
    return Size(max(video.width, 720), max(video.height, 576 if video.height == 288 else 480))


def _video_output(plan: VideoPlan) -> Iterator[str]:
    format, colorimetry = plan.picture_format, plan.pictures.colorimetry
    yield from ("-map", f"{_VIDEO_INPUT}:0")
    yield from _options(0, c="copy", disposition="default", bsf=video_filter(plan.timing))
    # The pipe carries no colour tags, and not every codec has its own.
    yield from _options(0, colorspace=MATRIX_CODES[format.matrix], color_range=range_code(format))
    yield from _options(0, color_primaries=colorimetry.primaries, color_trc=colorimetry.transfer)
    yield from _options(0, chroma_sample_location=format.siting, field_order="progressive")
    if plan.pictures.encoding.codec == "hevc" and plan.container in ("mp4", "mov"):
        yield from _options(0, tag="hvc1")  # Apple's players refuse FFmpeg's default.


def _other_outputs(plan: VideoPlan, metadata: Metadata) -> Iterator[str]:
    tracks = [track for track in plan.tracks if not (track.kind == "cover" and metadata.covers)]
    for index, track in enumerate(tracks, 1):
        yield from _track_output(track, index)
        yield from _tags(f"s:{index}", metadata.track_tags[track.stream])
    for index, cover in enumerate(metadata.covers, 1 + len(tracks)):
        yield from ("-attach", url(cover.file))
        yield from _tags(f"s:{index}", {"filename": cover.name, "mimetype": cover.mime_type})


def _track_output(track: Track, index: int) -> Iterator[str]:
    yield from ("-map", f"{_SUBTITLE_INPUT if track.kind == 'subtitle' else _SOURCE_INPUT}:{track.stream}")
    yield from _options(index, c=track.encoder or "copy", disposition="+".join(track.dispositions) or "0")
    if track.kind == "audio" and track.encoder:
        is_opus_surround = track.encoder == "libopus" and track.channels > 2
        yield from _options(
            index, filter=f"{_FILL_GAPS},{_OPUS_SURROUND}" if is_opus_surround else _FILL_GAPS
        )
        if track.encoder in _KILOBITS_PER_CHANNEL:
            yield from _options(index, b=f"{_KILOBITS_PER_CHANNEL[track.encoder] * track.channels}k")


def _container_output(plan: VideoPlan) -> Iterator[str]:
    if plan.timing.excerpt:
        yield from _options(None, t=seconds(plan.timing.ticks[-1]))
    if plan.container in ("mp4", "mov"):
        flags = "+faststart+use_metadata_tags" if plan.container == "mov" else "+faststart"
        yield from _options(None, movflags=flags, video_track_timescale=TICKS_PER_SECOND)
    yield from _options(None, max_error_rate=1, f=_MUXERS[plan.container])
