"""Deciding which frames there will be, what each is made from, and when it is shown."""

import math
from pathlib import Path

import numpy as np

from upreel.analysis.cadence import Frames, plan_frames
from upreel.analysis.cuts import find_cuts, first_frames
from upreel.analysis.repeats import Padding, find_padding, find_repeats, frame_changes
from upreel.errors import OptionError
from upreel.options import Deinterlace, Options
from upreel.plan.series import Integers, Series
from upreel.plan.timeline import TICKS_PER_SECOND, Span, Timing, even_ticks
from upreel.video.probe import timestamps
from upreel.video.probe.frame_index import FrameIndex
from upreel.video.probe.header import Header
from upreel.video.probe.packet_index import PacketIndex

_NEVER_INTERLACED = ("stills", "gif", "apng")
_SMALLEST_INTERLACED = 16
_HOLD_TICKS = TICKS_PER_SECOND // 4
"""A frame that is on screen for longer may be cut into by --start and --duration."""
_ROUNDING_TICKS = TICKS_PER_SECOND // 2000


def asked_span(options: Options, packet_index: PacketIndex) -> Span:
    start_ticks = packet_index.start_ticks + round(options.start * TICKS_PER_SECOND)
    return Span(start_ticks, start_ticks + (options.duration or math.inf) * TICKS_PER_SECOND)


def span_to_index(options: Options, header: Header, packet_index: PacketIndex) -> Span:
    """A file that is given another rate is timed by counting its frames, so all of them are decoded."""
    is_retimed = options.source_fps and header.decode_plan.demuxer
    return Span(packet_index.start_ticks, math.inf) if is_retimed else asked_span(options, packet_index)


def plan_timing(
    source: Path, options: Options, header: Header, packet_index: PacketIndex, frame_index: FrameIndex
) -> Timing:
    frames = plan_frames(
        frame_index.fields,
        _deinterlace_mode(options, frame_index),
        flagged=frame_index.flagged_interlaced,
        flagged_bottom_first=header.flagged_bottom_first,
    )
    source_ticks = timestamps.snapped_to_rate(
        timestamps.source_ticks(packet_index, frame_index.packets), packet_index.precision_ticks
    )
    if options.source_fps and header.decode_plan.demuxer:
        source_ticks = source_ticks[0] + even_ticks(len(frame_index.packets), options.source_fps)
    changes = frame_changes(frame_index.fields.peaks, frames)
    repeats, padding = find_repeats(changes), find_padding(changes)
    dropped = padding if options.drop_repeats or options.deinterlace == "ivtc" else None
    if dropped:
        frames, repeats = frames.without(dropped.frames), repeats[~dropped.frames]
    ticks = _frame_ticks(frames, dropped, source_ticks, packet_index, frame_index.decode_plan.codec)

    rate = timestamps.usual_rate(ticks)

    asked, excerpt = asked_span(options, packet_index), bool(options.start or options.duration)
    first, stop = 0, len(ticks) - 1
    if excerpt:
        first, stop = _frames_within(source, ticks, asked, packet_index)
        ticks = _with_holds_cut(ticks[first : stop + 1], asked)
    origin_ticks = int(ticks[0]) if first else min(asked.start_ticks, int(ticks[0]))
    cuts = first_frames(find_cuts(frame_index.changes), frames.bottom_first, frames.fields)
    return Timing(
        source_frames=Series(frames.source_frames[first:stop]),
        field_sources=Series(frames.field_sources[first:stop]),
        ticks=Series(ticks - origin_ticks),
        origin_ticks=origin_ticks,
        skipped_seconds=max(0, origin_ticks - packet_index.start_ticks) / TICKS_PER_SECOND,
        excerpt=excerpt,
        rate=rate,
        source_rate=timestamps.usual_rate(source_ticks),
        cadence=frames.cadence,
        cuts=tuple(cut - first for cut in cuts if first < cut < stop),
        repeats=Series(np.flatnonzero(repeats[first + 1 : stop]) + 1),
        padding_cycle=padding and round(padding.cycle, 1),
        padding_dropped=dropped is not None,
    )


def _frame_ticks(
    frames: Frames, dropped: Padding | None, source_ticks: Integers, packet_index: PacketIndex, codec: str
) -> Integers:
    """Each frame is shown when its first field was, but film gets back its own even pace."""
    ticks = timestamps.field_ticks(source_ticks, frames.fields)
    if dropped or frames.cadence == "telecined":
        even = timestamps.at_one_rate(ticks, timestamps.usual_rate(source_ticks))
        if even is not None:
            return even
    if dropped:
        return timestamps.smoothed(ticks, round(dropped.cycle) - 1)
    if frames.cadence != "progressive" or codec == "mpeg2video":
        return timestamps.snapped_to_rate(timestamps.without_pulldown(ticks), packet_index.precision_ticks)
    return ticks


def _deinterlace_mode(options: Options, frame_index: FrameIndex) -> Deinterlace:
    too_small = any(min(format.size) < _SMALLEST_INTERLACED for format in frame_index.formats)
    has_no_fields = options.deinterlace == "auto" and frame_index.decode_plan.codec in _NEVER_INTERLACED
    return "off" if too_small or has_no_fields else options.deinterlace


def _frames_within(source: Path, ticks: Integers, asked: Span, packet_index: PacketIndex) -> tuple[int, int]:
    """The frames that start in the span, and one that is held on screen into it."""
    first, stop = ticks[:-1].searchsorted([edge - _ROUNDING_TICKS for edge in asked]).tolist()
    if first > 0 and ticks[first] - asked.start_ticks > (_HOLD_TICKS if stop > first else 0):
        first -= 1
    if first == stop:
        verb, edge = ("ends", ticks[-1]) if first else ("starts", ticks[0])
        raise OptionError(
            f"{source}: its video {verb} at {(edge - packet_index.start_ticks) / TICKS_PER_SECOND:.2f} s, "
            "so that part has no frames; check --start and --duration"
        )
    return first, stop


def _with_holds_cut(ticks: Integers, asked: Span) -> Integers:
    ticks = ticks.copy()
    if ticks[1] - ticks[0] > _HOLD_TICKS:
        ticks[0] = max(ticks[0], asked.start_ticks)
    if ticks[-1] > asked.end_ticks + _HOLD_TICKS:
        ticks[-1] = max(asked.end_ticks, ticks[-2] + 1)
    return ticks
