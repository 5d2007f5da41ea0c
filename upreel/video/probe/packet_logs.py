"""What the packet index records about each kind of stream."""

import math
from array import array
from dataclasses import dataclass, field, replace
from typing import Self, cast

import av
import numpy as np
from av.stream import Stream

from upreel.plan.streams import BITMAP_SUBTITLES, MOST_LINE_BYTES, PLAIN_TEXT_SUBTITLES
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video.charsets import is_utf8
from upreel.video.probe.captions import dv_caption_data
from upreel.video.probe.clocks import Clock, Clocks, Epoch
from upreel.video.probe.recordings import RecordingLog
from upreel.video.probe.sound import Sound, SoundLog
from upreel.video.read.container import Packet, codec_of, extradata_of, text_of
from upreel.video.read.sound import FLOOR_DB, STEPS_PER_SECOND, Levels, has_guessed_time

_PAUSE_TICKS = TICKS_PER_SECOND // 2
# The mask and value of the sync word that begins each frame of broadcast audio.
_SYNC_WORDS = {"aac": (0xFFF6, 0xFFF0), "ac3": (0xFFFF, 0x0B77), "eac3": (0xFFFF, 0x0B77)}
_AAC_RATE_BITS, _OPENING_PACKETS = 0x3C, 50
_TEXT_SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class Activity:
    """When an audio or subtitle stream has packets, and what is wrong with them."""

    spans: list[tuple[int, int]]
    splices: tuple[tuple[int, int], ...]
    broken_packets: tuple[int, ...]
    size_bytes: int
    sound: Sound | None = None
    levels: Levels | None = field(default=None, compare=False)
    """Of its sound, on the same timeline."""
    undecodable: bool = False
    foreign_text: bytes = b""
    """A sample of its subtitles that are not UTF-8."""
    overlong_share: float = 0
    """How many of its subtitles are too long to be converted."""
    text_overlaps: bool = False

    def shifted(self, ticks: int) -> Self:
        if not ticks:
            return self
        splices = {0: ticks} | {packet: shift + ticks for packet, shift in self.splices}
        spans = [(start + ticks, end + ticks) for start, end in self.spans]
        steps, levels = ticks * STEPS_PER_SECOND // TICKS_PER_SECOND, self.levels
        if levels is not None:
            levels = np.pad(levels[max(0, -steps) :], (max(0, steps), 0), constant_values=FLOOR_DB)
        return replace(self, spans=spans, splices=tuple(splices.items()), levels=levels)


class PacketLog:
    def __init__(self, stream: Stream, clock: Clock) -> None:
        self.clock = clock
        self.count = 0
        self.ticks_per_unit = float((stream.time_base or 0) * TICKS_PER_SECOND)
        self._size_bytes = 0
        self._broken_packets: list[int] = []
        self._spans: list[tuple[Epoch, int, int]] = []

    def add(self, packet: Packet) -> None:
        duration_ticks = self._ticks(packet.duration or 0)
        self._observe(packet, duration_ticks)
        if packet.pts is not None and not packet.is_discard:
            self._extend_spans(self._ticks(packet.pts), duration_ticks)
        self.count += 1
        self._size_bytes += packet.size

    def activity(self) -> Activity:
        spans = [(start + epoch.shift_ticks, end + epoch.shift_ticks) for epoch, start, end in self._spans]
        return Activity(spans, self.clock.splices, tuple(self._broken_packets), self._size_bytes)

    def _observe(self, packet: Packet, duration_ticks: int) -> None:
        raise NotImplementedError

    def _ticks(self, units: int) -> int:
        return round(units * self.ticks_per_unit)

    def _extend_spans(self, start: int, duration_ticks: int) -> None:
        epoch, end = self.clock.epoch, start + duration_ticks
        if self._spans and self._spans[-1][0] is epoch and start < self._spans[-1][2] + _PAUSE_TICKS:
            _, earlier_start, earlier_end = self._spans.pop()
            start, end = min(start, earlier_start), max(end, earlier_end)
        self._spans.append((epoch, start, end))


