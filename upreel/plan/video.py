"""What planning found in a source and what it decided: all that the later steps need, as one stored value.

A *source frame* is one that the decoder gives. A plain *frame* is one that the model restores, which
deinterlacing may have made from half a source frame or from two. An *output frame* is one that is written;
only `--fps` and `--slow` make those differ from the frames.
"""

from fractions import Fraction
from itertools import pairwise
from typing import Self

from pydantic import Field

from upreel.formats import Value
from upreel.frames import FrameFormat, Size
from upreel.options import STILL_CONTAINERS, Container
from upreel.plan.decoding import DecodePlan
from upreel.plan.parts import Part, Stretch, frames_of_parts
from upreel.plan.picture import Pictures
from upreel.plan.retiming import Retiming
from upreel.plan.streams import Chapter, Track, chapters_within
from upreel.plan.timeline import TICKS_PER_SECOND, Span, Timing

HOLDS_EMPTY_TRACKS: tuple[Container, ...] = ("mkv", "webm")


class OutputPlan(Value):
    """What each output of a job decides for itself."""

    pictures: Pictures
    container: Container
    tracks: tuple[Track, ...]
    chapter_count: int
    strip_metadata: bool

    def can_hold(self, track: Track) -> bool:
        return not track.is_empty or self.container in HOLDS_EMPTY_TRACKS


class VideoPlan(OutputPlan):
    """The main output's plan, with what all outputs share."""

    decode_plan: DecodePlan
    timing: Timing
    repeated_share: float
    """How many of the frames in moving passages repeat the one before, as in drawn animation."""
    estimated_bytes: int
    warnings: tuple[str, ...] = ()
    summary: tuple[tuple[str, str], ...] = ()
    also: dict[str, OutputPlan] = Field({})
    """The further outputs, by their presets."""
    chapters: tuple[Chapter, ...] = ()
    """If there are any, they replace the source's."""
    tags: dict[str, str] = Field({})
    """The date, title and timecode that planning settled on."""
    retiming: Retiming | None = None
    stretches: tuple[Stretch, ...] = ()
    """Whether or not the blank ones are left out."""
    recording_spans: tuple[Span, ...] = ()
    """Each run of a camera, as far as blanks and its clock tell them apart."""
    parts: tuple[Part, ...] = ()
    """Empty unless the job is split."""

    @property
    def part_frames(self) -> list[range]:
        """The output frames of each part, or of the whole."""
        frames = frames_of_parts(self.parts, self.frame_count) or [range(self.frame_count)]
        return list(map(self.retiming.output_frames, frames)) if self.retiming else frames

    def outputs_of_part(self, number: int) -> list[Self]:
        """As `outputs`, each an excerpt of the whole."""
        if not self.parts:
            return self.outputs
        part, frames, whole = self.parts[number], self.part_frames[number], self.as_written.timing
        timing = whole
        if self.parts[1:]:
            # An output frame may start a little before the frame that it shows, and so before a gap.
            exact = self.timing.only([frames_of_parts(self.parts, self.frame_count)[number]])
            timing = whole.only([frames]).replace(
                origin_ticks=exact.origin_ticks, skipped_seconds=exact.skipped_seconds, gaps=exact.gaps
            )
        # Chapters and captions are timed before any slowing.
        start = round(whole.ticks[frames.start] / whole.slow) if number else 0
        last, end = (round(whole.ticks[frame] / whole.slow) for frame in (frames[-1], frames.stop))
        chapters = chapters_within(self.chapters, start, last + 1)
        named = {"date": part.date, "title": part.title}
        tags = self.tags | {key: value for key, value in named.items() if value}

        def excerpt(output: Self) -> Self:
            tracks = filter(None, (track.in_part(number, start, end) for track in output.tracks))
            count = len(chapters) if output.chapter_count and chapters[1:] else 0
            own = output.replace(tracks=tuple(filter(output.can_hold, tracks)), chapter_count=count)
            return own.replace(timing=timing, chapters=chapters, tags=tags, parts=())

        return [excerpt(output) for output in self.outputs]

    def middle_seconds(self, shot: range) -> float:
        """The time in the source that stands for a shot."""
        return self.timing.source_seconds(shot[len(shot) // 2])

    def is_blank(self, shot: range) -> bool:
        seconds = self.middle_seconds(shot)
        return any(
            each.is_blank and each.start_seconds <= seconds < each.end_seconds for each in self.stretches
        )

    @property
    def as_written(self) -> Self:
        """This plan with the output frames for its frames."""
        if not self.retiming:
            return self
        return self.replace(timing=self.retiming.applied_to(self.timing), retiming=None)

    @property
    def outputs(self) -> list[Self]:
        """A plan for each video output alone, as it is written, the main one first."""
        main = self.as_written
        return [main.replace(**vars(own) | {"also": {}}) for own in (main, *self.also.values())]

    @property
    def restored_size(self) -> Size:
        """The size that the stages make. Each output's picture is resized from it."""
        sizes = [output.picture_format.size for output in self.outputs]
        return Size(*map(max, zip(*sizes, strict=True)))

    @property
    def sound_tracks(self) -> list[Track]:
        return [track for track in self.tracks if track.kind == "audio"]

    @property
    def mended_sound_bytes(self) -> int:
        """What assembly keeps beside the output while it writes a part: its mended tracks, as float32."""
        tracks = {track.key: track for output in self.outputs for track in output.tracks if track.mended}
        seconds = self.timing.source_seconds
        parts = frames_of_parts(self.parts, self.frame_count) or [range(self.frame_count)]
        longest = max(seconds(part.stop) - seconds(part.start) for part in parts)
        return round(4 * longest * sum(track.sample_rate * track.channels for track in tracks.values()))

    @property
    def writes_stills(self) -> bool:
        return self.container in STILL_CONTAINERS

    @property
    def has_clock(self) -> bool:
        """Whether the output stores times. Otherwise its pictures and sound simply start together."""
        return not self.writes_stills and self.container != "mxf"

    @property
    def zero_ticks(self) -> int:
        """The time in the plan at which the output's files begin."""
        return 0 if self.has_clock else self.timing.ticks[0]

    @property
    def cuts_tracks(self) -> bool:
        """Whether the other tracks end with the picture."""
        return self.timing.excerpt or self.container == "mxf"

    @property
    def frame_count(self) -> int:
        return len(self.timing.source_frames)

    @property
    def cuts(self) -> tuple[int, ...]:
        """The first frame of each shot except the first."""
        return self.timing.cuts

    @property
    def shots(self) -> list[range]:
        return [range(start, stop) for start, stop in pairwise([0, *self.cuts, self.frame_count])]

    @property
    def input_format(self) -> FrameFormat:
        """What `read_frames` yields: upright, cropped, deinterlaced, tone-mapped; maybe anamorphic."""
        return self.pictures.input_format

    @property
    def picture_format(self) -> FrameFormat:
        """What `encode_segment` takes."""
        return self.pictures.format

    @property
    def output_size(self) -> Size:
        return self.pictures.geometry.output

    @property
    def display_aspect(self) -> Fraction:
        return Fraction(*self.output_size) * self.pictures.geometry.output_pixel_aspect

    @property
    def hdr(self) -> bool:
        """Whether the frames are PQ or HLG."""
        return self.pictures.colorimetry.hdr

    def time_seconds(self, frame: int) -> float:
        """When a frame starts in the output. `frame_count` gives the end."""
        return self.timing.ticks[frame] / TICKS_PER_SECOND

    def describe(self) -> list[tuple[str, str]]:
        """What was found and what will be done, as labels and plain words."""
        return list(self.summary)
