"""What planning found in a source and what it decided: all that the later steps need, as one stored value.

A *source frame* is one that the decoder gives. A plain *frame* is one of the output, which deinterlacing
may have made from half a source frame or from two.
"""

from enum import IntEnum
from fractions import Fraction
from typing import Literal, NamedTuple

from upreel.frames import FrameFormat, Size
from upreel.options import Container, Value
from upreel.video.series import Series

TICKS_PER_SECOND = 120_000
"""Every common frame and field rate, and the millisecond, is a whole number of these ticks."""

PQ, HLG = 16, 18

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
    channels: int = 0
    dispositions: tuple[str, ...] = ()
    splices: tuple[tuple[int, int], ...] = ()
    """Where its clock jumps: from this packet on, add this many ticks."""
    end_ticks: int | None = None
    """When its last packet ends in the output; None if the output holds none of it."""


class VideoPlan(Value):
    reading: Reading
    source_frames: Series
    """For each frame, the source frame that it is made from."""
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
    """The frames that begin a new shot, but for the first."""
    repeated_share: float
    """How many of the frames in moving passages repeat the one before, as in drawn animation."""

    geometry: Geometry
    stored_format: FrameFormat
    """What source frames are brought to before deinterlacing."""
    input_format: FrameFormat
    """What `read_frames` yields: upright, cropped, deinterlaced and tone-mapped. Pixels may not be square."""
    picture_format: FrameFormat
    """What `encode_segment` takes."""
    source_light: Light
    light: Light

    container: Container
    encoding: Encoding
    tracks: tuple[Track, ...]
    chapter_count: int
    strip_metadata: bool
    estimated_bytes: int

    warnings: tuple[str, ...]
    summary: tuple[tuple[str, str], ...] = ()

    @property
    def frame_count(self) -> int:
        return len(self.source_frames)

    @property
    def output_size(self) -> Size:
        return self.geometry.output

    @property
    def hdr(self) -> bool:
        """Whether the frames are PQ or HLG."""
        return self.light.hdr

    @property
    def segment_suffix(self) -> str:
        return ".nut"

    def time_seconds(self, frame: int) -> float:
        """When a frame starts in the output. `frame_count` gives the end."""
        return self.ticks[frame] / TICKS_PER_SECOND

    def describe(self) -> list[tuple[str, str]]:
        """What was found and what will be done, as labels and plain words."""
        return list(self.summary)
