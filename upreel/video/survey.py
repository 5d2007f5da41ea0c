"""The first, quick pass over a file: every packet's time and place, with nothing decoded."""

import math
from array import array
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Stream
from numpy.typing import NDArray

from upreel.errors import SourceError
from upreel.frames import OnFrames
from upreel.video import limits
from upreel.video.clocks import Clock, Clocks, Era
from upreel.video.plan import TICKS_PER_SECOND, Landmark
from upreel.video.series import Integers
from upreel.video.source import Packet, read_packets

Times = NDArray[np.float64]
"""Ticks, with NaN for a time that the source does not give."""

_PAUSE_TICKS = TICKS_PER_SECOND // 2
# How far apart in time a muxer may put packets that lie side by side.
_INTERLEAVE_TICKS = 15 * TICKS_PER_SECOND
_RARE_SHARE = 0.05
_PACKETS_PER_REPORT = 2000


@dataclass(frozen=True)
class Activity:
    """When a sound or subtitle stream has something to play."""

    spans: list[tuple[int, int]]
    splices: tuple[tuple[int, int], ...]
    size_bytes: int


@dataclass(frozen=True)
class Survey:
    """The video's packets in the order they are stored, and the other streams' activity."""

    ticks: Times
    decoding_ticks: Integers
    duration_ticks: Integers
    keys: Integers
    """The numbers of the key frames' packets."""
    places: Integers
    """A row for each packet: its landmark's position, size and stamp."""
    activities: dict[int, Activity]
    start_ticks: int
    """When the earliest stream starts."""
    precision_ticks: float
    clock_jumps: int
    missing_seconds: float
    """How much less there is than the header promises."""
    damaged: bool

    def landmark(self, packet_number: int) -> Landmark:
        return Landmark(packet_number, *self.places[packet_number].tolist())


class _Log:
    """What is kept of one stream's packets as they go by."""

    def __init__(self, stream: Stream, clocks: Clocks) -> None:
        self.clock: Clock = clocks.add()
        self.count = self.size_bytes = 0
        self.ticks_per_unit = float((stream.time_base or 0) * TICKS_PER_SECOND)
        self._clocks = clocks
        self._spans: list[tuple[Era, int, int]] = []

    def spans(self) -> list[tuple[int, int]]:
        return [(start + era.shift_ticks, end + era.shift_ticks) for era, start, end in self._spans]

    def _ticks(self, units: int) -> int:
        return round(units * self.ticks_per_unit)

    def _advance(self, packet: Packet, duration_ticks: int) -> None:
        if packet.dts is not None and not packet.is_discard:
            self._clocks.advance(self.clock, self.count, self._ticks(packet.dts), duration_ticks)

    def _note(self, packet: Packet, duration_ticks: int) -> None:
        self.count += 1
        self.size_bytes += packet.size
        if packet.pts is None or packet.is_discard:
            return
        era, start = self.clock.era, self._ticks(packet.pts)
        end = start + duration_ticks
        if self._spans and self._spans[-1][0] is era and start < self._spans[-1][2] + _PAUSE_TICKS:
            _, earlier_start, earlier_end = self._spans.pop()
            start, end = min(start, earlier_start), max(end, earlier_end)
        self._spans.append((era, start, end))

    def add(self, packet: Packet) -> None:
        duration_ticks = self._ticks(packet.duration or 0)
        self._advance(packet, duration_ticks)
        self._note(packet, duration_ticks)


class _SubtitleLog(_Log):
    """Subtitles are too sparse to show a jump of their own, so they go by the video's clock."""

    def __init__(self, stream: Stream, clocks: Clocks, video: Clock) -> None:
        super().__init__(stream, clocks)
        self._video = video

    def _advance(self, packet: Packet, duration_ticks: int) -> None:
        self.clock.enter(self._video.era, self.count)


class _VideoLog(_Log):
    def __init__(self, stream: av.VideoStream, clocks: Clocks) -> None:
        super().__init__(stream, clocks)
        self.times, self.places, self.keys = array("d"), array("q"), array("q")
        self.damaged = False
        self.decoding_ticks = self._next_ticks = 0
        self._usual_ticks = round(TICKS_PER_SECOND / (stream.guessed_rate or 25))

    def add(self, packet: Packet) -> None:
        stamp = packet.pts if packet.dts is None else packet.dts
        duration_ticks = self._ticks(packet.duration or 0)
        self.decoding_ticks = self._next_ticks if stamp is None else self._ticks(stamp)
        self._next_ticks = self.decoding_ticks + (duration_ticks or self._usual_ticks)
        shown_ticks = math.nan if packet.pts is None else self._ticks(packet.pts)
        self.times.extend((shown_ticks, self.decoding_ticks, duration_ticks or self._usual_ticks))
        self.places.extend((-1 if packet.pos is None else packet.pos, packet.size, stamp or 0))
        if packet.is_keyframe:
            self.keys.append(self.count)
        self.damaged |= packet.is_corrupt
        self._advance(packet, duration_ticks or self._usual_ticks)
        self._note(packet, duration_ticks)


