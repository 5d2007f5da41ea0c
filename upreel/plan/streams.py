"""The source's streams: how its video is decoded, and which other tracks go into the output."""

from typing import Literal, NamedTuple

from pydantic import Field

from upreel.options import Value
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

    @property
    def is_bitmap(self) -> bool:
        return self.codec in BITMAP_SUBTITLES
