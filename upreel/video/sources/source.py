"""What every kind of source offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import ClassVar, NamedTuple

from av import VideoFrame
from av.container import InputContainer

from upreel.callbacks import OnFrames
from upreel.options import Options
from upreel.plan.decoding import DecodePlan
from upreel.plan.streams import Resampling, Track, TrackKey
from upreel.video.probe.header import Header
from upreel.video.probe.packet_index import PacketIndex
from upreel.video.read.container import MediaFile, is_text_file
from upreel.video.read.stills import Still


class Claims(NamedTuple):
    """What the header says, with 0 where it is silent. Good enough for an estimate, never for a job."""

    seconds: float
    frames: float
    tags: Mapping[str, str]


class Probe(NamedTuple):
    """A source that is open for planning."""

    header: Header
    index_packets: Callable[[OnFrames], PacketIndex]
    container: InputContainer | None


@dataclass(frozen=True)
class Source(ABC):
    """It holds nothing open, so it can be sent to another process. Messages name it by `str`."""

    path: Path
    has_timestamps: ClassVar[bool]

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        """What its owner called it."""
        return self.path.stem

    @property
    def media(self) -> MediaFile | None:
        """What holds its other streams, its tags and its chapters, if it has any."""
        return None

    @abstractmethod
    def files(self) -> list[Path]:
        """Every file that belongs to it."""

    @abstractmethod
    def claims(self) -> Claims: ...

    @abstractmethod
    def poster(self) -> tuple[Still, float]:
        """A picture from about a third of the way in, and the seconds that the source claims to last."""

    @abstractmethod
    def probe(self, options: Options, stack: ExitStack) -> Probe:
        """Read the header, or refuse the source. It stays open until `stack` closes."""

    @abstractmethod
    def decode(self, decode_plan: DecodePlan) -> Generator[tuple[VideoFrame | None, Fraction]]:
        """As `Decoder.frames` from the plan's start, with the pixel aspect that the bitstream gives."""

    @abstractmethod
    def frames_from(self, decode_plan: DecodePlan, first: int) -> Generator[VideoFrame]:
        """The planned source frames from number `first` on."""


class StandIn(NamedTuple):
    """A file of one track's mended sound, and the time in the source at which it starts."""

    path: Path
    start_ticks: int


class TrackFiles(NamedTuple):
    """The files that an output's tracks come from."""

    source: Source
    sidecars: tuple[Path, ...] = ()
    stand_ins: Mapping[TrackKey, StandIn] = {}

    def played(self, track: Track) -> tuple[MediaFile, Track]:
        """The file that the output takes a track from, and the track as it is in that file."""
        if not (track.mended and track.resampling and (stand_in := self.stand_ins.get(track.key))):
            return self.file_of(track), track
        rest = Resampling(sample_rate=track.resampling.sample_rate, relabel=track.resampling.relabel)
        path, start_ticks = stand_in
        own = track.replace(stream=0, splices=((0, start_ticks),), broken_packets=(), resampling=rest)
        return MediaFile(path), own

    def file_of(self, track: Track) -> MediaFile:
        if track.sidecar is not None:
            path = self.sidecars[track.sidecar]
            return MediaFile(path, track.charset if is_text_file(path) else None)
        assert self.source.media
        return self.source.media