class AudioLog(PacketLog):
    def __init__(self, stream: av.AudioStream, clocks: Clocks) -> None:
        super().__init__(stream, clocks.add())
        self._clocks = clocks
        # AAC has a header on each frame (ADTS) only where the container holds no configuration for it.
        is_bare_aac = codec_of(stream) == "aac" and bool(extradata_of(stream))
        self._sync_word = None if is_bare_aac else _SYNC_WORDS.get(codec_of(stream))
        self._sound, self._aac_rates = SoundLog(), set[int]()
        self._opening: tuple[int, int] | None = None
        """The second packet that has a timestamp of its own, and by how much those before it run ahead."""
        self.decodes = True
        """Cleared while the packets lie well before the part that is wanted."""

    def activity(self) -> Activity:
        activity, sound = super().activity(), self._sound.finish()
        if sound and sound.stalled and activity.spans:
            start = activity.spans[0][0]
            activity = replace(activity, spans=[(start, start + round(sound.seconds * TICKS_PER_SECOND))])
        if self._opening and self._opening[1]:
            (number, ahead_ticks), shifts = self._opening, {0: 0} | dict(activity.splices)
            shifts = {number: shifts[0]} | shifts | {0: shifts[0] - ahead_ticks}
            activity = replace(activity, splices=tuple(sorted(shifts.items())))
        undecodable = self._sound.was_fed and not sound
        return replace(activity, sound=sound, levels=self._sound.meter.finish(), undecodable=undecodable)

    def _observe(self, packet: Packet, duration_ticks: int) -> None:
        codec = cast(av.AudioCodecContext | None, packet.stream and packet.stream.codec_context)
        if packet.dts is not None and not packet.is_discard:
            ticks, last_ticks = self._ticks(packet.dts), self.clock.last_ticks
            if last_ticks and codec and codec.frame_size and codec.sample_rate and has_guessed_time(packet):
                # A guess that ran ahead would make the next true time look like a jump back.
                ticks = min(ticks, last_ticks + codec.frame_size * TICKS_PER_SECOND // codec.sample_rate)
            if self.count and not (self._opening or has_guessed_time(packet)):
                # A cut MPEG starts in mid-frame. FFmpeg counts the scrap as a frame, so it guesses one late.
                ahead_ticks = self.clock.next_ticks - ticks
                is_scrap = self._clocks.broadcast and abs(ahead_ticks - duration_ticks) < duration_ticks / 10
                self._opening = self.count, ahead_ticks * is_scrap
            self._clocks.advance(self.clock, self.count, ticks, duration_ticks)
        if self._sync_word == _SYNC_WORDS["aac"]:
            self._aac_rates.add(int.from_bytes(memoryview(packet)[2:3]) & _AAC_RATE_BITS)
        # FFmpeg times and labels AAC by its first rate, so a change matters even before the wanted part.
        shows_change = self._aac_rates and (self.count < _OPENING_PACKETS or len(self._aac_rates) > 1)
        if codec and (self.decodes or shows_change):
            self._sound.add(packet, self.clock.epoch.shift_ticks / TICKS_PER_SECOND)
        if self._sync_word:
            mask, value = self._sync_word
            if packet.size < 7 or int.from_bytes(memoryview(packet)[:2]) & mask != value:
                self._broken_packets.append(self.count)


class SubtitleLog(PacketLog):
    """Subtitles are too sparse to reveal a discontinuity, so they follow the video's clock."""

    def __init__(self, stream: Stream, video: Clock) -> None:
        super().__init__(stream, Clock(video.epoch))
        self._video = video
        self._is_text, self._foreign_text = codec_of(stream) in PLAIN_TEXT_SUBTITLES, b""
        self._is_bitmap, self._overlong_count = codec_of(stream) in BITMAP_SUBTITLES, 0
        self._overlaps = False

    def activity(self) -> Activity:
        return replace(
            super().activity(),
            foreign_text=self._foreign_text,
            text_overlaps=self._is_text and self._overlaps,
            overlong_share=self._overlong_count / max(1, self.count),
        )

    def _observe(self, packet: Packet, duration_ticks: int) -> None:
        self.clock.enter(self._video.epoch, self.count)
        self._overlaps |= bool(self._spans) and self._ticks(packet.pts or 0) < self._spans[-1][2]
        self._overlong_count += not self._is_bitmap and packet.size > MOST_LINE_BYTES
        has_words = self._is_text or codec_of(packet.stream) == "mov_text"
        if has_words and len(self._foreign_text) < _TEXT_SAMPLE_BYTES and not is_utf8(text_of(packet)):
            self._foreign_text += text_of(packet)[:_TEXT_SAMPLE_BYTES] + b"\n"


class VideoLog(PacketLog):
    def __init__(self, stream: av.VideoStream, clocks: Clocks) -> None:
        super().__init__(stream, clocks.add())
        self.times = array("d")
        """Each packet's presentation time, decoding time and duration."""
        self.packet_refs, self.keys = array("q"), array("q")
        self.corrupt = False
        self.recordings = RecordingLog(codec_of(stream))
        self.caption_data: dict[int, bytes] = {}
        self._is_dv = codec_of(stream) == "dvvideo"
        self._clocks = clocks
        self._next_ticks = 0
        self._usual_ticks = round(TICKS_PER_SECOND / (stream.guessed_rate or 25))

    @property
    def seconds_read(self) -> float:
        if not self.times:
            return 0
        return (self.times[-2] + self.clock.epoch.shift_ticks - self.times[1]) / TICKS_PER_SECOND

    def _observe(self, packet: Packet, duration_ticks: int) -> None:
        duration_ticks = duration_ticks or self._usual_ticks
        dts = packet.pts if packet.dts is None else packet.dts
        decoding_ticks = self._next_ticks if dts is None else self._ticks(dts)
        self._next_ticks = decoding_ticks + duration_ticks
        shown_ticks = math.nan if packet.pts is None else self._ticks(packet.pts)
        self.times.extend((shown_ticks, decoding_ticks, duration_ticks))
        self.packet_refs.extend((-1 if packet.pos is None else packet.pos, packet.size, dts or 0))
        self.corrupt |= packet.is_corrupt
        self.recordings.add(packet, self.count, decoding_ticks)
        if self._is_dv and (data := dv_caption_data(packet)):
            self.caption_data[self.count] = data
        if packet.is_keyframe:
            self.keys.append(self.count)
        if packet.dts is not None and not packet.is_discard:
            self._clocks.advance(self.clock, self.count, decoding_ticks, duration_ticks)
