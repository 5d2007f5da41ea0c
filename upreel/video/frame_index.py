"""The frame index: a pass that decodes every source frame once, counts it and shows it to a meter."""

from array import array
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol, TypeVar

import av
import numpy as np

from upreel.callbacks import OnFrames
from upreel.errors import SourceError
from upreel.frames import Frame, FrameFormat, Size
from upreel.plan.decoding import DecodePlan, SeekPoints
from upreel.plan.series import Integers, Series
from upreel.plan.timeline import TICKS_PER_SECOND, Span
from upreel.video import limits
from upreel.video.probe.captions import Caption, CaptionLog
from upreel.video.probe.packet_index import PacketIndex
from upreel.video.read.conform import PlanarConverter
from upreel.video.read.decoder import checksum
from upreel.video.sources.source import Source

_MOST_SEEK_POINTS = 2000
_FRAMES_PER_REPORT = 8
# Around an excerpt, enough to follow its cadence and to give the deinterlacer both neighbours.
_MARGIN_TICKS = TICKS_PER_SECOND
_MARGIN_PACKETS = 20


@dataclass(frozen=True)
class FrameIndex:
    decode_plan: DecodePlan
    packets: Integers
    """For each source frame, the number of its packet, or -1."""
    formats: Counter[FrameFormat]
    """How many source frames have each format."""
    shapes: Counter[tuple[Size, Fraction]]
    """The same for each size and pixel aspect, as the bitstream gives it."""
    flagged_interlaced: bool
    captions: tuple[Caption, ...]
    has_unread_captions: bool


class Meter(Protocol):
    def add(self, frame: Frame, format: FrameFormat) -> None: ...


_M = TypeVar("_M", bound=Meter)


def index_frames(
    source: Source,
    decode_plan: DecodePlan,
    packet_index: PacketIndex,
    span: Span,
    new_meter: Callable[[], _M],
    on_frames: OnFrames,
) -> tuple[FrameIndex, _M]:
    """The index, and a meter that has seen each of its frames once."""
    packets = _packets_around(span, packet_index)
    start = packet_index.packet_ref(packets.start)
    for damaged in (packet_index.damaged, True):
        decode_plan, meter = decode_plan.replace(start=start, damaged=damaged), new_meter()
        if index := _index(source, decode_plan, packet_index, packets, meter, on_frames):
            break
    if not index or not len(index.packets):
        raise SourceError(f"{source}: no picture in that part of it can be decoded; try another --start")
    return index, meter


def _packets_around(span: Span, packet_index: PacketIndex) -> range:
    """From a key frame well before the start to well after the end."""
    ticks = np.maximum.accumulate(packet_index.decoding_ticks)
    keys = packet_index.keys
    early_keys = keys[np.fmax(packet_index.ticks, ticks)[keys] < span.start_ticks - _MARGIN_TICKS]
    stop = int(np.searchsorted(ticks, span.end_ticks + _MARGIN_TICKS)) + _MARGIN_PACKETS
    # Two key frames back, since with gradual refresh the first frames after one are incomplete.
    return range(int(early_keys[-2]) if len(early_keys) > 1 else 0, min(stop, len(ticks)))


class _SeekPointList:
    """Chooses a bounded number of evenly spread key frames as seek points."""

    def __init__(self, packet_index: PacketIndex, packets: range) -> None:
        self._packet_index = packet_index
        self._usable = np.zeros(len(packet_index.ticks), bool)
        later_keys = packet_index.keys[packet_index.keys > packets.start]
        self._usable[later_keys] = packet_index.packet_refs[later_keys, 0] >= 0
        self._spacing = len(packets) // _MOST_SEEK_POINTS + 1
        self._rows: list[tuple[int, ...]] = []
        self._clean_since_last = False

    def offer(self, frame: av.VideoFrame, source_frame: int) -> None:
        if frame.pts is None or not self._usable[frame.pts] or frame.is_corrupt:
            return
        if not self._rows or source_frame >= self._rows[-1][0] + self._spacing:
            self._rows.append((source_frame, checksum(frame), *self._packet_index.packet_ref(frame.pts)))
            self._clean_since_last = True

    def note_damage(self) -> None:
        """Drop the last seek point: error concealment may use frames from before its key frame."""
        if self._clean_since_last:
            self._rows.pop()
            self._clean_since_last = False

    def finish(self) -> SeekPoints:
        if not self._rows:
            return SeekPoints()
        source_frames, checksums, *packet_refs = map(Series, zip(*self._rows, strict=True))
        return SeekPoints(source_frames=source_frames, checksums=checksums, packet_refs=tuple(packet_refs))


def _index(
    source: Source,
    decode_plan: DecodePlan,
    packet_index: PacketIndex,
    packets: range,
    meter: Meter,
    on_frames: OnFrames,
) -> FrameIndex | None:
    """None if threaded decoding met damage, so that the pass must start again on one thread."""
    seek_points, planar = _SeekPointList(packet_index, packets), PlanarConverter(decode_plan)
    numbers, caption_log = array("q"), CaptionLog(decode_plan.codec, packet_index.caption_data)
    formats, shapes = Counter[FrameFormat](), Counter[tuple[Size, Fraction]]()
    flagged, faults = False, array("q")
    with closing(source.decode(decode_plan)) as decoded:
        for step, (frame, pixel_aspect) in enumerate(decoded):
            if frame is None or frame.is_corrupt:
                if not decode_plan.damaged:
                    return None
                faults.append(len(numbers))
                seek_points.note_damage()
            if frame is not None:
                if (frame.pts or 0) >= packets.stop:
                    break
                seek_points.offer(frame, len(numbers))
                caption_log.add(frame, len(numbers))
                numbers.append(-1 if frame.pts is None else frame.pts)
                flagged |= frame.interlaced_frame
                format, planes = planar.read(frame)
                limits.check_size(source, format.size)
                formats[format] += 1
                shapes[format.size, pixel_aspect] += 1
                meter.add(planes, format)
            if step % _FRAMES_PER_REPORT == 0:
                on_frames(len(numbers))
    on_frames(len(numbers))
    captions = caption_log.finish(len(numbers))
    faulty = Series([frame for frame in faults if frame])
    return FrameIndex(
        decode_plan=decode_plan.replace(seek_points=seek_points.finish(), faults=faulty),
        packets=np.array(numbers),
        formats=formats,
        shapes=shapes,
        flagged_interlaced=flagged,
        captions=captions,
        has_unread_captions=len(caption_log.services) > len({caption.channel for caption in captions}),
    )
