"""From a source and options to a plan: the header, the packet index, the frame index, then decisions."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import TypeVar

import numpy as np

from upreel.callbacks import OnFrames
from upreel.encoders import profile_of
from upreel.options import Options
from upreel.plan.footage import Footage
from upreel.plan.picture import Pictures
from upreel.plan.streams import Chapter
from upreel.plan.timeline import Timing
from upreel.plan.video import OutputPlan, VideoPlan
from upreel.video.decide.blanks import Blanks
from upreel.video.decide.encoder_check import check_rate
from upreel.video.decide.parts import Recordings, shot_edges, stated_date, with_output_frames
from upreel.video.decide.pictures import PicturePlanner
from upreel.video.decide.retiming import check_early, plan_retiming
from upreel.video.decide.streams.chapters import moved_chapters, scene_chapters
from upreel.video.decide.streams.sync import placed_by_timecode
from upreel.video.decide.streams.tracks import Tracks
from upreel.video.decide.summary import summarize
from upreel.video.decide.timing import plan_timing, span_to_index
from upreel.video.decide.warnings import output_warnings, source_warnings
from upreel.video.frame_index import FrameIndex
from upreel.video.probe.packet_logs import Activity
from upreel.video.probe.sidecars import Sidecar, open_sidecars
from upreel.video.read.container import as_text, read_chapters
from upreel.video.sources.source import Source

_IndexedSidecar = tuple[Sidecar, dict[int, Activity]]
_Mark = TypeVar("_Mark")


class VideoPlanner:
    """Making one reads the header and the packets. The source stays open until `stack` closes."""

    def __init__(
        self, source: Source, options: Options, default_scale: int, on_frames: OnFrames, stack: ExitStack
    ) -> None:
        self._source, self._options, self._on_frames = source, options, on_frames
        self.header, index_packets, self._container = source.probe(options, stack)
        self._pictures = PicturePlanner(source, options, default_scale, self.header)
        self._pictures.plan()  # By the header alone, to refuse a wrong option before a long film is read.
        self._sidecars = open_sidecars(source.path, options, stack)
        self.packet_index = index_packets(on_frames)
        self.span = span_to_index(source, options, self.packet_index)
        check_early(source, options, self.packet_index, self.span)

    def decide(self, frame_index: FrameIndex, footage: Footage) -> VideoPlan:
        source, options, packet_index = self._source, self._options, self.packet_index
        pictures = self._pictures.plan(frame_index, footage.bars)
        whole = plan_timing(source, options, packet_index, frame_index, footage)
        sidecars = self._indexed_sidecars(whole)
        indexes = [packet_index.activities, *(own for _, own in sidecars)]
        sound = [each.levels for own in indexes for each in own.values() if each.levels is not None]
        blanks = Blanks(whole, footage.screens, sound)
        timing = blanks.dropped(source) if options.blanks == "drop" else blanks.set_apart()

        clocks = _by_ticks(dict(packet_index.recordings), frame_index, whole)
        date = stated_date(self.header.tags, source.name, options)
        recordings = Recordings(timing, blanks.recorded, clocks, date)
        chapters = self._chapters(timing, clocks, _by_ticks(packet_index.chapters, frame_index, whole))
        parts = recordings.parts(options, chapters)
        timing = timing.with_cuts(part.start_frame for part in parts)
        timing = timing.with_cuts(shot_edges(timing, options))
        if retiming := plan_retiming(source, options, timing):
            parts = with_output_frames(parts, retiming)

        tracks = [Tracks(output, timing, parts) for output in options.outputs()]
        for each in tracks:
            self._add_tracks(each, sidecars, frame_index, len(chapters))
        named = {"timecode": self.header.timecode, "date": recordings.date_at(0), "title": options.title}
        main, *others = map(_output_plan, options.outputs(), pictures, tracks)
        frame_count = len(retiming.befores if retiming else timing.source_frames)
        plan = VideoPlan(
            **dict(main),
            also={also.preset: other for also, other in zip(options.also, others, strict=True)},
            decode_plan=frame_index.decode_plan,
            timing=timing,
            retiming=retiming,
            chapters=chapters,
            tags={key: value for key, value in named.items() if value},
            stretches=blanks.stretches,
            recording_spans=recordings.spans,
            parts=parts,
            repeated_share=footage.repeated_share,
            estimated_bytes=_estimated_bytes(pictures, tracks, frame_count),
        )
        for output in plan.outputs:
            check_rate(source, output)
        warnings = tuple(map(as_text, self._warnings(plan, frame_index, tracks)))
        summary = tuple((label, as_text(text)) for label, text in summarize(plan, options, frame_index))
        return plan.replace(warnings=warnings, summary=summary)

    def _indexed_sidecars(self, timing: Timing) -> list[_IndexedSidecar]:
        packets = self.packet_index
        placed = [
            placed_by_timecode(each, self._source, self.header, packets, timing) for each in self._sidecars
        ]
        return [(each, each.index(packets.start_ticks, self._on_frames)) for each in placed]

    def _chapters(
        self, timing: Timing, clocks: Mapping[int, datetime | None], on_disc: Mapping[int, str]
    ) -> tuple[Chapter, ...]:
        """There are none if FFmpeg can copy the source's."""
        if self._options.chapters == "scenes":
            return scene_chapters(timing, clocks)
        if self._container and (on_disc or timing.gaps or self._options.splits):
            own = {start: tags.get("title", "") for start, _, tags in read_chapters(self._container)}
            return moved_chapters(on_disc or own, timing)
        return ()

    def _add_tracks(
        self, tracks: Tracks, sidecars: Sequence[_IndexedSidecar], frame_index: FrameIndex, chapter_count: int
    ) -> None:
        if self._container:
            tracks.add_source(
                self._source, self._container, self.header.decode_plan.stream, self.packet_index.activities
            )
        for number, (sidecar, activities) in enumerate(sidecars):
            tracks.add_sidecar(number, sidecar, activities)
        tracks.add_captions(frame_index.captions)
        if chapter_count:
            tracks.add_chapters(chapter_count)

    def _warnings(self, plan: VideoPlan, frame_index: FrameIndex, tracks: Sequence[Tracks]) -> list[str]:
        warnings = [*source_warnings(plan, self.packet_index, frame_index), *self.header.warnings]
        outputs = zip([None, *plan.also], plan.outputs, self._options.outputs(), tracks, strict=True)
        for name, output, options, each in outputs:
            own = (*output_warnings(output, options, self.header, plan), *each.warnings)
            warnings += [f"in the {name} copy, {new}" if name else new for new in own if new not in warnings]
        return warnings


def _output_plan(options: Options, pictures: Pictures, tracks: Tracks) -> OutputPlan:
    assert options.container is not None
    return OutputPlan(
        pictures=pictures,
        container=options.container,
        tracks=tracks.kept,
        chapter_count=tracks.chapter_count,
        strip_metadata=options.strip_metadata,
    )


def _by_ticks(by_packet: Mapping[int, _Mark], frame_index: FrameIndex, timing: Timing) -> dict[int, _Mark]:
    """Marks by the source's ticks instead. One from before an excerpt's first frame moves to that frame."""
    reached = np.maximum.accumulate(frame_index.packets)[timing.source_frames.values]
    frames = zip(reached.searchsorted(list(by_packet)).tolist(), by_packet.values(), strict=True)
    return {timing.source_ticks(timing.ticks[frame]): mark for frame, mark in frames if frame < len(reached)}


def _estimated_bytes(pictures: Sequence[Pictures], tracks: Sequence[Tracks], frame_count: int) -> int:
    bits = sum(
        each.geometry.output.pixels * profile_of(each.encoding.encoder).bits_per_pixel for each in pictures
    )
    return round(bits * frame_count / 8) + sum(each.size_bytes for each in tracks)
