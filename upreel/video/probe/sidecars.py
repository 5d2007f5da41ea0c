"""Sound and subtitle files that go with a source."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import av
from av.container import InputContainer
from av.stream import Stream

from upreel.callbacks import OnFrames
from upreel.errors import SourceError
from upreel.languages import language_in_name
from upreel.options import Options
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video import limits
from upreel.video.charsets import guess_charset, is_utf8
from upreel.video.probe.clocks import Clocks
from upreel.video.probe.packet_logs import Activity, AudioLog, PacketLog, SubtitleLog
from upreel.video.read.container import MediaFile, is_text_file, read_packets

_PACKETS_PER_REPORT = 2000
_MOST_TEXT_MEGABYTES, _MOST_TEXT_LINES = 100, 10**6


@dataclass(frozen=True)
class Sidecar:
    path: Path
    streams: list[Stream]
    """Those of the kind that it was given for. There are none if it cannot be read."""
    charset: str | None
    """What its text is in, if not UTF-8."""
    language: str | None = None
    """As its name gives it."""
    seconds: float = 0
    """The length that a sound file's header gives."""
    offset_ticks: int = 0
    note: str | None = None
    """What the user should know of how it is used."""

    def index(self, start_ticks: int, on_frames: OnFrames) -> dict[int, Activity]:
        """Each stream's activity, on the timeline of a source that starts at `start_ticks`."""
        if not self.streams:
            return {}
        start_ticks += self.offset_ticks
        container, clocks = self.streams[0].container, Clocks(broadcast=False)
        assert isinstance(container, InputContainer)
        logs: dict[int, PacketLog] = {
            stream.index: AudioLog(stream, clocks)
            if isinstance(stream, av.AudioStream)
            else SubtitleLog(stream, clocks.add())
            for stream in self.streams
        }
        for number, packet in enumerate(read_packets(container, *self.streams)):
            logs[packet.stream_index].add(packet)
            if number % _PACKETS_PER_REPORT == 0:
                on_frames(0)
        start = (container.start_time or 0) / av.time_base if self.streams[0].type == "audio" else 0
        shift_ticks = start_ticks - round(start * TICKS_PER_SECOND)
        return {index: log.activity().shifted(shift_ticks) for index, log in logs.items()}


class _Unreadable(Exception):
    """The message says why."""


def open_sidecars(source: Path, options: Options, stack: ExitStack) -> list[Sidecar]:
    """In the order of `Options.sidecars`. They stay open until `stack` closes."""
    sidecars = []
    for path in map(Path, options.sound_files):
        try:
            sound = _open_sidecar(path, source, "audio", stack)
        except _Unreadable as reason:
            raise SourceError(f"{path}: {reason}; replace it, or give --audio off") from None
        sidecars.append(replace(sound, offset_ticks=round(options.audio_offset * TICKS_PER_SECOND)))
    for path in map(Path, options.subtitle_files):
        try:
            sidecars.append(_open_sidecar(path, source, "subtitle", stack))
        except _Unreadable as reason:
            # Stray subtitles that merely lie with the source are not worth failing its job for.
            if path.parent != source and not path.name.lower().startswith(f"{source.stem.lower()}."):
                raise SourceError(f"{path}: {reason}; check that it is such a file") from None
            sidecars.append(Sidecar(path, [], None, note=f"{path.name} will be left out: {reason}"))
    return sidecars


def _open_sidecar(path: Path, source: Path, kind: Literal["audio", "subtitle"], stack: ExitStack) -> Sidecar:
    unreadable = _Unreadable(f"no {'sound' if kind == 'audio' else 'subtitles'} can be read from it")
    language = language_in_name(path.stem, source.stem)
    try:
        charset = _charset_of(path, language) if is_text_file(path) else None
        container = stack.enter_context(MediaFile(path, charset).open())
    except av.FFmpegError:
        raise unreadable from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SourceError(f"{path}: {error.strerror}; check the path") from None
    limits.check_streams(path, tracks=len(container.streams), attachments=0)
    seconds = (container.duration or 0) / av.time_base if kind == "audio" else 0
    limits.check_length(path, seconds=seconds)
    if streams := [stream for stream in container.streams if stream.type == kind]:
        return Sidecar(path, streams, charset, language, seconds)
    raise unreadable


def _charset_of(path: Path, language: str | None) -> str | None:
    """FFmpeg holds the whole of a text in memory, so one that is past the limits never reaches it."""
    is_too_large = path.stat().st_size > _MOST_TEXT_MEGABYTES * 10**6
    if is_too_large or (text := path.read_bytes()).count(b"\n") > _MOST_TEXT_LINES:
        raise _Unreadable(
            f"it is past the limit of {_MOST_TEXT_MEGABYTES} MB and {_MOST_TEXT_LINES:,} lines for subtitles"
        )
    return None if is_utf8(text) and b"\0" not in text else guess_charset(text, language)
