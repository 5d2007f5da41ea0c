"""What happens to each stream other than the video: copied, converted, or left out with a warning."""

from dataclasses import dataclass, field

import av
from av.container import InputContainer
from av.stream import Stream

from upreel.options import Container, Options
from upreel.plan.streams import BITMAP_SUBTITLES, COVER_TYPES, Track
from upreel.plan.timeline import TICKS_PER_SECOND, Span
from upreel.video.probe.packet_logs import Activity
from upreel.video.read.source import codec_of, has_unlisted_streams, is_cover

_PCM = {
    f"pcm_{kind}" for kind in ("u8", "s16le", "s16be", "s24le", "s24be", "s32le", "s32be", "f32le", "f64le")
}
_MP4_AUDIO = {"aac", "ac3", "alac", "eac3", "mp3"}
_AUDIO_COPIED: dict[Container, set[str]] = {
    "mkv": _MP4_AUDIO | _PCM | {"dts", "flac", "mlp", "mp2", "opus", "truehd", "tta", "vorbis", "wavpack"},
    "mp4": _MP4_AUDIO,
    "mov": _MP4_AUDIO | _PCM,
    "webm": {"opus", "vorbis"},
}
_AUDIO_ENCODERS: dict[Container, str] = {"mkv": "flac", "mp4": "aac", "mov": "pcm_s24le", "webm": "libopus"}
_SLOWEST_MP4_MP3 = 16_000
_MOST_CHANNELS_ENCODED = 8
_MOST_PACKETS_TO_DROP = 1000

_TEXT_SUBTITLES = {"ass", "microdvd", "mov_text", "ssa", "subrip", "text", "webvtt"}
_SUBTITLES_COPIED: dict[Container, set[str]] = {
    "mkv": {"ass", "dvb_subtitle", "dvd_subtitle", "hdmv_pgs_subtitle", "subrip", "webvtt"},
    "mp4": {"dvd_subtitle", "mov_text"},
    "mov": {"mov_text"},
    "webm": {"webvtt"},
}
_TEXT_ENCODERS: dict[Container, str] = {"mkv": "srt", "mp4": "mov_text", "mov": "mov_text", "webm": "webvtt"}

_COVERS_HELD: dict[Container, set[str]] = {"mkv": set(COVER_TYPES), "mp4": {"mjpeg", "png", "bmp"}}

_ONLY_PICTURES = "a folder of stills holds only pictures"
_LEAST_OVERLAP_TICKS = TICKS_PER_SECOND // 10


@dataclass
class Tracks:
    kept: list[Track] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    chapter_count: int = 0
    size_bytes: int = 0


class _CannotKeep(Exception):
    """Its message says why, and what would keep the stream."""


def plan_tracks(
    container: InputContainer, video: int, activities: dict[int, Activity], span: Span, options: Options
) -> Tracks:
    kept: list[Track] = []
    lost: dict[str, list[str]] = {}
    for stream in container.streams:
        if stream.index == video or _is_navigation(stream):
            continue
        try:
            if track := _plan_track(stream, activities.get(stream.index), span, options):
                kept.append(track)
        except _CannotKeep as reason:
            lost.setdefault(str(reason), []).append(_name(stream))
    kept.sort(key=lambda track: track.kind in ("cover", "attachment"))
    chapter_count = _count_chapters(container, span)
    if chapter_count and options.container == "png":
        lost.setdefault(_ONLY_PICTURES, []).append("the chapters")
        chapter_count = 0
    if has_unlisted_streams(container):
        lost["remux the file to MKV first to keep them"] = ["streams that begin only far into the file"]

    warnings = [f"{_list(names)} will be left out: {reason}" for reason, names in lost.items()]
    if any(track.codec == "ass" and track.encoder for track in kept):
        warnings.append("styled subtitles will keep their words but lose their layout; MKV keeps both")
    if options.container == "mp4" and any(track.is_bitmap for track in kept):
        warnings.append("few players show subtitles that are pictures in an MP4; MKV is safer")
    size_bytes = sum(_bytes_within(activities[t.stream], span) for t in kept if t.kind == "audio")
    return Tracks(kept, warnings, chapter_count, size_bytes)


def _count_chapters(container: InputContainer, span: Span) -> int:
    """The number of chapters that are sure to be in the output."""
    count = 0
    for chapter in container.chapters():
        ticks_per_unit = (chapter["time_base"] or 0) * TICKS_PER_SECOND
        start, end = chapter["start"] * ticks_per_unit, chapter["end"] * ticks_per_unit
        count += min(end, span.end_ticks) - max(start, span.start_ticks) > _LEAST_OVERLAP_TICKS
    return count


def _bytes_within(activity: Activity, span: Span) -> int:
    whole_ticks = sum(end - start for start, end in activity.spans)
    return round(activity.size_bytes * min(1, (span.end_ticks - span.start_ticks) / max(1, whole_ticks)))


