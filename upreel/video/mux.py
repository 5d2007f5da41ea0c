"""The FFmpeg command that puts the restored video, from a pipe, together with the rest of the source."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from upreel.frames import Size
from upreel.video import nut
from upreel.video.color import mastering_text
from upreel.video.extras import Extras
from upreel.video.pixels import MATRIX_CODES, range_code
from upreel.video.plan import TICKS_PER_SECOND, Track, VideoPlan
from upreel.video.source import OPEN_OPTIONS, url

_MUXERS = {"mkv": "matroska", "mp4": "mp4", "mov": "mov", "webm": "webm"}
_KILOBITS_PER_CHANNEL = {"aac": 96, "libopus": 80}
_OPUS_LAYOUTS = "aformat=channel_layouts=mono|stereo|3.0|quad|5.0|5.1|6.1|7.1"
# Sound before the start is hidden by the source, but a decoder needs a little of it to warm up.
_WARM_UP_SECONDS = 0.1

_VIDEO_INPUT, _SOURCE_INPUT, _SUBTITLE_INPUT = range(3)


def mux_arguments(source: Path, plan: VideoPlan, extras: Extras, destination: Path) -> list[str]:
    # With -copyts FFmpeg moves no timestamp of its own accord.
    arguments = ["-copyts", *_video_input(plan)]
    if plan.reading.demuxer:
        arguments += _source_input(source, plan, "audio")
        # FFmpeg reads an input on until its slowest stream catches up. Read beside the sound, a subtitle
        # track with an hour's silence would put an hour of sound into the file ahead of its pictures.
        if any(track.kind == "subtitle" for track in plan.tracks):
            arguments += _source_input(source, plan, "subtitle")
        arguments += ["-map_metadata", str(_SOURCE_INPUT), "-map_chapters", str(_SOURCE_INPUT)]
    arguments += [*_video_output(plan), *_tags("s:0", extras.video_tags), *_tags("g", extras.tags)]

    tracks = [track for track in plan.tracks if not (track.kind == "cover" and extras.covers)]
    tracks.sort(key=lambda track: track.kind in ("cover", "attachment"))
    for index, track in enumerate(tracks, 1):
        arguments += [
            *_track_output(plan, track, index),
            *_tags(f"s:{index}", extras.track_tags[track.stream]),
        ]
    for index, cover in enumerate(extras.covers, 1 + len(tracks)):
        arguments += ["-attach", url(cover.file)]
        arguments += _tags(f"s:{index}", {"filename": cover.name, "mimetype": cover.mime_type})
    if plan.timing.excerpt:
        arguments += ["-t", _seconds(plan.timing.ticks[-1])]
    return [*arguments, *_container_output(plan), url(destination)]


def _seconds(ticks: int) -> str:
    return f"{ticks / TICKS_PER_SECOND:.6f}"


def _tags(target: str, tags: Mapping[str, str]) -> Iterator[str]:
    for key, value in tags.items():
        yield from (f"-metadata:{target}", f"{key}={value}")


def _video_input(plan: VideoPlan) -> Iterator[str]:
    if plan.pictures.light.mastering_display:
        yield from ("-mastering_display", mastering_text(plan.pictures.light.mastering_display))
    if plan.pictures.light.content_light:
        yield from ("-content_light", "{},{}".format(*plan.pictures.light.content_light))
    yield from ("-itsoffset", _seconds(-nut.LEAD), "-f", nut.FORMAT, "-i", "pipe:0")


def _video_output(plan: VideoPlan) -> Iterator[str]:
    format, last, end = plan.picture_format, plan.timing.ticks[-2], plan.timing.ticks[-1]
    yield from ("-map", f"{_VIDEO_INPUT}:0", "-c:0", "copy", "-disposition:0", "default")
    # The pipe carries neither durations nor colour tags.
    duration = f"if(gte(PTS,{last}),{end - last},min(DURATION,{end}-PTS))"
    yield from ("-bsf:0", _bitstream_filter("setts", pts="PTS", dts="DTS", duration=duration))
    yield from ("-colorspace:0", str(MATRIX_CODES[format.matrix]), "-color_range:0", str(range_code(format)))
    yield from (
        "-color_primaries:0",
        str(plan.pictures.light.primaries),
        "-color_trc:0",
        str(plan.pictures.light.transfer),
    )
    yield from ("-chroma_sample_location:0", format.siting, "-field_order:0", "progressive")
    if plan.pictures.encoding.codec == "hevc" and plan.container in ("mp4", "mov"):
        yield from ("-tag:0", "hvc1")  # Apple's players refuse FFmpeg's default.


def _source_input(source: Path, plan: VideoPlan, kind: str) -> Iterator[str]:
    for track in plan.tracks:
        if track.kind == kind:
            yield from (f"-bsf:{track.stream}", ",".join(_timing_filters(plan, track)))
            if track.encoder and track.codec in ("dvd_subtitle", "xsub"):
                yield from (f"-canvas_size:{track.stream}", str(_disc_canvas(plan.pictures.geometry.stored)))
    for name, value in OPEN_OPTIONS.items():
        yield from (f"-{name}", value)
    yield from ("-itsoffset", _seconds(-plan.timing.origin_ticks), "-i", url(source))


def _disc_canvas(video: Size) -> Size:
    """A disc's subtitles are drawn for its full frame, even where the video is smaller."""
    return Size(max(video.width, 720), max(video.height, 576 if video.height == 288 else 480))


