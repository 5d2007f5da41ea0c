"""The source's streams: how its video is decoded, and which other tracks go into the output."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from upreel.formats import Since, Value
from upreel.frames import Siting
from upreel.plan.picture import Parity
from upreel.plan.series import Series

BITMAP_SUBTITLES = ("dvb_subtitle", "dvd_subtitle", "hdmv_pgs_subtitle", "xsub")
COVER_TYPES = {"mjpeg": "jpeg", "png": "png", "bmp": "bmp", "gif": "gif", "tiff": "tiff", "webp": "webp"}


class PacketRef(NamedTuple):
    """A packet of the video stream, described so that it can be found again."""

    number: int = 0
    position: int = -1
    """Its byte offset in the file, or -1 if the container does not say."""
    size: int = 0
    dts: int = 0
    """Its decoding time, in the stream's time base."""


class SeekPoints(Value):
    """Key frames at which decoding may start: each one's number, checksum and `PacketRef`, by column."""

    source_frames: Series = Series()
    checksums: Series = Series()
    packet_refs: tuple[Series, ...] = Field((), alias="landmarks")

    def packet_ref(self, seek_point: int) -> PacketRef:
        return PacketRef(*(part[seek_point] for part in self.packet_refs))


class DecodePlan(Value):
    """How to decode the source so that it gives the same source frames every time."""

    demuxer: str | None
    """None for stills."""
    stream: int = 0
    codec: str
    start: PacketRef = PacketRef()
    """Source frames are counted from this packet."""
    seek_points: SeekPoints = Field(SeekPoints(), alias="entries")
    damaged: bool = False
    first_field: Annotated[Parity | None, Since(2)] = None
    """Set if each field is coded as a picture, so that pairs of them must be woven."""
    siting: Annotated[Siting | None, Since(2)] = None
    """Where the chroma is tagged as lying, if that is not usual for the codec."""
    suffix: Annotated[str | None, Since(2)] = None
    """Set if only the stills with this suffix are frames."""


class Chapter(NamedTuple):
    start_ticks: int
    title: str


class Cue(NamedTuple):
    """A subtitle, timed in the output."""

    start_ticks: int
    end_ticks: int
    text: str


class Resampling(Value):
    """What converting a track's sound must put right."""

    sample_rate: int | None = None
    layout: str | None = None
    """Set if the source's format changes on the way."""
    relabel: bool = False
    """Its channels are given the usual layout for their number."""
    stretch: int = 0
    """The most samples a second to add or drop, to follow timestamps that drift."""
    restamp: bool = False
    """Its timestamps are useless, so it is timed by counting samples."""


class Track(Value):
    """A stream, other than the video, that goes into the output."""

    stream: int
    kind: Literal["audio", "subtitle", "cover", "attachment"]
    codec: str
    encoder: str | None = None
    """None means stream copy."""
    language: str | None = None
    channels: int = 0
    dispositions: tuple[str, ...] = ()
    splices: tuple[tuple[int, int], ...] = ()
    """Timestamp discontinuities: from this packet on, add this many ticks."""
    broken_packets: tuple[int, ...] = ()
    end_ticks: int | None = None
    """When its last packet ends in the output; None if the output holds none of it."""
    sidecar: Annotated[int | None, Since(2)] = None
    """The place of its file in `Options.sidecars`, if it is not in the source."""
    resampling: Annotated[Resampling | None, Since(2)] = None
    charset: Annotated[str | None, Since(2)] = None
    """What its text is in, if not UTF-8."""
    cues: Annotated[tuple[Cue, ...], Since(2)] = ()
    """Its subtitles, if they come from no stream but from the video's closed captions."""

    @property
    def is_bitmap(self) -> bool:
        return self.codec in BITMAP_SUBTITLES