def _is_navigation(stream: Stream) -> bool:
    """Timecode and chapter tracks, which are written anew, and DVD navigation and programme guides."""
    if not isinstance(stream, av.stream.DataStream):
        return False
    is_chapters = stream.name == "bin_data" and bool(stream.container.chapters())
    return is_chapters or "timecode" in stream.metadata or stream.name in ("dvd_nav_packet", "epg")


def _plan_track(stream: Stream, activity: Activity | None, span: Span, options: Options) -> Track | None:
    """Returns None for an empty stream, which is dropped without a warning."""
    container = options.container
    assert container is not None
    if container == "png":
        raise _CannotKeep(_ONLY_PICTURES)
    if activity is None:
        return _plan_attached_file(stream, container)
    end_ticks = _end_within(activity, span)
    # Only Matroska can hold an empty track, and audio with no packets has no known format.
    is_empty_audio = stream.type == "audio" and not activity.size_bytes
    if is_empty_audio or (end_ticks is None and container in ("mp4", "mov")):
        return None
    mostly_broken = len(activity.broken_packets) > _MOST_PACKETS_TO_DROP
    track = Track(
        stream=stream.index,
        kind="subtitle",
        codec=codec_of(stream),
        language=_language(stream),
        dispositions=tuple(role.name or "" for role in stream.disposition),
        splices=activity.splices,
        broken_packets=() if mostly_broken else activity.broken_packets,
        end_ticks=end_ticks,
    )
    if isinstance(stream, av.AudioStream):
        encoder = _audio_encoder(stream, container, options.phone, must_convert=mostly_broken)
        return track.model_copy(update={"kind": "audio", "encoder": encoder, "channels": stream.channels})
    return track.model_copy(update={"encoder": _subtitle_encoder(stream, container)})


def _end_within(activity: Activity, span: Span) -> int | None:
    ends = [
        min(end, span.end_ticks)
        for start, end in activity.spans
        if start < span.end_ticks
        and (start >= span.start_ticks or end > span.start_ticks + _LEAST_OVERLAP_TICKS)
    ]
    return round(max(ends)) - span.start_ticks if ends else None


def _audio_encoder(
    stream: av.AudioStream, container: Container, for_phones: bool, *, must_convert: bool
) -> str | None:
    if not stream.codec_context or not stream.codec_context.sample_rate or not stream.codec_context.channels:
        raise _CannotKeep("FFmpeg cannot read this kind of sound")
    must_convert |= codec_of(stream) == "mp3" and container == "mp4" and stream.sample_rate < _SLOWEST_MP4_MP3
    if not must_convert and codec_of(stream) in ({"aac"} if for_phones else _AUDIO_COPIED[container]):
        return None
    if stream.codec_context.channels <= _MOST_CHANNELS_ENCODED:
        return "aac" if for_phones else _AUDIO_ENCODERS[container]
    if container in ("mkv", "mov"):
        return "pcm_s24le"
    raise _CannotKeep(f"{container.upper()} cannot take so many channels; MKV can")


def _subtitle_encoder(stream: Stream, container: Container) -> str | None:
    codec = codec_of(stream)
    # VOB subtitles carry no canvas size, so a copy would be drawn in a corner of the larger video.
    lacks_canvas = codec == "dvd_subtitle" and b"size:" not in (stream.codec_context.extradata or b"")
    if codec in _SUBTITLES_COPIED[container] and not lacks_canvas:
        return None
    if codec in _TEXT_SUBTITLES:
        return _TEXT_ENCODERS[container]
    if codec not in BITMAP_SUBTITLES:
        raise _CannotKeep("upreel cannot convert this kind of subtitle")
    if "dvd_subtitle" not in _SUBTITLES_COPIED[container]:
        raise _CannotKeep(f"{container.upper()} cannot hold subtitles that are pictures; MKV can")
    return "dvdsub"


def _plan_attached_file(stream: Stream, container: Container) -> Track:
    if stream.type == "attachment":
        if container != "mkv":
            raise _CannotKeep(f"{container.upper()} cannot hold attached files; MKV can")
        return Track(stream=stream.index, kind="attachment", codec="file")
    if is_cover(stream):
        if codec_of(stream) not in _COVERS_HELD.get(container, ()):
            raise _CannotKeep(f"{container.upper()} cannot hold it; MKV can")
        return Track(
            stream=stream.index, kind="cover", codec=codec_of(stream), dispositions=("attached_pic",)
        )
    if stream.type == "video":
        raise _CannotKeep("only the main video is restored")
    raise _CannotKeep("data tracks, such as a camera's sensor readings, are not carried over")


def _name(stream: Stream) -> str:
    if stream.type == "attachment":
        return f"attachment {stream.metadata.get('filename', stream.index)}"
    if is_cover(stream):
        return "the cover art"
    language = _language(stream)
    return f"{stream.type} stream {stream.index}" + (f" ({language})" if language else "")


def _language(stream: Stream) -> str | None:
    return None if stream.language == "und" else stream.language


def _list(names: list[str]) -> str:
    if len(names) > 4:
        names = [*names[:3], f"{len(names) - 3} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
