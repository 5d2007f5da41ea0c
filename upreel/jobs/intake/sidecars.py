"""Sound and subtitle files that are taken unasked: beside a source under its name, or in a reel's folder."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

from upreel.file_kinds import CLIP_SUFFIXES, SOUND_SUFFIXES, SUBTITLE_SUFFIXES, VIDEO_SUFFIXES
from upreel.languages import LANGUAGES
from upreel.options import Options
from upreel.storage.files import buckets, paths
from upreel.storage.files.server_errors import RefusedError
from upreel.storage.files.urls import is_web

FOUND_OPTIONS = {
    "audio": SOUND_SUFFIXES,
    "subtitles": SUBTITLE_SUFFIXES,
    "companion": CLIP_SUFFIXES | {".moi"},
}
# What may follow a source's name in a sidecar's, as in `film.pt-BR.forced.srt`: a language, or a role.
_LABELS = (*LANGUAGES, "und", "cc", "default", "forced", "sdh")
_LABEL = re.compile(rf"\.({'|'.join(_LABELS)})(-\w{{2,4}})?$", re.IGNORECASE)


class Sidecars:
    """The sound and subtitle files of one folder."""

    def __init__(self, folder: str, names: Iterable[str], folders: Iterable[str] = ()) -> None:
        """Any of the `folders` in it may be a reel."""
        files = [PurePosixPath(name) for name in sorted(names) if not name.startswith(".")]
        self._sources = {*folders, *(file.stem for file in files if file.suffix.lower() in VIDEO_SUFFIXES)}
        sources = {name.casefold() for name in self._sources}
        self.all: list[str] = []
        self._by_stem: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for file in files:
            if file.suffix.lower() in SOUND_SUFFIXES | SUBTITLE_SUFFIXES:
                self.all.append(path := paths.below(folder, file.name))
                # Labels are stripped one by one, as far as the first source that has the name.
                stems = [file.stem]
                while stems[-1].casefold() not in sources and _LABEL.search(stems[-1]):
                    stems.append(_LABEL.sub("", stems[-1]))
                for stem in stems:
                    self._by_stem[stem.casefold()].append((stem, path))

    @classmethod
    def in_folder(cls, folder: str) -> "Sidecars":
        if not paths.is_url(folder):
            with suppress(OSError):
                return _in_local_folder(folder, Path(f"{folder}/").stat().st_mtime_ns)
        return cls(folder, *names_in(folder))

    def named(self, stem: str) -> tuple[str, ...]:
        """Case matters only where two sources differ in nothing else."""
        found = self._by_stem.get(stem.casefold(), ())
        return tuple(path for spelt, path in found if spelt == stem or spelt not in self._sources)

    def of_video(self, file: PurePosixPath) -> tuple[str, ...]:
        """Some tools keep the video's extension in the name, as in `film.mkv.srt`."""
        return self.named(file.stem) + (() if file.name in self._sources else self.named(file.name))


@lru_cache(maxsize=4)
def _in_local_folder(folder: str, changed_ns: int) -> Sidecars:
    """Cached, since a `*` on the command line may name thousands of videos in one folder."""
    return Sidecars(folder, *names_in(folder))


def names_in(folder: str) -> tuple[list[str], list[str]]:
    """Its files and its folders, which a bucket does not tell apart. One that cannot be listed has none."""
    try:
        if paths.is_url(folder):
            names = [] if is_web(folder) else buckets.names_in(folder)
            return names, names
        with os.scandir(f"{folder}/") as entries:
            is_file = {entry.name: entry.is_file() for entry in entries}
    except (OSError, RefusedError):
        return [], []
    return [name for name in is_file if is_file[name]], [name for name in is_file if not is_file[name]]


def with_sidecars(options: Options, found: Sequence[str]) -> Options:
    """Fill in `audio`, `subtitles` and `companion`, unless the user named them."""
    files = {
        name: tuple(path for path in found if PurePosixPath(path).suffix.lower() in suffixes)
        for name, suffixes in FOUND_OPTIONS.items()
        if name not in options.model_fields_set
    }
    return options.filled_in(**files)
