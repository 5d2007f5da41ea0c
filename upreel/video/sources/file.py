"""A source that is one file of streams."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from upreel.callbacks import OnFrames
from upreel.carriers.dvd import is_scrambled
from upreel.carriers.extents import Extent
from upreel.errors import SourceError
from upreel.options import Options
from upreel.plan.decoding import DecodePlan
from upreel.video.machine_faults import raise_if_machine_fault
from upreel.video.orientation import stated_pixel_aspect
from upreel.video.probe.header import Header, file_header
from upreel.video.probe.packet_index import PacketIndex, index_packets
from upreel.video.probe.recordings import Recording
from upreel.video.read.container import MediaFile, main_video
from upreel.video.read.decoder import Decoder, frames_from
from upreel.video.read.stills import Still
from upreel.video.sources.source import Claims, Probe, Source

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


class Notes(NamedTuple):
    """What a disc's or a card's own files say of a video. Places are bytes of its `media`."""

    seconds: float = 0
    aspect: Fraction | None = None
    chapters: Sequence[int] = ()
    recordings: Mapping[int, datetime | None] = {}
    warnings: tuple[str, ...] = ()

    def on_header(self, header: Header) -> Header:
        if self.aspect:
            pixel_aspect = self.aspect / Fraction(*header.format.size)
            header = replace(header, pixel_aspect=pixel_aspect, container_overrides_aspect=True)
        return replace(header, warnings=(*self.warnings, *header.warnings))

    def on_packets(self, index: PacketIndex) -> PacketIndex:
        noted = {index.packet_at(place): began for place, began in self.recordings.items()}
        # A clock in the video may first be read a few packets into its file.
        in_video = {packet: began for packet, began in index.recordings if began not in noted.values()}
        return replace(
            index,
            # Cells and clips start their clocks and counters afresh. Decoding finds any real damage.
            clock_jumps=0 if self.seconds else index.clock_jumps,
            damaged=index.damaged and not self.seconds,
            recordings=tuple(map(Recording._make, sorted((noted | in_video).items()))),
            chapters={index.packet_at(place): f"Chapter {n}" for n, place in enumerate(self.chapters, 1)},
        )


class VideoFile(Source):
    has_timestamps = True

    @property
    def media(self) -> MediaFile:
        return MediaFile(self.path)

    @property
    def notes(self) -> Notes:
        return Notes()

    def files(self) -> list[Path]:
        return [self.path]

    def open(self) -> InputContainer:
        """Refuses what is plainly not a video."""
        if not (self.media.extents or read_extent(str(self.path), 0, 1)):
            raise SourceError(f"{self}: the file is empty; copy or download it again")
        try:
            return self.media.open()
        except av.FFmpegError:
            raise SourceError(
                f"{self}: this is not a video file, or is too damaged to open; check that it plays, "
                "and if it is a playlist give the videos that it lists"
            ) from None

    def claims(self) -> Claims:
        with self.open() as container:
            seconds = self.notes.seconds or (container.duration or 0) / av.time_base
            videos = container.streams.video
            rate = videos[0].average_rate if videos else None
            return Claims(seconds, seconds * float(rate or 0), dict(container.metadata))

    def poster(self) -> tuple[Still, float]:
        # A short transport stream may have no key frame after the seek, so its start is tried too.
        for seeks in (True, False):
            with self.open() as container:
                video, length = main_video(self, container), container.duration or 0
                try:
                    if seeks and length:
                        container.seek((container.start_time or 0) + length // 3)
                    frame = next(container.decode(video))
                    pixel_aspect = stated_pixel_aspect(video, frame, container.metadata)
                    return Still(frame, pixel_aspect), self.notes.seconds or length / av.time_base
                except (av.FFmpegError, StopIteration) as error:
                    raise_if_machine_fault(error)
        raise SourceError(f"{self}: no picture in it can be decoded; check that it plays")

    def probe(self, options: Options, stack: ExitStack) -> Probe:
        container = stack.enter_context(self.open())
        video = main_video(self, container)
        header = self.notes.on_header(file_header(self, self.media, container, video))
        # At another rate, the file's own times do not tell which part of it is wanted.
        start, duration = (0, None) if options.source_fps else (options.start, options.duration)
        seconds = start, start + (duration or math.inf)

        def index(on_frames: OnFrames) -> PacketIndex:
            kept, status = _kept_index.get(), self.path.stat()
            key = (self, status.st_size, status.st_mtime_ns)
            if kept and key in kept and kept[key][0] >= seconds[1]:
                return kept[key][1]
            packets = self.notes.on_packets(index_packets(self, container, video, seconds, on_frames))
            if header.decode_plan.first_field:  # Each field has a packet, so a frame lasts for two.
                packets = replace(packets, duration_ticks=2 * packets.duration_ticks)
            if kept is not None:
                kept.clear()
                kept[key] = seconds[1], packets
            return packets

        return Probe(header, index, container)

    def decode(self, decode_plan: DecodePlan) -> Generator[tuple[av.VideoFrame | None, Fraction]]:
        decoder = Decoder(self.media, decode_plan)
        with closing(decoder.frames(decode_plan.start)) as frames:
            yield from ((frame, decoder.pixel_aspect) for frame in frames)

    def frames_from(self, decode_plan: DecodePlan, first: int) -> Generator[av.VideoFrame]:
        return frames_from(self.media, decode_plan, first)


def whole(file: Path) -> Extent:
    return Extent(str(file), 0, file.stat().st_size)


def read_extent(path: str, start: int, end: int) -> bytes:
    with Path(path).open("rb") as file:
        file.seek(start)
        return file.read(end - start)


def check_not_scrambled(source: Source, extents: Sequence[Extent]) -> None:
    if is_scrambled(extents, read_extent):
        raise SourceError(f"{source}: it is scrambled against copying (CSS), and upreel decrypts nothing")