def _timing_filters(plan: VideoPlan, track: Track) -> Iterator[str]:
    """Mend the track's clock, and cut it to the output's time. Zero is by now the output's start."""
    if track.splices:
        yield _bitstream_filter("setts", ts=f"TS+{_shift_at_packet([(0, 0), *track.splices])}/TB")
    if track.kind == "audio":
        too_early = f"lt(pts*tb,{-0.001 if plan.timing.excerpt else -_WARM_UP_SECONDS})"
    else:
        too_early = "lt(pts,0)*lte(pts+d,0)"
    too_late = (
        f"+gte(pts*tb,{_seconds(plan.timing.ticks[-1])})"
        if plan.timing.excerpt and track.kind == "subtitle"
        else ""
    )
    yield _bitstream_filter("noise", amount="0", drop=f"not(eq(pts,nopts))*({too_early}{too_late})")
    if track.kind == "subtitle" and plan.timing.excerpt:
        end = f"{_seconds(plan.timing.ticks[-1])}/TB"
        yield _bitstream_filter("setts", ts="max(PTS,0)", duration=f"min(PTS+DURATION,{end})-max(PTS,0)")


def _shift_at_packet(splices: Sequence[tuple[int, int]]) -> str:
    """An expression for the seconds to add to packet N. It halves the list, as FFmpeg limits nesting."""
    if len(splices) == 1:
        return f"({_seconds(splices[0][1])})"
    middle = len(splices) // 2
    earlier, later = _shift_at_packet(splices[:middle]), _shift_at_packet(splices[middle:])
    return f"if(lt(N,{splices[middle][0]}),{earlier},{later})"


def _bitstream_filter(name: str, **expressions: str) -> str:
    return f"{name}='" + ":".join(f"{key}={value}" for key, value in expressions.items()) + "'"


def _track_output(plan: VideoPlan, track: Track, index: int) -> Iterator[str]:
    origin = _SUBTITLE_INPUT if track.kind == "subtitle" else _SOURCE_INPUT
    yield from ("-map", f"{origin}:{track.stream}", f"-c:{index}", track.encoder or "copy")
    if track.kind == "cover":
        yield from (f"-disposition:{index}", "attached_pic")
    elif track.kind != "attachment":
        yield from (f"-disposition:{index}", "+".join(track.dispositions) or "0")
    if track.kind == "audio" and track.encoder:
        # Encoders count samples, so a gap in the source has to be filled with silence.
        filters = ["aresample=async=1:min_hard_comp=0.05", *[_OPUS_LAYOUTS] * (track.encoder == "libopus")]
        yield from (f"-filter:{index}", ",".join(filters))
        if track.encoder in _KILOBITS_PER_CHANNEL:
            yield from (f"-b:{index}", f"{_KILOBITS_PER_CHANNEL[track.encoder] * track.channels}k")


def _container_output(plan: VideoPlan) -> Iterator[str]:
    yield from ("-max_error_rate", "1", "-f", _MUXERS[plan.container])
    if plan.container in ("mp4", "mov"):
        yield from ("-movflags", "+faststart" + ("+use_metadata_tags" if plan.container == "mov" else ""))
        yield from ("-video_track_timescale", str(TICKS_PER_SECOND))
