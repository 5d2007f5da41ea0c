"""Deciding which frames there will be, what each is made from, and when it is shown."""

import math

import numpy as np
from numpy.typing import NDArray

from upreel.errors import OptionError
from upreel.options import Options
from upreel.plan.footage import Footage
from upreel.plan.series import Integers, Series
from upreel.plan.timeline import TICKS_PER_SECOND, FieldSource, Span, Timing, even_ticks
from upreel.video.frame_index import FrameIndex
from upreel.video.probe import timestamps
from upreel.video.probe.packet_index import PacketIndex
from upreel.video.sources.source import Source

_HOLD_TICKS = TICKS_PER_SECOND // 4
"""A frame that is on screen for longer may be cut into by --start and --duration."""
_ROUNDING_TICKS = TICKS_PER_SECOND // 2000


def asked_span(options: Options, packet_index: PacketIndex) -> Span:
    start_ticks = packet_index.start_ticks + round(options.start * TICKS_PER_SECOND)
    return Span(start_ticks, start_ticks + (options.duration or math.inf) * TICKS_PER_SECOND)


def span_to_index(source: Source, options: Options, packet_index: PacketIndex) -> Span:
    """A file that is given another rate is timed by counting its frames, so all of them are decoded."""
    is_retimed = options.source_fps and source.has_timestamps
    return Span(packet_index.start_ticks, math.inf) if is_retimed else asked_span(options, packet_index)


def plan_timing(
    source: Source, options: Options, packet_index: PacketIndex, frame_index: FrameIndex, footage: Footage
) -> Timing:
    frames, repeats = footage.frames, footage.repeats
    source_ticks = timestamps.snapped_to_rate(
        timestamps.source_ticks(packet_index, frame_index.packets), packet_index.precision_ticks
    )
    if options.source_fps and source.has_timestamps:
        source_ticks = source_ticks[0] + even_ticks(len(frame_index.packets), options.source_fps)
    kept = np.delete(np.arange(len(source_ticks)), frames.rebuilding.stale.values)
    ticks = _frame_ticks(footage, _unpadded(source_ticks, frames.padding)[kept], packet_index, frame_index)
    rate = timestamps.usual_rate(ticks)

    asked, excerpt = asked_span(options, packet_index), bool(options.start or options.duration)
    first, stop = 0, len(ticks) - 1
    if excerpt:
        first, stop = _frames_within(source, ticks, asked, packet_index)
        ticks = _with_holds_cut(ticks[first : stop + 1], asked)
    origin_ticks = int(ticks[0]) if first else min(asked.start_ticks, int(ticks[0]))
    field_sources, rebuilding = frames.field_sources, frames.rebuilding
    if rebuilding.unmixing or (rebuilding.resize and rebuilding.resize.kernel):
        rebuilding = rebuilding.replace(field_sources=Series(field_sources))
        field_sources = np.full_like(field_sources, FieldSource.WHOLE)
    return Timing(
        source_frames=Series(kept[frames.source_frames[first:stop]]),
        field_sources=Series(field_sources[first:stop]),
        rebuilding=rebuilding.of_frames(slice(first, stop)),
        ticks=Series(ticks - origin_ticks),
        origin_ticks=origin_ticks,
        skipped_seconds=max(0, origin_ticks - packet_index.start_ticks) / TICKS_PER_SECOND,
        excerpt=excerpt,
        rate=rate,
        source_rate=timestamps.usual_rate(source_ticks),
        cadence=frames.cadence,
        cuts=tuple(cut - first for cut in footage.cuts if first < cut < stop),
        repeats=Series(repeats[(first < repeats) & (repeats < stop)] - first),
        padding_cycle=footage.padding_cycle and round(footage.padding_cycle, 1),
        padding_dropped=footage.padding_dropped,
    )


def _unpadded(source_ticks: Integers, padding: NDArray[np.bool_] | None) -> Integers:
    """A capture at a higher rate stamped each frame with the time of its own next tick."""
    if padding is None or not padding.any():
        return source_ticks
    ticks, own = source_ticks.copy(), np.r_[~padding, True]
    ticks[own] = timestamps.spread(ticks[own], timestamps.usual_rate(ticks), 1 / padding.mean())
    return ticks


def _frame_ticks(
    footage: Footage, source_ticks: Integers, packet_index: PacketIndex, frame_index: FrameIndex
) -> Integers:
    """Each frame is shown when its first field was, but film gets back its own even pace."""
    frames, rate = footage.frames, timestamps.usual_rate(source_ticks)
    ticks = timestamps.field_ticks(source_ticks, frames.fields)
    if footage.padding_dropped and footage.padding_cycle:
        return timestamps.spread(ticks, rate, footage.padding_cycle)
    if frames.cadence == "blended" and (film_rate := frames.rebuilding.blended_from):
        return timestamps.spread(ticks, rate, float(rate / (rate - film_rate)), film_rate)
    if frames.cadence != "progressive":
        is_film = frames.cadence == "telecined"
        likely = rate * 4 / 5 if is_film and round(rate) == 30 else None
        even = timestamps.at_one_rate(ticks, rate, 1 if is_film else 0.5, likely)
        # The fields of video are left at their own rate, and what they lack is a pause.
        is_video = frames.cadence == "interlaced"
        if even is not None and (not is_video or timestamps.usual_rate(even) in (rate, 2 * rate)):
            return even
    elif frame_index.decode_plan.codec != "mpeg2video":
        return ticks
    return timestamps.snapped_to_rate(timestamps.without_pulldown(ticks), packet_index.precision_ticks)


def _frames_within(
    source: Source, ticks: Integers, asked: Span, packet_index: PacketIndex
) -> tuple[int, int]:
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
