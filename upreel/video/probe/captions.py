"""Closed captions (CEA-608) that are carried inside the video's frames."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import av

from upreel.carriers.clocks import dv_packs
from upreel.video.pixels import side_data
from upreel.video.read.container import Packet, open_container, read_packets

_CARRIERS = ("mpeg2video", "h264", "hevc")
_DV_CAPTION_PACK = 0x65
# The kinds of ATSC A/53's triplets, with the bit that marks them valid.
_FIRST_FIELD, _SECOND_FIELD, _CEA_708, _CEA_708_START = 0b100, 0b101, 0b110, 0b111
_LONGEST_708_PACKET = 128
_CHANNEL_BIT, _PARITY_BIT = 0x08, 0x80
_COMMANDS = (0x14, 0x15)
_BEGIN_CAPTIONS, _BEGIN_TEXT = (0x20, 0x25, 0x26, 0x27, 0x29), (0x2A, 0x2B)
_ERASE_DISPLAY = b"\x94\x2c"


class Caption(NamedTuple):
    channel: int
    """1 to 4, for CC1 to CC4."""
    source_frames: range
    text: str


def dv_caption_data(packet: Packet) -> bytes:
    """A DV frame's pair of bytes for each field, as A/53's triplets. All ones mean that it has none."""
    pack = dv_packs(memoryview(packet)).get(_DV_CAPTION_PACK, b"")
    pairs = {_FIRST_FIELD: pack[:2], _SECOND_FIELD: pack[2:]}
    return b"".join(bytes([kind]) + pair for kind, pair in pairs.items() if pair.strip(b"\0\x80\xff"))


class _Field:
    """Sorts one field's pairs into its two channels, which FFmpeg's decoder would mix.

    Characters go where the last control code went. Pages of text and programme data (XDS) are not captions.
    """

    def __init__(self, first_channel: int) -> None:
        self._first_channel = first_channel
        self._channel: int | None = first_channel
        self._in_text_mode: set[int | None] = set()

    def route(self, first: int, second: int) -> tuple[int, bytes] | None:
        """The pair's channel, and the pair as CC1 would have it."""
        if 0x10 <= first & 0x7F < 0x20:
            self._channel = self._first_channel + bool(first & _CHANNEL_BIT)
            if first & _CHANNEL_BIT:
                first ^= _CHANNEL_BIT | _PARITY_BIT
            if first & 0x7F in _COMMANDS and second & 0x7F in _BEGIN_TEXT:
                self._in_text_mode.add(self._channel)
            elif first & 0x7F in _COMMANDS and second & 0x7F in _BEGIN_CAPTIONS:
                self._in_text_mode.discard(self._channel)
        elif 0 < first & 0x7F < 0x10 and self._first_channel > 1:
            self._channel = None
        if self._channel is None or self._channel in self._in_text_mode:
            return None
        return self._channel, bytes([first, second])


class CaptionLog:
    """Collects each channel's byte pairs as a Scenarist (SCC) script, which FFmpeg can decode.

    Each second of a script's clock stands for one source frame, so that captions come out timed in frames.
    """

    def __init__(self, codec: str, data_by_packet: Mapping[int, bytes]) -> None:
        self._is_carrier, self._data_by_packet = codec in _CARRIERS, data_by_packet
        self._fields = {_FIRST_FIELD: _Field(1), _SECOND_FIELD: _Field(3)}
        self._scripts: dict[int, io.StringIO] = defaultdict(io.StringIO)
        self._packet = b""
        self.services: set[int] = set()
        """The CEA-708 services that are sent too. Each usually repeats a channel."""

    def add(self, frame: av.VideoFrame, source_frame: int) -> None:
        data = side_data(frame).get("A53_CC", b"") if self._is_carrier else b""
        data = data or self._data_by_packet.get(frame.pts or 0, b"")
        for kind, first, second in zip(data[::3], data[1::3], data[2::3], strict=False):
            kind &= 0b111
            if kind in (_CEA_708, _CEA_708_START):
                earlier = self._packet[:_LONGEST_708_PACKET] if kind == _CEA_708 else b""
                self._packet = earlier + bytes([first, second])
                self.services.update(_services_in(self._packet))
            field = self._fields.get(kind)
            if field and (first | second) & 0x7F and (routed := field.route(first, second)):
                self._write(source_frame, *routed)

    def finish(self, source_frame_count: int) -> tuple[Caption, ...]:
        for channel in self._scripts:
            self._write(source_frame_count, channel, _ERASE_DISPLAY)
        captions = (caption for channel in sorted(self._scripts) for caption in self._decode(channel))
        return tuple(caption for caption in captions if caption.text and caption.source_frames)

    def _write(self, source_frame: int, channel: int, pair: bytes) -> None:
        minutes, seconds = divmod(source_frame, 60)
        clock = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}:00"
        self._scripts[channel].write(f"{clock}\t{pair.hex()}\n\n")

    def _decode(self, channel: int) -> Iterator[Caption]:
        script = io.BytesIO(f"Scenarist_SCC V1.0\n\n{self._scripts[channel].getvalue()}".encode())
        with open_container(script, {"format_whitelist": "scc"}) as container:
            [stream] = container.streams.subtitles
            for packet in read_packets(container, stream):
                if shown := stream.codec_context.decode2(packet):
                    start = round((shown.pts or 0) / av.time_base)
                    frames = range(start, start + round(shown.end_display_time / 1000))
                    yield from (Caption(channel, frames, _plain(part.ass.decode())) for part in shown.rects)  # type: ignore[union-attr]


def _services_in(packet: bytes) -> Iterator[int]:
    """After a CEA-708 packet's first byte come blocks, each led by its service's number and its size."""
    at = 1
    while at < len(packet) and packet[at] >> 5:
        yield packet[at] >> 5
        at += 1 + (packet[at] & 0x1F)


def _plain(event: str) -> str:
    """The words of an ASS event, which is how FFmpeg decodes subtitles."""
    text = re.sub(r"\{[^}]*\}", "", event.split(",", 8)[-1]).replace(r"\h", " ")
    return "\n".join(filter(None, (line.strip() for line in text.split(r"\N"))))
