"""How the source's video is decoded."""

from typing import Literal, NamedTuple

import numpy as np

from upreel.formats import Value
from upreel.frames import Siting
from upreel.plan.picture import Parity
from upreel.plan.series import Integers, Series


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
    packet_refs: tuple[Series, ...] = ()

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
    seek_points: SeekPoints = SeekPoints()
    threads: int = 0
    """0 suits the machine. H.264's is fixed, as it decides which frames of an open first group decode."""
    damaged: bool = False
    faults: Series = Series()
    """The source frames that have concealed errors, or that follow a packet which did not decode."""
    first_field: Parity | None = None
    """Set if each field is coded as a picture, so that pairs of them must be woven."""
    siting: Siting | None = None
    """Where the chroma is tagged as lying, if that is not usual for the codec."""
    made_by: Literal["camera", "screen recorder"] | None = None
    """Set if the tags say."""
    suffix: str | None = None
    """Set if only the stills with this suffix are frames."""

    def starts_for(self, source_frames: Integers) -> Integers:
        """For each, the latest source frame from which it can be decoded."""
        if self.demuxer is None:
            return source_frames
        points = self.seek_points.source_frames.values
        return np.append(0, points)[points.searchsorted(source_frames, "right")]
