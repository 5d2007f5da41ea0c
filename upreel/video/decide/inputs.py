"""One interface for planning over the two kinds of source: a file, and a folder of stills."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from av.container import InputContainer

from upreel.callbacks import OnFrames
from upreel.options import Options
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video.decide.streams.tracks import Tracks
from upreel.video.probe.header import Header, file_header, stills_header
from upreel.video.probe.packet_index import PacketIndex, index_packets, index_stills
from upreel.video.probe.sequence import survey_sequence
from upreel.video.read.source import main_video, open_source, refuse_disc

_KeptIndex = dict[object, tuple[float, PacketIndex]]
"""At most one file's packet index, and how many seconds it covers."""
_kept_index: ContextVar[_KeptIndex | None] = ContextVar("kept_index", default=None)


@contextmanager
def reusing_packet_index(kept: _KeptIndex) -> Iterator[None]:
    """Plans made in this block leave their packet index in `kept`, and reuse one that reaches far enough.

    Indexing reads the file from its start, which a live preview cannot repeat for each change of a setting.
    A job must not do this: its plan would depend on what had been planned before.
    """
    token = _kept_index.set(kept)
    try:
        yield
    finally:
        _kept_index.reset(token)


class VideoFile:
    def __init__(self, path: Path, container: InputContainer, options: Options) -> None:
        self._path, self._container, self._options = path, container, options
        self._video = main_video(path, container)
        self.header: Header = file_header(path, container, self._video)

    def packet_index(self, on_frames: OnFrames) -> PacketIndex:
        options = self._options
        # At another rate, the file's own times do not tell which part of it is wanted.
        start, duration = (0, None) if options.source_fps else (options.start, options.duration)
        index = self._index((start, start + (duration or math.inf)), on_frames)
        return index.of_fields() if self.header.decode_plan.first_field else index

    def _index(self, seconds: tuple[float, float], on_frames: OnFrames) -> PacketIndex:
        kept, status = _kept_index.get(), self._path.stat()
        file = (self._path, status.st_size, status.st_mtime_ns)
        if kept and file in kept and kept[file][0] >= seconds[1]:
            return kept[file][1]
        index = index_packets(self._path, self._container, self._video, seconds, on_frames)
        if kept is not None:
            kept.clear()
            kept[file] = seconds[1], index
        return index

    def add_tracks(self, tracks: Tracks, packet_index: PacketIndex) -> None:
        """With no sound file for `--audio-offset` to move, it moves the source's own sound."""
        offset = 0 if self._options.sound_files else round(self._options.audio_offset * TICKS_PER_SECOND)
        sound = {stream.index for stream in self._container.streams.audio}
        activities = {
            index: activity.shifted(offset if index in sound else 0)
            for index, activity in packet_index.activities.items()
        }
        tracks.add_source(self._container, self._video.index, activities)


class Stills:
    def __init__(self, folder: Path, options: Options) -> None:
        self._sequence = survey_sequence(folder, options.source_fps)
        self.header: Header = stills_header(folder, self._sequence)

    def packet_index(self, on_frames: OnFrames) -> PacketIndex:
        return index_stills(self._sequence.count, self._sequence.rate)

    def add_tracks(self, tracks: Tracks, packet_index: PacketIndex) -> None:
        """Stills have no streams of their own."""


@contextmanager
def open_input(source: Path, options: Options) -> Iterator[VideoFile | Stills]:
    refuse_disc(source)
    if source.is_dir():
        yield Stills(source, options)
    else:
        with open_source(source) as container:
            yield VideoFile(source, container, options)
