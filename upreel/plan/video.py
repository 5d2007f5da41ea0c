"""What planning found in a source and what it decided: all that the later steps need, as one stored value.

A *source frame* is one that the decoder gives. A plain *frame* is one of the output, which deinterlacing
may have made from half a source frame or from two.
"""

from itertools import pairwise

from pydantic import Field

from upreel.frames import FrameFormat, Size
from upreel.options import Container, Value
from upreel.plan.picture import Pictures
from upreel.plan.streams import DecodePlan, Track
from upreel.plan.timeline import TICKS_PER_SECOND, Timing


class VideoPlan(Value):
    decode_plan: DecodePlan = Field(alias="reading")
    timing: Timing
    pictures: Pictures
    container: Container
    tracks: tuple[Track, ...]
    chapter_count: int
    strip_metadata: bool
    repeated_share: float
    """How many of the frames in moving passages repeat the one before, as in drawn animation."""
    estimated_bytes: int
    warnings: tuple[str, ...] = ()
    summary: tuple[tuple[str, str], ...] = ()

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
    def hdr(self) -> bool:
        """Whether the frames are PQ or HLG."""
        return self.pictures.colorimetry.hdr

    @property
    def segment_suffix(self) -> str:
        return ".segment"

    def time_seconds(self, frame: int) -> float:
        """When a frame starts in the output. `frame_count` gives the end."""
        return self.timing.ticks[frame] / TICKS_PER_SECOND

    def describe(self) -> list[tuple[str, str]]:
        """What was found and what will be done, as labels and plain words."""
        return list(self.summary)
