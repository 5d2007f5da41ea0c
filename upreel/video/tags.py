"""Which of a source's tags go into the output, and how MP4 is made to hold those it has no place for."""

import mmap
import re
import struct
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

# They describe the old file or the old video stream, and would be false of the new.
_STALE = re.compile(
    r"major_brand|minor_version|compatible_brands|encoder|vendor_id|handler_name|rotate|alpha_mode|"
    r"(duration|bps|number_of_frames|number_of_bytes|_statistics_\w+)(-\w+)?|upreel_\w+",
    re.IGNORECASE,
)
_PRIVATE = re.compile(
    r"location|gps|xyz|latitude|longitude|altitude|make|model|manufacturer|device|camera|lens|serial|"
    r"firmware|software|android|samsung|xiaomi|com\.apple\.|^xmp$",
    re.IGNORECASE,
)
# What FFmpeg writes to MP4 by itself, in the atoms that phones and music players read.
_MP4_OWN = re.compile(
    r"title|artist|album_artist|composer|album|date|comment|genre|copyright|grouping|lyrics|description|"
    r"synopsis|show|episode_id|network|keywords|episode_sort|season_number|media_type|hd_video|"
    r"gapless_playback|compilation|track|disc|tmpo|creation_time|timecode|location(-\w+)?|itunsmpb",
    re.IGNORECASE,
)
_ATOM_OVERHEAD_BYTES = 24
_MARKER = "upreel holds this place for tags "


def is_kept(key: str, *, strip: bool) -> bool:
    return not _STALE.fullmatch(key) and not (strip and is_private(key))


def is_private(key: str) -> bool:
    """Whether a tag may tell where a video was made, or on what."""
    return bool(_PRIVATE.search(key))


def later_timecode(timecode: str, seconds: float, source_rate: Fraction, rate: Fraction) -> str:
    """A timecode moved on by `seconds`, and counted at the output's rate."""
    parts = re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", timecode)
    if not parts or (not seconds and source_rate == rate):
        return timecode
    hours, minutes, whole_seconds, frames = (int(parts[place]) for place in (1, 2, 3, 5))
    base, drops = max(1, round(source_rate)), parts[4] != ":"
    minutes += 60 * hours
    skipped = base // 15 * (minutes - minutes // 10) if drops else 0
    frame = round((((minutes * 60 + whole_seconds) * base + frames - skipped) / source_rate + seconds) * rate)

    base = max(1, round(rate))
    drops &= base % 30 == 0
    if drops:  # Drop-frame counting skips the first numbers of each minute but every tenth.
        skip = base // 15
        tens, rest = divmod(frame, 600 * base - 9 * skip)
        frame += skip * (9 * tens + max(0, rest - skip) // (60 * base - skip))
    clock = f"{frame // (3600 * base) % 24:02}:{frame // (60 * base) % 60:02}:{frame // base % 60:02}"
    return f"{clock}{';' if drops else ':'}{frame % base:02}"


class FreeformTags:
    """Tags of any name in an MP4, beside its usual ones.

    FFmpeg writes either the usual tags and cover art, or tags of any name. So it is given a placeholder of
    just the right length as a usual tag, and that is overwritten with iTunes' free-form atoms.
    """

    key = "encoding_tool"

    def __init__(self, tags: Mapping[str, str]) -> None:
        self._atoms = b"".join(
            _freeform(key, value) for key, value in tags.items() if not _MP4_OWN.fullmatch(key)
        )

    @property
    def placeholder(self) -> str:
        return _MARKER.ljust(len(self._atoms) - _ATOM_OVERHEAD_BYTES, ".") if self._atoms else ""

    def write_into(self, mp4: Path) -> None:
        if self._atoms:
            with mp4.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
                start = content.find(self.placeholder.encode()) - _ATOM_OVERHEAD_BYTES
                content[start : start + len(self._atoms)] = self._atoms


def _freeform(key: str, value: str) -> bytes:
    no_flags, utf8_in_any_locale = bytes(4), struct.pack(">II", 1, 0)
    return _atom(
        b"----",
        _atom(b"mean", no_flags + b"com.apple.iTunes")
        + _atom(b"name", no_flags + key.encode())
        + _atom(b"data", utf8_in_any_locale + value.encode(errors="replace")),
    )


def _atom(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), kind) + content
