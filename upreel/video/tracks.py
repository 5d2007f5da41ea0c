"""The fate of every stream but the video: copied, converted, or left out with a warning."""

from dataclasses import dataclass, field

import av
from av.container import InputContainer
from av.stream import Stream

from upreel.options import Container, Options
from upreel.video.plan import TICKS_PER_SECOND, Track
from upreel.video.source import is_cover
from upreel.video.survey import Activity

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
_MOST_CHANNELS_ENCODED = 8

BITMAP_SUBTITLES = {"dvd_subtitle", "dvb_subtitle", "hdmv_pgs_subtitle", "xsub"}
_TEXT_SUBTITLES = {"ass", "microdvd", "mov_text", "ssa", "subrip", "text", "webvtt"}
_SUBTITLES_COPIED: dict[Container, set[str]] = {
    "mkv": {"ass", "dvb_subtitle", "dvd_subtitle", "hdmv_pgs_subtitle", "subrip", "webvtt"},
    "mp4": {"dvd_subtitle", "mov_text"},
    "mov": {"mov_text"},
    "webm": {"webvtt"},
}
_TEXT_ENCODERS: dict[Container, str] = {"mkv": "srt", "mp4": "mov_text", "mov": "mov_text", "webm": "webvtt"}

COVER_TYPES = {"mjpeg": "jpeg", "png": "png", "bmp": "bmp", "gif": "gif", "tiff": "tiff", "webp": "webp"}
_COVERS_HELD: dict[Container, set[str]] = {"mkv": set(COVER_TYPES), "mp4": {"mjpeg", "png", "bmp"}}

_LEAST_OVERLAP_TICKS = TICKS_PER_SECOND // 10


@dataclass(frozen=True)
class Span:
    """The part of the source's time that goes into the output."""

    origin_ticks: int
    end_ticks: float


@dataclass
class Tracks:
    kept: list[Track] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _CannotKeep(Exception):
    """Its message says why, and what would keep the stream."""


def codec_of(stream: Stream) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else "unknown"


def plan_tracks(
    container: InputContainer, video: int, activities: dict[int, Activity], span: Span, options: Options
) -> Tracks:
    tracks = Tracks()
    lost: dict[str, list[str]] = {}
    for stream in container.streams:
        if stream.index == video or _is_bookkeeping(stream):
            continue
        try:
            if track := _plan_track(stream, activities.get(stream.index), span, options):
                tracks.kept.append(track)
        except _CannotKeep as reason:
            lost.setdefault(str(reason), []).append(_name(stream))
    tracks.warnings += [f"{_list(names)} will be left out: {reason}" for reason, names in lost.items()]
    if any(track.codec == "ass" and track.encoder for track in tracks.kept):
        tracks.warnings.append("styled subtitles will keep their words but lose their layout; MKV keeps both")
    # Streams that FFmpeg met only as it read on show in its own account of the file, and nowhere else.
    if (late := container.dumps_format().count("\n  Stream #") - len(container.streams)) > 0:
        tracks.warnings.append(
            f"{late} stream(s) that begin far into the file will be left out; remux it to MKV first to keep them"
        )
    return tracks


def _is_bookkeeping(stream: Stream) -> bool:
    """Timecode and chapter tracks are written afresh, and a DVD's navigation means nothing off the disc."""
    if not isinstance(stream, av.stream.DataStream):
        return False
    is_chapters = stream.name == "bin_data" and bool(stream.container.chapters())
    return is_chapters or "timecode" in stream.metadata or stream.name in ("dvd_nav_packet", "epg")


def _plan_track(stream: Stream, activity: Activity | None, span: Span, options: Options) -> Track | None:
    """None for a stream with nothing in it to lose."""
    container = options.container
    assert container is not None
    if container == "png":
        raise _CannotKeep("a folder of stills holds only pictures")
    if activity is None:
        return _plan_attached_file(stream, container)
    end_ticks = _end_within(activity, span)
    # Only Matroska can hold an empty track, and sound that never came has no format to copy.
    if end_ticks is None and (container in ("mp4", "mov") or not activity.spans):
        return None
    is_audio = isinstance(stream, av.AudioStream)
    return Track(
        stream=stream.index,
        kind="audio" if is_audio else "subtitle",
        codec=codec_of(stream),
        encoder=_audio_encoder(stream, container, options.phone)
        if isinstance(stream, av.AudioStream)
        else _subtitle_encoder(stream, container),
        channels=stream.codec_context.channels if isinstance(stream, av.AudioStream) else 0,
        dispositions=tuple(role.name or "" for role in stream.disposition),
        splices=activity.splices,
        end_ticks=end_ticks,
    )


def _end_within(activity: Activity, span: Span) -> int | None:
    ends = [
        min(end, span.end_ticks)
        for start, end in activity.spans
        if start < span.end_ticks
        and (start >= span.origin_ticks or end > span.origin_ticks + _LEAST_OVERLAP_TICKS)
    ]
    return round(max(ends)) - span.origin_ticks if ends else None


def _audio_encoder(stream: av.AudioStream, container: Container, for_phones: bool) -> str | None:
    if not stream.codec_context or not stream.codec_context.sample_rate or not stream.codec_context.channels:
        raise _CannotKeep("FFmpeg cannot read this kind of sound")
    if codec_of(stream) in ({"aac"} if for_phones else _AUDIO_COPIED[container]):
        return None
    if stream.codec_context.channels <= _MOST_CHANNELS_ENCODED:
        return "aac" if for_phones else _AUDIO_ENCODERS[container]
    if container in ("mkv", "mov"):
        return "pcm_s24le"
    raise _CannotKeep(f"{container.upper()} cannot take so many channels; MKV can")


def _subtitle_encoder(stream: Stream, container: Container) -> str | None:
    codec = codec_of(stream)
    # Straight from a disc, they do not say what size of picture they are for, and would stay small in a corner.
    unplaced = codec == "dvd_subtitle" and b"size:" not in (stream.codec_context.extradata or b"")
    if codec in _SUBTITLES_COPIED[container] and not unplaced:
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
        return Track(stream=stream.index, kind="cover", codec=codec_of(stream))
    if stream.type == "video":
        raise _CannotKeep("only the main video is restored")
    raise _CannotKeep("data tracks, such as a camera's sensor readings, are not carried over")


def _name(stream: Stream) -> str:
    if stream.type == "attachment":
        return f"attachment {stream.metadata.get('filename', stream.index)}"
    if is_cover(stream):
        return "the cover art"
    language = f" ({stream.language})" if stream.language not in (None, "und") else ""
    return f"{stream.type} stream {stream.index}{language}"


def _list(names: list[str]) -> str:
    if len(names) > 4:
        names = [*names[:3], f"{len(names) - 3} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
