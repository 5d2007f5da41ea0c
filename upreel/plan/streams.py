"""The tracks, other than the video, that go into the output."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from upreel.formats import Value
from upreel.plan.sound import Heard, Recording

BITMAP_SUBTITLES = ("dvb_subtitle", "dvd_subtitle", "hdmv_pgs_subtitle", "xsub")
PLAIN_TEXT_SUBTITLES = ("ass", "ssa", "subrip", "text", "webvtt")
MOST_LINE_BYTES = 2**14
"""A subtitle that is longer cannot be converted."""
COVER_TYPES = {"mjpeg": "jpeg", "png": "png", "bmp": "bmp", "gif": "gif", "tiff": "tiff", "webp": "webp"}
TrackKey = tuple[int | None, int]
"""A track's sidecar and stream, which are the same in every output that has it."""


class Chapter(NamedTuple):
    start_ticks: int
    title: str


def chapters_within(chapters: Sequence[Chapter], start_ticks: int, end_ticks: int) -> tuple[Chapter, ...]:
    """Timed from the start. Of several that come to start together, the last is kept."""
    titles = {max(0, ticks - start_ticks): title for ticks, title in chapters if ticks < end_ticks}
    return tuple(map(Chapter._make, titles.items()))


class Cue(NamedTuple):
    """A subtitle, timed in the output."""

    start_ticks: int
    end_ticks: int
    text: str


class Resampling(Value):
    """What converting a track's sound must put right."""

    sample_rate: int | None = None
    layout: str | None = None
    """Set if the source's format changes on the way."""
    relabel: bool = False
    """Its channels are given the usual layout for their number."""
    stretch: int = 0
    """The most samples a second to add or drop, to follow timestamps that drift."""
    restamp: bool = False
    """Its timestamps are useless, so it is timed by counting samples."""


class Conversion(Value):
    """The format of a track's decoded sound, and how it is encoded again if it is mended."""

    sample_rate: int
    layout: str
    encoder: str
    resampling: Resampling


class Track(Value):
    """A stream, other than the video, that goes into the output."""

    stream: int
    kind: Literal["audio", "subtitle", "cover", "attachment"]
    codec: str
    encoder: str | None = None
    """None means stream copy."""
    language: str | None = None
    channels: int = 0
    dispositions: tuple[str, ...] = ()
    splices: tuple[tuple[int, int], ...] = ()
    """Timestamp discontinuities: from this packet on, add this many ticks."""
    broken_packets: tuple[int, ...] = ()
    end_ticks: int | None = None
    """When its last packet ends in the output; None if the output holds none of it."""
    ends_in_parts: tuple[int | None, ...] = ()
    """The same for each part of a split job."""
    sidecar: int | None = None
    """The place of its file in `Options.sidecars`, if it is not in the source."""
    resampling: Resampling | None = None
    conversion: Conversion | None = None
    """None unless it is sound that can be decoded, and encoded for this output."""
    heard: Heard | None = None
    mended: bool = False
    is_original: bool = False
    """It is a master's further copy of a track that is mended, as that was."""
    charset: str | None = None
    """What its text is in, if not UTF-8."""
    cues: tuple[Cue, ...] = ()
    """Its subtitles, if they come from no stream but from the video's closed captions."""
    caption_channel: int = 1
    """Which of CC1 to CC4 those are."""
    cut_ticks: int | None = None
    """Set if its subtitles run on far past the picture and sound: they are cut here, before any slowing."""
    merges_overlaps: bool = False
    """Subtitles that are on screen together become one, as MP4 needs."""

    def in_part(self, number: int, start_ticks: int, end_ticks: int) -> "Track | None":
        """As it is in the part that lies between these times. None if its captions are all elsewhere."""
        if not self.cues:
            return self.replace(end_ticks=self.ends_in_parts[number]) if self.ends_in_parts else self
        cues = tuple(
            Cue(max(start, start_ticks) - start_ticks, min(end, end_ticks) - start_ticks, text)
            for start, end, text in self.cues
            if start < end_ticks and end > start_ticks
        )
        return self.replace(cues=cues) if cues else None

    @property
    def is_empty(self) -> bool:
        return self.kind in ("audio", "subtitle") and self.end_ticks is None and not self.cues

    @property
    def is_bitmap(self) -> bool:
        return self.codec in BITMAP_SUBTITLES

    def not_default(self) -> "Track":
        roles = tuple(role for role in self.dispositions if role != "default")
        return self.replace(dispositions=roles)

    @property
    def key(self) -> TrackKey:
        return self.sidecar, self.stream

    @property
    def recordings(self) -> tuple[Recording, ...]:
        return self.heard.recordings if self.heard else ()

    @property
    def sample_rate(self) -> int:
        return self.conversion.sample_rate if self.conversion else 0
