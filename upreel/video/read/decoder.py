"""Frame-accurate decoding, from the start or from any seek point.

Seeking is inexact and timestamps can repeat, so neither is trusted. A seek only gets near; the packet is
then identified by its position and size, and its decoded frame by a checksum.
"""

import errno
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from itertools import chain, islice

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard

from upreel.plan.decoding import DecodePlan, PacketRef
from upreel.video.machine_faults import decode_pictures
from upreel.video.orientation import pixel_aspect_of
from upreel.video.pixels import rows_of
from upreel.video.read.container import MediaFile, Packet, is_bare_stream, read_packets
from upreel.video.read.fields import woven

QUANTISED_CODECS = {
    "mpeg1video",
    "mpeg2video",
    "mpeg4",
    "h263",
    "flv1",
    "msmpeg4v3",
    "msmpeg4v2",
    "wmv1",
    "wmv2",
}
"""Their frames come with quantisers on one scale, and none of them smooths its own blocks."""

_SEEK_MARGIN_BYTES = 2**18
_MOST_LEADING_FRAMES = 32
_SEEK_POINTS_TO_TRY = 3


def checksum(frame: av.VideoFrame) -> int:
    """A 16-bit checksum of a few rows of the first plane."""
    plane = frame.planes[0]
    if plane.line_size < 0:  # Stored bottom up, which only codecs without prediction do.
        return 0
    row_bytes = plane.width // 8 if frame.format.is_bit_stream else plane.width
    return zlib.crc32(rows_of(plane)[:: max(1, plane.height // 32), :row_bytes].tobytes()) & 0xFFFF


class Decoder:
    def __init__(self, file: MediaFile, decode_plan: DecodePlan) -> None:
        self._file, self._decode_plan = file, decode_plan
        self._pixel_aspect: Fraction | None = None

    @property
    def pixel_aspect(self) -> Fraction:
        """As of the latest key frame, or before one, of the first frame. PyAV's frames do not carry it."""
        return self._pixel_aspect or Fraction(1)

    def frames(self, start: PacketRef) -> Generator[av.VideoFrame | None]:
        """Decode from `start`, giving None for a bad packet. A frame's `pts` is its packet's number."""
        for seek in (True, False) if start.number and start.position >= 0 else (False,):
            with self._file.open() as container:
                stream = self._prepare(container)
                if seek:
                    packets = _seek(container, stream, start)
                else:
                    packets = islice(read_packets(container, stream), start.number, None)
                if first := next(packets, None):
                    pictures = self._decode(stream, chain([first], packets), start.number)
                    codec, first_field = self._decode_plan.codec, self._decode_plan.first_field
                    yield from woven(pictures, codec, first_field) if first_field else pictures
                    return

    def _prepare(self, container: InputContainer) -> av.VideoStream:
        stream = container.streams[self._decode_plan.stream]
        assert isinstance(stream, av.VideoStream)
        for other in container.streams:
            other.discard = Discard.default if other is stream else Discard.all
        # Threaded error concealment is not deterministic.
        stream.codec_context.thread_count = 1 if self._decode_plan.damaged else self._decode_plan.threads
        stream.codec_context.thread_type = "AUTO"
        if self._decode_plan.codec in QUANTISED_CODECS:
            stream.codec_context.options["export_side_data"] = "venc_params"
        return stream

    def _decode(
        self, stream: av.VideoStream, packets: Iterator[Packet], first_number: int
    ) -> Iterator[av.VideoFrame | None]:
        for number, packet in enumerate(chain(packets, [None]), first_number):
            if packet is not None:
                packet.pts = packet.dts = number
            try:
                frames = decode_pictures(stream.codec_context, packet)
            except av.FFmpegError:
                yield None
                continue
            if any(frame.key_frame or not self._pixel_aspect for frame in frames):
                self._pixel_aspect = pixel_aspect_of(stream.codec_context) or Fraction(1)
            yield from frames


def _seek(container: InputContainer, stream: av.VideoStream, start: PacketRef) -> Iterator[Packet]:
    """The packets from `start` on, or none if seeking does not lead to it."""
    with suppress(av.FFmpegError):
        if is_bare_stream(container):
            container.seek(max(0, start.position - _SEEK_MARGIN_BYTES), unsupported_byte_offset=True)
        else:
            container.seek(start.dts - 1, stream=stream)
    packets = read_packets(container, stream)
    for packet in packets:
        if (packet.pos, packet.size) == (start.position, start.size):
            return chain([packet], packets)
        if (packet.pos or 0) > start.position:
            break
    return iter(())


def frames_from(file: MediaFile, decode_plan: DecodePlan, first: int) -> Generator[av.VideoFrame]:
    """The source frames from number `first` on."""
    seek_points = decode_plan.seek_points
    usable = int(np.searchsorted(seek_points.source_frames.values, first, side="right"))
    for seek_point in reversed(range(max(0, usable - _SEEK_POINTS_TO_TRY), usable)):
        packet_ref = seek_points.packet_ref(seek_point)
        with closing(Decoder(file, decode_plan).frames(packet_ref)) as decoded:
            leading = islice(filter(None, decoded), _MOST_LEADING_FRAMES)
            # In an open GOP, leading frames that refer to the previous GOP come out before the key frame.
            key = next((f for f in leading if f.pts == packet_ref.number), None)
            if key and checksum(key) == seek_points.checksums[seek_point]:
                frames = chain([key], _as_planned(decoded, file, decode_plan))
                yield from islice(frames, first - seek_points.source_frames[seek_point], None)
                return
    with closing(Decoder(file, decode_plan).frames(decode_plan.start)) as decoded:
        yield from islice(_as_planned(decoded, file, decode_plan), first, None)


def _as_planned(
    decoded: Iterator[av.VideoFrame | None], file: MediaFile, decode_plan: DecodePlan
) -> Iterator[av.VideoFrame]:
    """Bad packets are passed over only if planning met some. Otherwise the frames after one would shift."""
    for frame in decoded:
        if frame:
            yield frame
        elif not decode_plan.damaged:
            raise OSError(errno.EIO, "a frame that decoded when it was planned does not now", str(file.path))
