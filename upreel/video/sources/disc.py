"""A source that is a title of a DVD, in a folder or an image."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from upreel.carriers import dvd
from upreel.carriers.extents import Extent
from upreel.errors import SourceError
from upreel.file_kinds import DISC_FOLDER
from upreel.languages import language_code
from upreel.video.read.container import MediaFile
from upreel.video.sources.file import Notes, VideoFile, check_not_scrambled, read_extent, whole

_EMPTY_SUBTITLES, _PACK_BYTES = str(Path(__file__).with_name("empty_subtitles.vob")), 24
"""For each of the 32 ids of subtitles, an MPEG pack with one empty packet."""
_RGB_OF_Y_CR_CB = np.array([[1.164, 1.596, 0], [1.164, -0.813, -0.392], [1.164, 0, 2.017]])


@dataclass(frozen=True)
class DiscTitle(VideoFile):
    choice: str | int = "main"

    def __str__(self) -> str:
        return f"{self.path}, title {self.title.number}"

    @property
    def name(self) -> str:
        return self.path.parent.name if self.path.name.upper() == DISC_FOLDER else super().name

    @cached_property
    def disc(self) -> dvd.Disc:
        if not self.path.is_dir():
            return dvd.Disc.in_image(str(self.path), whole(self.path), read_extent)
        files = {file.name.upper(): whole(file) for file in self.path.iterdir() if file.is_file()}
        return dvd.Disc(str(self.path), files, read_extent)

    @cached_property
    def title(self) -> dvd.Title:
        return self.disc.titles("main" if self.choice == "all" else self.choice)[0]

    def files(self) -> list[Path]:
        return list(dict.fromkeys(Path(extent.path) for extent in self.title.extents))

    @cached_property
    def media(self) -> MediaFile:
        title = self.title
        if not title.extents:
            raise SourceError(f"{self}: its VOB files are missing or cut short; copy the disc again")
        if title.is_interleaved:
            raise SourceError(f"{self}: it is woven with other angles or versions; remux it to MKV first")
        check_not_scrambled(self, title.extents)
        languages = tuple((id, language_code(code)) for id, code in title.languages.items())
        ycrcb = np.frombuffer(title.palette, np.uint8).reshape(-1, 4)[:, 1:] - (16, 128, 128)
        palette = (ycrcb @ _RGB_OF_Y_CR_CB.T).round().clip(0, 255).astype(np.uint8).tobytes().hex(",", 3)
        return MediaFile(self.path, None, (*self._preamble, *title.extents), languages, palette)

    @property
    def notes(self) -> Notes:
        title, preamble_bytes = self.title, len(self._preamble) * _PACK_BYTES
        chapters = [preamble_bytes + start for start in title.chapters] if title.chapters[1:] else []
        fault = "the end of its VOB files is missing" if title.aspect else "its IFO files cannot be read"
        warnings = () if title.is_whole else (f"{fault}; what is there will be restored",)
        return Notes(title.seconds, title.aspect, chapters, warnings=warnings)

    @property
    def _preamble(self) -> list[Extent]:
        """FFmpeg learns of a stream from its first packet, which for subtitles may come after hours."""
        places = [place for place, id in enumerate(dvd.SUBTITLE_IDS) if id in self.title.languages]
        return [Extent(_EMPTY_SUBTITLES, place * _PACK_BYTES, (place + 1) * _PACK_BYTES) for place in places]
