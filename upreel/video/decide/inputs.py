"""One interface for planning over the two kinds of source: a file, and a folder of stills."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from av.container import InputContainer

from upreel.callbacks import OnFrames
from upreel.options import Options
from upreel.plan.streams import DecodePlan
from upreel.plan.timeline import Span
from upreel.video.decide.tracks import Tracks, plan_tracks
from upreel.video.probe.header import Header, probe_header
from upreel.video.probe.packet_index import PacketIndex, index_packets, index_stills
from upreel.video.read.source import codec_of, main_video, open_source, refuse_disc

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
    def __init__(self, path: Path, container: InputContainer) -> None:
        self._path, self._container = path, container
        self._video = main_video(path, container)

    def header(self) -> Header:
        video = self._video
        decode_plan = DecodePlan(
            demuxer=self._container.format.name, stream=video.index, codec=codec_of(video)
        )
        return probe_header(self._path, decode_plan, video)

    def packet_index(self, options: Options, on_frames: OnFrames) -> PacketIndex:
        seconds = options.start + (options.duration or math.inf)
        kept, status = _kept_index.get(), self._path.stat()
        file = (self._path, status.st_size, status.st_mtime_ns)
        if kept and file in kept and kept[file][0] >= seconds:
            return kept[file][1]
        index = index_packets(self._path, self._container, self._video, seconds, on_frames)
        if kept is not None:
            kept.clear()
            kept[file] = seconds, index
        return index

    def tracks(self, options: Options, packet_index: PacketIndex, span: Span) -> Tracks:
        return plan_tracks(self._container, self._video.index, packet_index.activities, span, options)


class Stills:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._packet_index = index_stills(folder)

    def header(self) -> Header:
        return probe_header(self._folder, DecodePlan(demuxer=None, codec="stills"), video=None)

    def packet_index(self, options: Options, on_frames: OnFrames) -> PacketIndex:
        return self._packet_index

    def tracks(self, options: Options, packet_index: PacketIndex, span: Span) -> Tracks:
        return Tracks()


@contextmanager
def open_input(source: Path) -> Iterator[VideoFile | Stills]:
    refuse_disc(source)
    if source.is_dir():
        yield Stills(source)
    else:
        with open_source(source) as container:
            yield VideoFile(source, container)
