"""A DVD's titles, as its IFO files lay them out in its VOB files."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count, takewhile

from upreel.carriers import iso9660
from upreel.carriers.extents import SECTOR_BYTES, Extent, Read, content, merged, within
from upreel.errors import SourceError
from upreel.file_kinds import DISC_FOLDER

_LARGEST_IFO_BYTES = 2**22
_FILLER_SECONDS = 0.7
"""Authors use a title of one group of pictures to get from menu to menu."""
_SOUND_IDS = {0: 0x80, 2: 0x1C0, 3: 0x1C0, 4: 0xA0, 6: 0x88}
"""For AC-3, MPEG, PCM and DTS, the id of the first stream."""
SUBTITLE_IDS = range(0x20, 0x40)
_SAMPLES, _SAMPLE_SECTORS = 16, 16


@dataclass
class Title:
    number: int
    extents: tuple[Extent, ...] = ()
    seconds: float = 0
    chapters: list[int] = field(default_factory=list)
    """Where each starts in its bytes."""
    aspect: Fraction | None = None
    languages: dict[int, str] = field(default_factory=dict)
    """By id, each stream of sound or subtitles that it plays, with two letters or none."""
    palette: bytes = b""
    """Of its subtitles: 16 entries of a zero, Y, Cr and Cb."""
    is_whole: bool = False
    """False if its IFO or the end of its VOB files is missing."""
    is_interleaved: bool = False

    @property
    def size(self) -> int:
        return sum(extent.size for extent in self.extents)


class Disc:
    def __init__(self, name: str, files: Mapping[str, Extent], read: Read) -> None:
        """`files` are those of its VIDEO_TS folder, by their names in capitals. Messages give `name`."""
        self._name, self._files, self._read = name, files, read
        self._titles = {title.number: title for title in self._listed_titles()}
        if not self._titles:
            raise SourceError(
                f"{name}: no DVD's titles are found in it; if it is another kind of disc, "
                "mount it or copy its files, and give their folder"
            )

    @classmethod
    def in_image(cls, name: str, image: Extent, read: Read) -> "Disc":
        return cls(name, iso9660.files_in(image, DISC_FOLDER, read), read)

    def titles(self, choice: str | int = "all") -> list[Title]:
        """By number, or `main` for the longest, or `all` but for fillers and what other titles repeat."""
        longest_first = sorted(self._titles.values(), key=lambda title: (-title.size, title.number))
        if choice == "main":
            return longest_first[:1]
        if choice != "all":
            if choice not in self._titles:
                raise SourceError(
                    f"{self._name}: it has no title {choice}; `upreel inspect` lists its titles"
                )
            return [self._titles[int(choice)]]
        kept = [each for each in longest_first if not 0 < each.seconds < _FILLER_SECONDS] or longest_first
        # The longest is judged first, so "play all" gives way to the recordings that it strings together.
        for title in sorted(kept, key=lambda title: (-title.size, -title.number)):
            others = [other for other in kept if other is not title]
            if _is_covered(title, others) or any(self._are_copies(title, other) for other in others):
                kept = others
        return sorted(kept, key=lambda title: title.number)

    def _are_copies(self, first: Title, second: Title) -> bool:
        def payloads(title: Title) -> list[bytes]:  # The rest of a sector may tell its time or place.
            return [sector[512:1024] for sector in _sampled_sectors(title.extents, self._read)]

        return first.size == second.size > 0 and payloads(first) == payloads(second)

    def _listed_titles(self) -> Iterator[Title]:
        for ifo in self._ifos("VIDEO_TS", b"DVDVIDEO-VMG"):
            with suppress(struct.error):
                table = _table(ifo, 0xC4)
                entries = range(14, 14 + 12 * min(_u16(table, 0), 99), 12)
                if places := [struct.unpack_from("BB", table, at) for at in entries]:
                    return (self._title(number, *place) for number, place in enumerate(places, 1))
        sets = (number for number in range(1, 100) if f"VTS_{number:02}_1.VOB" in self._files)
        return (self._title(number, number, None) for number in sets)

    def _title(self, number: int, title_set: int, place: int | None) -> Title:
        """Without a readable IFO, it is all that its title set holds."""
        names = (f"VTS_{title_set:02}_{part}.VOB" for part in count(1))
        vobs = [self._files[name] for name in takewhile(self._files.__contains__, names)]
        for ifo in self._ifos(f"VTS_{title_set:02}_0", b"DVDVIDEO-VTS") if place else ():
            with suppress(struct.error, IndexError, ValueError):
                return _read_title(number, ifo, place or 1, vobs)
        return Title(number, merged(vobs))

    def _ifos(self, stem: str, magic: bytes) -> Iterator[bytes]:
        """The IFO file, and then its backup."""
        for extent in filter(None, (self._files.get(f"{stem}.{suffix}") for suffix in ("IFO", "BUP"))):
            with suppress(OSError):  # as from a scratched disc
                if (ifo := content([extent], 0, _LARGEST_IFO_BYTES, self._read)).startswith(magic):
                    yield ifo


def is_scrambled(extents: Sequence[Extent], read: Read) -> bool:
    """By the scrambling bits of the packet that follows each sector's pack header."""
    sectors = _sampled_sectors(extents, read)
    return sum(each[14:18] == b"\0\0\1\xe0" and each[20] & 0xF0 > 0x80 for each in sectors) > 1


