"""What planning found in a source and what it decided: all that the later steps need, as one stored value.

A *source frame* is one that the decoder gives. A plain *frame* is one of the output, which deinterlacing
may have made from half a source frame or from two.
"""

import math
from dataclasses import replace
from enum import IntEnum
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from upreel.frames import FrameFormat, Size
from upreel.options import Container, Value
from upreel.video.series import Series

TICKS_PER_SECOND = 120_000
"""Every common frame and field rate, and the millisecond, is a whole number of these ticks."""

PQ, HLG = 16, 18
BITMAP_SUBTITLES = ("dvb_subtitle", "dvd_subtitle", "hdmv_pgs_subtitle", "xsub")

Cadence = Literal["progressive", "interlaced", "telecined", "shifted", "mixed"]


class Recipe(IntEnum):
    """How a frame is made from its source frame."""

    WHOLE = 0
    TOP_WITH_PREVIOUS_BOTTOM = 1
    BOTTOM_WITH_PREVIOUS_TOP = 2
    TOP_FIELD_FIRST = 3
    BOTTOM_FIELD_SECOND = 4
    BOTTOM_FIELD_FIRST = 5
    TOP_FIELD_SECOND = 6


class Landmark(NamedTuple):
    """A packet of the video stream, described so that it can be found again."""

    number: int = 0
    position: int = -1
    """Its byte in the file, or -1 if the container does not say."""
    size: int = 0
    stamp: int = 0
    """Its decoding time as the container has it."""


class Entries(Value):
    """Key frames at which decoding may start: for each, its number, a checksum and its landmark's parts."""

    source_frames: Series = Series()
    checksums: Series = Series()
    landmarks: tuple[Series, ...] = ()

    def landmark(self, entry: int) -> Landmark:
        return Landmark(*(part[entry] for part in self.landmarks))


class Reading(Value):
    """How to get the same source frames every time."""

    demuxer: str | None
    """None for stills."""
    stream: int = 0
    codec: str
    start: Landmark = Landmark()
    """Source frames are counted from this packet."""
    entries: Entries = Entries()
    damaged: bool = False


class Turn(NamedTuple):
    """What makes a picture upright, in this order."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False


class Edges(NamedTuple):
    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0


class Geometry(Value):
    """From the stored picture to the output's."""

    stored: Size
    pixel_aspect: Fraction
    """The width of a stored pixel, if its height is 1."""
    placements: tuple[tuple[Size, Size], ...] = ()
    """Each other size that the source has, and the size it is given within `stored`."""
    turn: Turn = Turn()
    crop: Edges = Edges()
    """Cut from the upright picture."""
    picture: Size
    output: Size
    """The picture and any bars around it."""

    @property
    def upright(self) -> Size:
        return Size(*reversed(self.stored)) if self.turn.transpose else self.stored

    @property
    def cropped(self) -> Size:
        (width, height), crop = self.upright, self.crop
        return Size(width - crop.left - crop.right, height - crop.top - crop.bottom)


class Light(Value):
    """What RGB values mean. Primaries and transfer are the code points of ITU-T H.273."""

    primaries: int
    transfer: int
    mastering_display: tuple[float, ...] | None = None
    """x and y of red, green, blue and white, then the least and most luminance in cd/m²."""
    content_light: tuple[int, int] | None = None
    """MaxCLL and MaxFALL."""

    @property
    def hdr(self) -> bool:
        return self.transfer in (PQ, HLG)


class Encoding(Value):
    encoder: str
    codec: str
    pixel_format: str
    options: dict[str, str]


class Track(Value):
    """A stream, other than the video, that goes into the output."""

    stream: int
    kind: Literal["audio", "subtitle", "cover", "attachment"]
    codec: str
    encoder: str | None = None
    """None copies it."""
    language: str | None = None
    channels: int = 0
    dispositions: tuple[str, ...] = ()
    splices: tuple[tuple[int, int], ...] = ()
    """Where its clock jumps: from this packet on, add this many ticks."""
    broken_packets: tuple[int, ...] = ()
    end_ticks: int | None = None
    """When its last packet ends in the output; None if the output holds none of it."""

    @property
    def is_bitmap(self) -> bool:
        return self.codec in BITMAP_SUBTITLES


class Span(NamedTuple):
    """A part of the source's time. It may run on for ever."""

    start_ticks: int
    end_ticks: float


class Timing(Value):
    """Which frames there are, what each is made from, and when it is shown."""

    source_frames: Series
    recipes: Series
    ticks: Series
    """When each frame starts in the output, and then when the last one ends."""
    origin_ticks: int
    """The time in the source that is zero in the output."""
    skipped_seconds: float
    excerpt: bool
    """Whether the other streams are cut to the video's length."""
    rate: Fraction
    """The usual number of frames a second. Only `ticks` says when a frame is shown."""
    source_rate: Fraction
    cadence: Cadence
    cuts: tuple[int, ...]

    @property
    def is_even_at_the_ends(self) -> bool:
        durations = np.diff(self.ticks.values)
        ends = np.r_[durations[:4], durations[-4:]]
        return bool(abs(ends - float(TICKS_PER_SECOND / self.rate)).max() < TICKS_PER_SECOND / 50)

    @property
    def span(self) -> Span:
        """The part of the source that the output covers."""
        return Span(self.origin_ticks, self.origin_ticks + self.ticks[-1] if self.excerpt else math.inf)


class Pictures(Value):
    """What becomes of each picture on its way from the decoder to the encoder."""

    geometry: Geometry
    stored_format: FrameFormat
    """What source frames are brought to before deinterlacing."""
    input_format: FrameFormat
    format: FrameFormat
    source_light: Light
    light: Light
    encoding: Encoding

    @property
    def tone_mapped(self) -> bool:
        return self.source_light.hdr and not self.light.hdr

    @property
    def output_format(self) -> FrameFormat:
        return replace(self.format, size=self.geometry.output)


class VideoPlan(Value):
    reading: Reading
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
        """The frames that begin a new shot, but for the first."""
        return self.timing.cuts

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
        return self.pictures.light.hdr

    @property
    def segment_suffix(self) -> str:
        return ".segment"

    def time_seconds(self, frame: int) -> float:
        """When a frame starts in the output. `frame_count` gives the end."""
        return self.timing.ticks[frame] / TICKS_PER_SECOND

    def describe(self) -> list[tuple[str, str]]:
        """What was found and what will be done, as labels and plain words."""
        return list(self.summary)
