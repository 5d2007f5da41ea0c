"""What was done to a video's fields, and so which frames to make of it and how."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from upreel.analysis.blends import find_blend
from upreel.analysis.cadence import LEAST_COMB_RATIO, frames_from, plan_frames
from upreel.analysis.fields import FieldMeasures
from upreel.analysis.planes import Booleans
from upreel.analysis.repeats import MOST_CHANGE, MOTION_TO_REPEAT, find_padding, find_repeats
from upreel.options import Deinterlace
from upreel.plan.footage import Frames
from upreel.plan.rebuilding import STRIPS, UNMIXING_UNIT, Rebuilding
from upreel.plan.series import Integers, Series
from upreel.plan.timeline import FieldSource

_CAPTURED_SHARE = 0.2
"""If this share of regular repeats are combed, a capture made them. Telecine combs two frames in five."""
_LONGEST_LOSS_FRAMES = 30
_CLEAR_ORDER = 0.15
_VIDEO_SHARE = 0.8
"""With this share of the motion in an overlay, the picture behind it is still, and the frame is video."""
_VIDEO_COMBS = np.array([[1, 1, 1, 9], [1, 9, 1, 1]]) / 4
_VIDEO_BLOCKS = 3
_FRAMES_AROUND = 12


def find_history(
    measures: FieldMeasures, mode: Deinterlace, rate: Fraction, *, flagged: bool, flagged_bottom_first: bool
) -> Frames:
    """`rate` is that of the source frames."""
    judge = partial(plan_frames, mode=mode, flagged=flagged, flagged_bottom_first=flagged_bottom_first)
    if mode == "off":
        return judge(measures)
    measures = _with_video_marked(measures)
    stale, padding = _stale_frames(measures, rate)
    slots = np.arange(len(stale))
    frames = judge(measures.of_frames(~stale))
    if stale.any() and frames.cadence == "progressive" and not measures.video_order.any():
        frames = judge(measures)
    elif stale.any():
        frames = replace(frames, rebuilding=Rebuilding(stale=Series(np.flatnonzero(stale))), padding=padding)
        measures, slots = measures.of_frames(~stale), np.flatnonzero(~stale[~padding])
        rate *= Fraction(int((~padding).sum()), len(padding))
    if mode not in ("auto", "ivtc"):
        return frames
    if frames.cadence != "progressive":
        frames = _unblended(frames, measures, slots, 2 * rate)
    return _with_overlays(frames, measures)


def _stale_frames(measures: FieldMeasures, rate: Fraction) -> tuple[Booleans, Booleans]:
    """The source frames that a capture repeated, and those of them that only padded its rate.

    The others stand for frames that it lost. A combed frame is never repeated for any other reason, since
    its fields would then step back in time.
    """
    changes = measures.changes.max(axis=2)
    padding = find_padding(changes, rate)
    regular = padding.frames if padding else np.zeros(len(changes), bool)
    peaks = changes[:, 0]
    repeats = find_repeats(peaks, _LONGEST_LOSS_FRAMES) | regular
    originals = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(repeats))))
    _, later, within, earlier = measures.combs.T
    least = np.maximum(np.minimum(later, earlier) / 2, np.maximum(later, earlier) / LEAST_COMB_RATIO)
    has_video = (within > least) & (measures.moving_blocks > 1)
    has_video |= (measures.video_order != 0) & (_around(measures.video_share).max(axis=1) < _VIDEO_SHARE)
    combed = repeats & has_video[originals] & (peaks < peaks[originals] / MOTION_TO_REPEAT)
    moved = regular & (measures.moving_blocks[originals] > 1)
    regular &= np.count_nonzero(regular & combed) > _CAPTURED_SHARE * np.count_nonzero(moved)
    return combed | regular, regular


def _unblended(frames: Frames, measures: FieldMeasures, slots: Integers, field_rate: Fraction) -> Frames:
    blend = find_blend(measures, slots, field_rate, bool(frames.bottom_first.mean() > 0.5))
    if blend is None:
        return frames
    count, rebuilding = len(measures.combs), frames.rebuilding.replace(blended_from=blend.rate)
    each = frames_from("interlaced", np.arange(2 * count + 1), frames.bottom_first)
    each = replace(each, rebuilding=rebuilding, padding=frames.padding)
    if blend.fields is None:
        return each
    unmixing = Series(np.rint(blend.unmixing * UNMIXING_UNIT))
    return replace(
        each,
        cadence="blended",
        # A picture begins to show just after the one before it is clearest.
        fields=np.r_[0, blend.fields[:-1] + 1, 2 * count],
        source_frames=each.source_frames[blend.fields],
        field_sources=each.field_sources[blend.fields],
        rebuilding=rebuilding.replace(unmixing=unmixing),
    )


def _with_video_marked(measures: FieldMeasures) -> FieldMeasures:
    """Keeps `video_order` only where it is steady, since fine detail also combs however it is paired.

    If such video is most of what moves, it is given the combs of slow video, so that every field is kept.
    """
    # A repeated frame shows no order, and must not count against one.
    is_new = measures.changes[:, 0].max(axis=1) > MOST_CHANGE
    counts = _around(is_new).sum(axis=1).clip(_FRAMES_AROUND)
    order = _around(measures.video_order * is_new).sum(axis=1) / counts
    order *= abs(order) > _CLEAR_ORDER
    is_video = (order != 0) & (measures.video_share > _VIDEO_SHARE)
    is_video &= is_video.sum() > np.count_nonzero(measures.moving_blocks > 1) / 2
    combs = np.where(is_video[:, None], _VIDEO_COMBS[(order < 0).astype(int)], measures.combs)
    moving_blocks = measures.moving_blocks + _VIDEO_BLOCKS * is_video
    return measures._replace(combs=combs, moving_blocks=moving_blocks, video_order=order)


def _with_overlays(frames: Frames, measures: FieldMeasures) -> Frames:
    """Marks where video, such as a ticker or credits, moves over pictures that are otherwise whole."""
    woven = frames.source_frames[frames.field_sources < FieldSource.TOP_FIELD_FIRST]
    order = measures.video_order * np.isin(np.arange(len(measures.combs)), woven)
    if not order.any():
        return frames
    # An overlay's first and last letters are too few to be seen, so its region is widened, also in time.
    strips = (measures.video_strips & (order != 0)[:, None]).reshape(-1, 2, STRIPS)
    padded = np.pad(strips, [(0, 0), (0, 0), (1, 1)])
    strips = strips | padded[..., :-2] | padded[..., 2:]
    bits = _around(strips.reshape(len(strips), -1) @ (1 << np.arange(2 * STRIPS)))
    overlays, bottom_first = Series(np.bitwise_or.reduce(bits, axis=1)), bool(order.sum() < 0)
    rebuilding = frames.rebuilding.replace(overlays=overlays, overlays_bottom_first=bottom_first)
    return replace(frames, rebuilding=rebuilding)


def _around(values: NDArray[Any]) -> NDArray[Any]:
    """A row for each frame, with the values of the frames near it."""
    return sliding_window_view(np.pad(values, _FRAMES_AROUND, "symmetric"), 2 * _FRAMES_AROUND + 1)