def _sampled_sectors(extents: Sequence[Extent], read: Read) -> Iterator[bytes]:
    sectors = sum(extent.size for extent in extents) // SECTOR_BYTES
    for first in range(0, sectors, max(_SAMPLE_SECTORS, sectors // _SAMPLES)):
        run = content(extents, first * SECTOR_BYTES, _SAMPLE_SECTORS * SECTOR_BYTES, read)
        yield from (run[end - SECTOR_BYTES : end] for end in range(SECTOR_BYTES, len(run) + 1, SECTOR_BYTES))


def _is_covered(title: Title, others: Sequence[Title]) -> bool:
    theirs = sorted(extent for other in others for extent in other.extents)
    for path, reached, end in title.extents:
        for other in theirs:
            reached = max(reached, other.end) if other.path == path and other.start <= reached else reached
        if reached < end:
            return False
    return bool(title.extents)


def _read_title(number: int, ifo: bytes, place: int, vobs: Sequence[Extent]) -> Title:
    """A title is a list of chapters. Each names a program of a chain, and a program starts at a cell."""
    titles, chains = _table(ifo, 0xC8), _table(ifo, 0xCC)
    end = _u32(titles, 8 + 4 * place) if place < _u16(titles, 0) else _u32(titles, 4) + 1
    chapters = [*filter(all, struct.iter_unpack(">HH", titles[_u32(titles, 4 + 4 * place) : end]))]
    is_wide = ifo[0x200] >> 2 & 3 == 3
    title = Title(number, aspect=Fraction(16, 9) if is_wide else Fraction(4, 3))
    wanted_bytes = 0
    for chain_number in dict.fromkeys(chain for chain, _ in chapters):
        chain = chains[_u32(chains, 4 + 8 * chain_number) :]
        programs, cells = chain[_u16(chain, 0xE6) :], chain[_u16(chain, 0xE8) :]
        entry_cells = {programs[program - 1] for own, program in chapters if own == chain_number}
        for cell in range(1, chain[3] + 1):
            flags, time, first, last = struct.unpack_from(">B3x4sI8xI", cells, 24 * (cell - 1))
            start, end = first * SECTOR_BYTES, (last + 1) * SECTOR_BYTES
            title.chapters += [title.size] * (cell in entry_cells)
            title.extents = merged([*title.extents, *within(vobs, start, end)])
            title.seconds += _seconds(time)
            title.is_interleaved |= bool(flags & 0x34)
            wanted_bytes += end - start
        title.languages = dict(_streams(ifo, chain, is_wide=is_wide)) | title.languages
        title.palette = title.palette or chain[0xA4:0xE4]
    if wanted_bytes <= 0:
        raise ValueError("a title has at least one cell")
    title.is_whole = title.size == wanted_bytes
    return title


def _streams(ifo: bytes, chain: bytes, *, is_wide: bool) -> Iterator[tuple[int, str]]:
    """The title set describes each stream, and the chain says whether and under which id it plays."""

    def language(at: int) -> str:
        return code.decode().lower() if (code := ifo[at + 2 : at + 4]).isalpha() else ""

    for place in range(min(_u16(ifo, 0x202), 8)):
        control, attributes = chain[0x0C + 2 * place], 0x204 + 8 * place
        if control & 0x80:
            yield _SOUND_IDS.get(ifo[attributes] >> 5, 0x80) + (control & 7), language(attributes)
    for place in range(min(_u16(ifo, 0x254), 32)):
        control_at = 0x1C + 4 * place
        if chain[control_at] & 0x80:  # Further ids are for the same words over a letterboxed picture.
            yield SUBTITLE_IDS[chain[control_at + is_wide] & 0x1F], language(0x256 + 6 * place)


def _seconds(time: bytes) -> float:
    """Hours, minutes, seconds and frames in BCD. The top bits of the last tell 25 a second from 30."""
    hours, minutes, seconds, frames = ((byte >> 4) * 10 + (byte & 15) for byte in (*time[:3], time[3] & 0x3F))
    return 3600 * hours + 60 * minutes + seconds + frames / (25 if time[3] >> 6 == 1 else 30)


def _table(ifo: bytes, pointer: int) -> bytes:
    return ifo[_u32(ifo, pointer) * SECTOR_BYTES :]


def _u16(data: bytes, at: int) -> int:
    return int(struct.unpack_from(">H", data, at)[0])


def _u32(data: bytes, at: int) -> int:
    return int(struct.unpack_from(">I", data, at)[0])
