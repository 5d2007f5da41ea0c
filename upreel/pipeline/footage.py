"""Planning a video: the analysers see each source frame as it is indexed, and `video` decides by them."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from upreel.analysis.blanks import BlankMeter
from upreel.analysis.borders.finder import CropFinder
from upreel.analysis.changes import ChangeMeter, Changes
from upreel.analysis.cuts import find_cuts, first_frames, repeated_share
from upreel.analysis.fields import FieldMeter
from upreel.analysis.history import find_history
from upreel.analysis.repeats import find_padding, find_repeats, frame_changes
from upreel.analysis.resizing import ResizeFinder, fields_are_apart
from upreel.callbacks import OnFrames
from upreel.frames import Frame, FrameFormat
from upreel.options import Deinterlace, Options
from upreel.plan.footage import Footage, Screen
from upreel.plan.rebuilding import Resize, descaling
from upreel.plan.video import VideoPlan
from upreel.video.decide.retiming import asks_for_film
from upreel.video.decide.video_plan import VideoPlanner
from upreel.video.frame_index import FrameIndex, index_frames
from upreel.video.probe.timestamps import source_ticks, usual_rate
from upreel.video.sources.source import Source

_NEVER_INTERLACED = ("stills", "gif", "apng")
_SMALLEST_INTERLACED = 16


def plan_video(source: Source, options: Options, *, default_scale: int = 2, on_frames: OnFrames) -> VideoPlan:
    """Read a source, and settle all that will be done to it, or refuse it. No model is needed."""
    with ExitStack() as stack:
        planner = VideoPlanner(source, options, default_scale, on_frames, stack)
        header, packets = planner.header, planner.packet_index

        def survey(resize: Resize | None) -> tuple[FrameIndex, _FootageMeter]:
            new_meter = partial(_FootageMeter, options, resize)
            return index_frames(source, header.decode_plan, packets, planner.span, new_meter, on_frames)

        frame_index, meter = survey(None)
        resize = meter.resizes.finish() if _deinterlace_mode(options, frame_index) != "off" else None
        if resize and fields_are_apart((parted := survey(resize)[1]).fields.finish()):
            footage = parted.finish(planner, frame_index, resize)
            if footage.frames.cadence != "progressive":
                return planner.decide(frame_index, footage)
        softened = Resize(rows=resize.rows) if resize and meter.resizes.follow_motion else None
        return planner.decide(frame_index, meter.finish(planner, frame_index, softened))


class _FootageMeter:
    """With a `resize`, it judges the fields of the frames as they were before it."""

    def __init__(self, options: Options, resize: Resize | None) -> None:
        self._options, self._resize = options, resize
        self._changes, self.fields, self._bars = ChangeMeter(), FieldMeter(), CropFinder()
        self.resizes, self._blanks = ResizeFinder(), BlankMeter()

    def add(self, frame: Frame, format: FrameFormat) -> None:
        is_picture = self._blanks.add(frame, format)
        if is_picture and self._options.crop == "auto":
            self._bars.add(frame, format)
        if self._resize:
            frame = descaling(self._resize, len(frame[0])) @ frame[0], *frame[1:]
        elif is_picture and self._options.deinterlace != "off":
            self.resizes.add(frame, format)
        self._changes.add(frame, format)
        self.fields.add(frame, format)

    def finish(self, planner: VideoPlanner, frame_index: FrameIndex, resize: Resize | None) -> Footage:
        options, changes, fields = self._options, self._changes.finish(), self.fields.finish()
        screens = self._blanks.finish(fields.changes[:, 0])
        # Snow would comb like any pattern of fields. So would the frame after it, which is compared with it.
        is_blank = screens.max(axis=1) >= Screen.EMPTY
        for evidence in (fields.moving_blocks, fields.products, fields.video_order, fields.video_share):
            evidence[is_blank | np.r_[False, is_blank[:-1]]] = 0
        rate = options.source_fps or usual_rate(source_ticks(planner.packet_index, frame_index.packets))
        frames = find_history(
            fields,
            "off" if resize and not resize.kernel else _deinterlace_mode(options, frame_index),
            rate,
            flagged=frame_index.flagged_interlaced,
            flagged_bottom_first=planner.header.flagged_bottom_first,
        )
        frames = replace(frames, rebuilding=frames.rebuilding.replace(resize=resize))
        stale = frames.rebuilding.stale.values
        changes = Changes._make(np.delete(each, stale, 0) for each in changes)
        by_frame = frame_changes(np.delete(fields.changes, stale, 0), frames)
        repeats = find_repeats(by_frame[:, 0])
        padding = find_padding(by_frame, rate * len(by_frame) / len(fields.changes))
        is_dropped = padding is not None and (asks_for_film(options) or options.retimes)
        if padding:
            repeats |= padding.frames & padding.seen
            if is_dropped:
                frames, repeats = frames.without(padding.frames), repeats[~padding.frames]
        return Footage(
            frames=frames,
            cuts=first_frames(find_cuts(changes), frames.bottom_first, frames.fields),
            repeats=np.flatnonzero(repeats),
            padding_cycle=padding.cycle if padding else None,
            padding_dropped=is_dropped,
            repeated_share=repeated_share(changes),
            bars=self._bars.finish(),
            screens=screens,
        )


def _deinterlace_mode(options: Options, frame_index: FrameIndex) -> Deinterlace:
    too_small = any(min(format.size) < _SMALLEST_INTERLACED for format in frame_index.formats)
    has_no_fields = options.deinterlace == "auto" and frame_index.decode_plan.codec in _NEVER_INTERLACED
    return "off" if too_small or has_no_fields else options.deinterlace