def survey_file(
    source: Path, container: InputContainer, video: av.VideoStream, seconds: float, on_frames: OnFrames
) -> Survey:
    """Go through at least the first `seconds` of the file."""
    broadcast = bool(container.format.flags & Flags.ts_discont.value)
    promised_seconds = _promised_seconds(container, video)
    limits.check_length(source, seconds=promised_seconds, frames=video.frames)
    clocks = Clocks(broadcast=broadcast)
    pictures = _VideoLog(video, clocks)
    others = {stream.index: _Log(stream, clocks) for stream in container.streams.audio} | {
        stream.index: _SubtitleLog(stream, clocks, pictures.clock) for stream in container.streams.subtitles
    }
    logs = {video.index: pictures, **others}
    for number, packet in enumerate(read_packets(container, *(container.streams[index] for index in logs))):
        logs[packet.stream_index].add(packet)
        if number % _PACKETS_PER_REPORT == 0 and pictures.count:
            on_frames(0)
            ticks_read = pictures.decoding_ticks + pictures.clock.era.shift_ticks - pictures.times[1]
            limits.check_length(source, seconds=ticks_read / TICKS_PER_SECOND, frames=pictures.count)
            if ticks_read > seconds * TICKS_PER_SECOND + _INTERLEAVE_TICKS:
                promised_seconds = 0
                break
    limits.check_length(source, frames=pictures.count)
    if not pictures.count:
        raise SourceError(f"{source}: it ends before its first picture; copy or download it again")

    ticks, decoding_ticks, duration_ticks = np.array(pictures.times).reshape(-1, 3).T
    if broadcast:
        ticks[abs(ticks - decoding_ticks) > _INTERLEAVE_TICKS] = math.nan
    shifts = np.zeros(pictures.count)
    for packet_number, shift_ticks in pictures.clock.splices:
        shifts[packet_number:] = shift_ticks
    spans = [span for log in logs.values() for span in log.spans()] or [(0, 0)]
    missing_ticks = promised_seconds * TICKS_PER_SECOND - max(end for _, end in spans)
    cut_short = promised_seconds > 0 and missing_ticks > TICKS_PER_SECOND / 5 + 2 * np.median(duration_ticks)
    has_holes = broadcast and not pictures.clock.eras and _has_holes(np.diff(decoding_ticks), duration_ticks)
    return Survey(
        ticks=ticks + shifts,
        decoding_ticks=(decoding_ticks + shifts).astype(np.int64),
        duration_ticks=duration_ticks.astype(np.int64),
        keys=np.array(pictures.keys),
        places=np.array(pictures.places).reshape(-1, 3),
        activities={
            index: Activity(log.spans(), log.clock.splices, log.size_bytes) for index, log in others.items()
        },
        start_ticks=_start_ticks(min(spans)[0], min(pictures.spans(), default=(0, 0))[0]),
        precision_ticks=pictures.ticks_per_unit,
        clock_jumps=len(pictures.clock.eras),
        missing_seconds=missing_ticks / TICKS_PER_SECOND if cut_short else 0,
        damaged=pictures.damaged or bool(cut_short) or has_holes,
    )


def _promised_seconds(container: InputContainer, video: av.VideoStream) -> float:
    """The length that the header gives, or 0 in formats where FFmpeg can only guess it."""
    if container.format.flags & (Flags.ts_discont.value | Flags.no_timestamps.value):
        return 0
    if container.format.name == "avi":  # FFmpeg shortens its duration to suit the file's size.
        return float(video.frames * (video.time_base or 0))
    return (container.duration or 0) / av.time_base


def _has_holes(steps: Times, duration_ticks: Times) -> bool:
    """Whether a stretch was lost. Demuxers skip damage in silence, leaving only a gap in a steady rate."""
    gaps = np.count_nonzero(steps > 1.9 * duration_ticks[:-1])
    return bool(0 < gaps <= len(steps) * _RARE_SHARE)


def _start_ticks(earliest_ticks: int, video_ticks: int) -> int:
    """Sound that starts before zero, when the picture does not, is only its decoder warming up."""
    return max(earliest_ticks, 0) if video_ticks >= 0 else earliest_ticks
