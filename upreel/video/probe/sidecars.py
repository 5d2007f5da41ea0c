"""Sound and subtitle files that go with a source."""

import io
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import av
from av.container import InputContainer
from av.stream import Stream

from upreel.callbacks import OnFrames
from upreel.errors import SourceError
from upreel.file_kinds import TEXT_SUBTITLE_SUFFIXES
from upreel.options import Options
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video import limits
from upreel.video.languages import as_utf8, guess_charset, is_utf8, language_in_name
from upreel.video.probe.clocks import Clocks
from upreel.video.probe.packet_logs import Activity, AudioLog, PacketLog, SubtitleLog
from upreel.video.read.container import open_container
from upreel.video.read.source import OPEN_OPTIONS, open_file, read_packets

_PACKETS_PER_REPORT = 2000
_MOST_TEXT_BYTES = 100 * 10**6


@dataclass(frozen=True)
class Sidecar:
    path: Path
    streams: list[Stream]
    """Those of the kind that it was given for. There are none if it cannot be read."""
    charset: str | None
    """What its text is in, if not UTF-8."""
    offset_ticks: int = 0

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
        return {
            index: log.activity().shifted(start_ticks - round(start * TICKS_PER_SECOND))
            for index, log in logs.items()
        }


def open_sidecars(source: Path, options: Options, stack: ExitStack) -> list[Sidecar]:
    """In the order of `Options.sidecars`. They stay open until `stack` closes."""
    sounds = [_open_sidecar(Path(file), "audio", stack) for file in options.sound_files]
    subtitles = [_open_sidecar(Path(file), "subtitle", stack) for file in options.subtitle_files]
    for sound in sounds:
        if not sound.streams:
            raise SourceError(f"{sound.path}: no sound can be read from it; replace it, or give --audio off")
    for each in subtitles:
        # Stray subtitles that merely lie with the source are not worth failing its job for.
        is_stray = each.path.parent == source or each.path.name.lower().startswith(f"{source.stem.lower()}.")
        if not each.streams and not is_stray:
            raise SourceError(f"{each.path}: no subtitles can be read from it; check that it is such a file")
    offset_ticks = round(options.audio_offset * TICKS_PER_SECOND)
    return [*(replace(sound, offset_ticks=offset_ticks) for sound in sounds), *subtitles]


def _open_sidecar(path: Path, kind: Literal["audio", "subtitle"], stack: ExitStack) -> Sidecar:
    try:
        container, charset = _open(path)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SourceError(f"{path}: {error.strerror}; check the path") from None
    except av.FFmpegError:
        return Sidecar(path, [], None)
    stack.enter_context(container)
    limits.check_streams(path, tracks=len(container.streams), attachments=0)
    limits.check_length(path, seconds=(container.duration or 0) / av.time_base)
    return Sidecar(path, [stream for stream in container.streams if stream.type == kind], charset)


def _open(path: Path) -> tuple[InputContainer, str | None]:
    if path.suffix.lower() not in TEXT_SUBTITLE_SUFFIXES or path.stat().st_size > _MOST_TEXT_BYTES:
        return open_file(path), None
    text = path.read_bytes()
    charset = None if is_utf8(text) else guess_charset(text, language_in_name(path.stem))
    return open_container(io.BytesIO(as_utf8(text, charset)), OPEN_OPTIONS), charset
