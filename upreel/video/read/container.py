"""Opening an untrusted file, and demuxing it past any damage."""

import base64
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import av
from av.container import Container, InputContainer
from av.format import Flags
from av.stream import Discard, Disposition, Stream

from upreel.carriers.extents import Extent
from upreel.errors import SourceError
from upreel.file_kinds import TEXT_SUBTITLE_SUFFIXES
from upreel.frames import Size
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video import limits
from upreel.video.charsets import as_utf8
from upreel.video.machine_faults import raise_unless_damaged, require_spare_memory

Packet: TypeAlias = "av.Packet[Any]"

# Only self-contained formats: playlists, concat scripts and file patterns would open other files.
_DEMUXERS = (
    "apng,asf,av1,avi,bink,cavsvideo,dhav,dirac,dnxhd,dv,flic,flv,gif,gxf,h261,h263,h264,hevc,ivf,live_flv,"
    "m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,nsv,nut,nuv,obu,ogg,rm,smk,swf,ty,vc1,vvc,wtv,"
    "yuv4mpegpipe,aac,ac3,aiff,flac,mp3,wav,"
    "caf,dts,eac3,truehd,w64,wv,ass,microdvd,sami,srt,subviewer,sup,webvtt"
)
OPEN_OPTIONS = {
    "format_whitelist": _DEMUXERS,
    "protocol_whitelist": "file",
    # A DVD lists no streams, so a subtitle track is found only by reading as far as its first line.
    "probesize": str(100 * 10**6),
    "analyzeduration": str(120 * av.time_base),
}

_MOST_ERRORS_IN_A_ROW = 100
# PyAV 18 refuses a file whose tags are not UTF-8 unless it is told this. PyAV 19 needs no telling.
_LENIENT = {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}


@dataclass(frozen=True)
class MediaFile:
    """A file of streams, as PyAV and the FFmpeg program each open it."""

    path: Path
    charset: str | None = None
    """Set for a text file of subtitles that must be recoded."""
    extents: tuple[Extent, ...] = ()
    """If there are any, they are read in place of the file, end to end."""
    languages: tuple[tuple[int, str], ...] = ()
    """By their ids, the streams that a disc plays. Any others are marked to be discarded."""
    palette: str = ""
    """The colours of a disc's subtitles, as FFmpeg takes them."""

    def open(self) -> InputContainer:
        options = self.input_options
        file = options.pop("i")
        recoded = io.BytesIO(as_utf8(self.path.read_bytes(), self.charset)) if self.charset else None
        container, languages = open_container(recoded or file, options), dict(self.languages)
        for stream in container.streams if languages else ():
            if languages.get(stream.id):
                stream.metadata["language"] = languages[stream.id]
            elif stream.type == "subtitle" and stream.id not in languages:
                stream.discard = Discard.all
        return container

    @property
    def input_options(self) -> dict[str, str]:
        if not self.extents:
            return OPEN_OPTIONS | {"i": url(self.path)}
        parts = [f"subfile,,start,{start},end,{end},,:{url(Path(path))}" for path, start, end in self.extents]
        listing = os.fsencode("\n".join(re.sub(r"[\\'\s]", r"\\\g<0>", part) for part in parts))
        whitelists = {"format_whitelist": "mpeg,mpegts", "protocol_whitelist": "concatf,data,file,subfile"}
        inline = f"data:text/plain;base64,{base64.b64encode(listing).decode()}"
        return OPEN_OPTIONS | whitelists | {"i": f"concatf:{inline}"}


def url(path: Path) -> str:
    """A `file:` URL, so that FFmpeg never reads a name as an option or a protocol."""
    return f"file:{path.absolute()}"


def open_container(file: str | IO[bytes], options: dict[str, str] | None = None) -> InputContainer:
    """`av.open` for reading, with tags that come out alike from PyAV 18 and 19."""
    try:
        container: InputContainer = av.open(file, "r", container_options=options, **_LENIENT)  # type: ignore[call-overload]
    except av.FFmpegError as error:
        raise_unless_damaged(error, _path_of(file) if isinstance(file, str) else None)
        raise
    require_spare_memory()  # Without it, FFmpeg stops looking for streams and reports nothing.
    for tags in (container.metadata, *(stream.metadata for stream in container.streams)):
        tidy = {as_text(key): as_text(_one_value(key, value)) for key, value in tags.items()}
        tags.clear()
        tags.update(tidy)
    return container


