"""The packet index: a quick pass that demuxes every packet, and notes its time and position."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from upreel.callbacks import OnFrames
from upreel.errors import SourceError
from upreel.plan.decoding import PacketRef
from upreel.plan.series import Integers
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video import limits
from upreel.video.probe.clocks import Clocks
from upreel.video.probe.packet_logs import Activity, AudioLog, PacketLog, SubtitleLog, VideoLog
from upreel.video.probe.recordings import Recording
from upreel.video.read.container import is_bare_stream, is_broadcast, read_packets

Times = NDArray[np.float64]
"""Ticks, with NaN for a time that the source does not give."""

# How far apart in time a muxer may put packets that lie side by side.
_INTERLEAVE_SECONDS = 15
_RARE_SHARE = 0.05
_PACKETS_PER_REPORT = 2000


@dataclass(frozen=True)
class PacketIndex:
    """The video's packets in the order they are stored, and the other streams' activity."""

    ticks: Times
    decoding_ticks: Integers
    duration_ticks: Integers
    keys: Integers
    """The numbers of the key frames' packets."""
    packet_refs: Integers
    """A row for each packet: the position, size and decoding time of its `PacketRef`."""
    activities: dict[int, Activity] = field(default_factory=dict)
    start_ticks: int = 0
    """When the earliest stream starts."""
    precision_ticks: float = 1
    clock_jumps: int = 0
    missing_seconds: float = 0
    """How much shorter the file is than its header says."""
    damaged: bool = False
    recordings: tuple[Recording, ...] = ()
    chapters: dict[int, str] = field(default_factory=dict)
    """A disc's, by their first packets. Other sources have theirs in the container."""
    caption_data: dict[int, bytes] = field(default_factory=dict)
    """By packet, the closed captions that the decoder does not pass on, which are DV's."""

    def packet_at(self, position: int) -> int:
        """The number of the first packet that starts at this byte or later."""
        return int(np.maximum.accumulate(self.packet_refs[:, 0]).searchsorted(position))

    def packet_ref(self, packet_number: int) -> PacketRef:
        return PacketRef(packet_number, *self.packet_refs[packet_number].tolist())


def index_packets(
    source: object,
    container: InputContainer,
    video: av.VideoStream,
    seconds: tuple[float, float],
    on_frames: OnFrames,
) -> PacketIndex:
    """Index the file from its start to at least the end of `seconds`, and decode the sound around them."""
    promised_seconds = _promised_seconds(container, video)
    if not container.streams.subtitles:  # One stray line makes a file claim any length.
        limits.check_length(source, seconds=promised_seconds)
    clocks = Clocks(broadcast=is_broadcast(container))
    pictures = VideoLog(video, clocks)
    sounds = {stream.index: AudioLog(stream, clocks) for stream in container.streams.audio}
    others: dict[int, PacketLog] = {**sounds}
    others |= {stream.index: SubtitleLog(stream, pictures.clock) for stream in container.streams.subtitles}

    logs = {video.index: pictures, **others}
    for number, packet in enumerate(read_packets(container, *(container.streams[index] for index in logs))):
        if sound := sounds.get(packet.stream_index):
            sound.decodes = pictures.seconds_read > seconds[0] - _INTERLEAVE_SECONDS
        logs[packet.stream_index].add(packet)
        if number % _PACKETS_PER_REPORT == 0:
            on_frames(0)
            limits.check_length(source, seconds=pictures.seconds_read, frames=pictures.count)
            if pictures.seconds_read > seconds[1] + _INTERLEAVE_SECONDS:
                promised_seconds = 0
                break
    limits.check_length(source, seconds=pictures.seconds_read, frames=pictures.count)
    if not pictures.count:
        raise SourceError(f"{source}: it ends before its first picture; copy or download it again")
    return _summarise_logs(pictures, others, promised_seconds, broadcast=clocks.broadcast)


def _promised_seconds(container: InputContainer, video: av.VideoStream) -> float:
    """When the header says that the file ends, or 0 in formats where FFmpeg can only guess."""
    if is_bare_stream(container):
        return 0
    if container.format.name == "avi":  # FFmpeg shortens its duration to suit the file's size.
        return float(video.frames * (video.time_base or 0))
    if "mov" in container.format.name:  # A data track may make the container outlast the video.
        return float((video.duration or 0) * (video.time_base or 0))
    return (container.duration or 0) / av.time_base


def _summarise_logs(
    pictures: VideoLog, others: dict[int, PacketLog], promised_seconds: float, *, broadcast: bool
) -> PacketIndex:
    ticks, decoding_ticks, duration_ticks = np.array(pictures.times).reshape(-1, 3).T
    if broadcast:
        ticks[abs(ticks - decoding_ticks) > _INTERLEAVE_SECONDS * TICKS_PER_SECOND] = math.nan
    shifts = np.zeros(pictures.count)
    for packet_number, shift_ticks in pictures.clock.splices:
        shifts[packet_number:] = shift_ticks
    ticks, decoding_ticks = ticks + shifts, decoding_ticks + shifts
    # Some containers give every packet a duration of one time-base unit.
    if pictures.count > 1 and duration_ticks.max() < (step := np.median(np.diff(decoding_ticks))) * 0.6:
        duration_ticks[:] = step

    activities = {index: log.activity() for index, log in others.items()}
    video_spans = pictures.activity().spans or [(0, 0)]
    spans = video_spans + [span for activity in activities.values() for span in activity.spans]
    missing_seconds = promised_seconds - max(end for _, end in spans) / TICKS_PER_SECOND
    slack_seconds = 0.2 + 2 * np.median(duration_ticks) / TICKS_PER_SECOND
    cut_short = promised_seconds > 0 and missing_seconds > slack_seconds
    return PacketIndex(
        ticks=ticks,
        decoding_ticks=decoding_ticks.astype(np.int64),
        duration_ticks=duration_ticks.astype(np.int64),
        keys=np.array(pictures.keys, np.int64),
        packet_refs=np.array(pictures.packet_refs).reshape(-1, 3),
        activities=activities,
        start_ticks=_start_ticks(min(spans)[0], min(video_spans)[0]),
        precision_ticks=pictures.ticks_per_unit,
        clock_jumps=len(pictures.clock.epochs),
        missing_seconds=missing_seconds if cut_short else 0,
        damaged=pictures.corrupt or bool(cut_short) or _has_holes(pictures, others.values(), broadcast),
        recordings=tuple(pictures.recordings.found),
        caption_data=pictures.caption_data,
    )


def _has_holes(video: VideoLog, others: Iterable[PacketLog], broadcast: bool) -> bool:
    """Whether the demuxer skipped damage, which leaves rare gaps in both the video and the sound."""
    rare_gaps = 0 < video.clock.gaps <= video.count * _RARE_SHARE
    return rare_gaps and (broadcast or any(log.clock.gaps for log in others))


def _start_ticks(earliest_ticks: int, video_ticks: int) -> int:
    """Sound before zero, when the video starts at zero or later, is only the codec's priming."""
    return max(earliest_ticks, 0) if video_ticks >= 0 else earliest_ticks