def _path_of(url: str) -> Path | None:
    return Path(url.removeprefix("file:")) if url.startswith("file:") else None


def as_text(raw: str) -> str:
    """A tag or a file's name, with any bytes that are not UTF-8 replaced, so that JSON can hold it."""
    return raw.encode(errors="surrogateescape").decode(errors="replace")


def _one_value(key: str, value: str) -> str:
    """A MOV can hold a tag in several boxes, and PyAV 19's FFmpeg joins their values with semicolons."""
    if key == "creation_time":  # The boxes spell one time in different ways.
        return value.rpartition(";")[2]
    first = value.partition(";")[0]
    return first if set(value.split(";")) == {first} else value


def is_broadcast(container: Container) -> bool:
    """Whether the format allows timestamp discontinuities, as TS and VOB do."""
    return _has_flag(container, Flags.ts_discont)


def is_bare_stream(container: InputContainer) -> bool:
    """Whether the format has no index or reliable duration, so that seeking must go by byte offset."""
    return is_broadcast(container) or _has_flag(container, Flags.no_timestamps)


def _has_flag(container: Container, flag: Flags) -> bool:
    return bool(container.format.flags & flag.value)


def codec_of(stream: Stream | None) -> str:
    return stream.codec_context.codec.canonical_name if stream and stream.codec_context else "unknown"


def extradata_of(stream: Stream | None) -> bytes:
    """The codec's headers."""
    return (stream and stream.codec_context and stream.codec_context.extradata) or b""


def read_chapters(container: InputContainer) -> Iterator[tuple[int, int, dict[str, str]]]:
    """Each one's start and end in ticks, and its tags."""
    for chapter in container.chapters():
        unit = (chapter["time_base"] or 0) * TICKS_PER_SECOND
        yield round(chapter["start"] * unit), round(chapter["end"] * unit), chapter["metadata"]


def text_of(packet: Packet) -> bytes:
    """A text subtitle. Timed text has a length before it, unless that is damaged, and styles after it."""
    data = bytes(packet)
    if codec_of(packet.stream) != "mov_text":
        return data
    end = 2 + int.from_bytes(data[:2])
    return data[2:end] if end <= len(data) else b""


def is_text_file(path: Path) -> bool:
    """Of subtitles. A `.sub` with an index beside it holds a DVD's pictures."""
    suffix = path.suffix.lower()
    is_microdvd = suffix == ".sub" and not path.with_suffix(".idx").exists()
    return is_microdvd or suffix in {*TEXT_SUBTITLE_SUFFIXES, ".sbv", ".txt"}


def size_of(video: av.VideoStream) -> Size:
    return Size(video.codec_context.width, video.codec_context.height)


def is_cover(stream: Stream) -> bool:
    return stream.type == "video" and bool(stream.disposition & Disposition.attached_pic)


def main_video(source: object, container: InputContainer) -> av.VideoStream:
    """The stream to restore: the default one, else the largest. Messages name `source`."""
    attachments = len(container.streams.attachments)
    limits.check_streams(source, tracks=len(container.streams) - attachments, attachments=attachments)
    videos = [stream for stream in container.streams.video if not is_cover(stream)]
    if not videos:
        raise SourceError(f"{source}: it holds no video; give a file with moving pictures")
    readable = [stream for stream in videos if stream.codec_context]
    if not readable:
        raise SourceError(f"{source}: its video is in a codec that FFmpeg cannot decode; convert it first")
    video = max(readable, key=_prominence)
    limits.check_size(source, size_of(video))
    return video


def _prominence(video: av.VideoStream) -> tuple[bool, bool, int]:
    may_be_a_poster = codec_of(video) in ("mjpeg", "png")
    return not may_be_a_poster, bool(video.disposition & Disposition.default), size_of(video).pixels


def read_packets(container: InputContainer, *streams: Stream) -> Iterator[Packet]:
    """The non-empty packets of these streams, or of all, from the container's current position."""
    errors = position = 0
    file = _path_of(container.name)
    while errors < _MOST_ERRORS_IN_A_ROW:
        try:
            for packet in container.demux(streams):
                if packet.size:
                    errors, position = 0, packet.pos or position
                    yield packet
            break
        except IndexError:  # At the end, PyAV looks up streams that began too late for it to list.
            break
        except av.FFmpegError as error:
            raise_unless_damaged(error, file, position)
            errors += 1
    require_spare_memory()  # A demuxer may skip what it cannot allocate, as far as the end of the file.
