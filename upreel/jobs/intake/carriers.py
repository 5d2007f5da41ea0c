"""From files to recordings: a disc holds several, and a card spreads one over several files."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cache, lru_cache
from itertools import islice
from pathlib import PurePosixPath

from upreel.carriers import dvd
from upreel.carriers.cards import Clip, read_clip
from upreel.carriers.extents import Extent
from upreel.dates import EVENT_GAP, in_utc
from upreel.errors import SourceError
from upreel.file_kinds import CLIP_SUFFIXES, DISC_FOLDER
from upreel.jobs.intake.sidecars import names_in, with_sidecars
from upreel.jobs.intake.sources import FoundSource
from upreel.options import Options
from upreel.storage.files import paths
from upreel.storage.files.paths import FileStat
from upreel.storage.files.urls import folder_of, is_web, name_of

_CARD_FOLDERS = re.compile(r"(?i)(^|/)((private/)?avchd/)?bdmv/stream(?=/)")
_NUMBERED = re.compile(r"(VTS_\d\d_)[1-9](\.VOB)|(.*?)[\dA-F]*\d[\dA-F]*(\.(?!VOB)\w+)")
"""A disc numbers its VOB files from 1, AVCHD its clips in decimal, and MOD and TOD theirs in hexadecimal."""
_MOST_FILES = 99
"""FFmpeg keeps them all open."""

OnError = Callable[[FoundSource, SourceError], object]


def recordings_among(
    found: Mapping[FoundSource, Options], on_error: OnError
) -> dict[FoundSource, FoundSource]:
    """The source of each job, with the one among those found that it comes from."""
    recordings, taken, card = {}, set[str](), _Card({source.path for source in found})
    for source in sorted(found, key=lambda source: source.path):
        try:
            if source.is_disc:
                recordings[source] = list(_titles(source, found[source]))
            elif source.path not in taken:
                recordings[source] = [joined := card.joined(source, found[source])]
                taken |= {*joined.sidecars}
        except SourceError as error:
            on_error(source, error)
        except OSError as error:
            shown = paths.redact(source.path)
            on_error(source, SourceError(f"{shown}: {error.strerror}; check that it can be read"))
    return {recording: source for source in found for recording in recordings.get(source, ())}


def for_source(options: Options, source: FoundSource) -> Options:
    """With what was found for this source filled in."""
    own = {
        name: tuple(each for each in getattr(options, name) if each.disc_title in (None, source.title))
        for name in ("shot", "part")
    }
    return with_sidecars(options, source.sidecars).filled_in(disc_title=source.title or "all", **own)


def for_one(options: Options, source: FoundSource) -> Options:
    """The same for a command that reads a single recording. Of a disc, that is the main title."""

    def refuse(source: FoundSource, error: SourceError) -> None:
        raise error

    main = options.filled_in(disc_title="main") if options.disc_title == "all" else options
    (recording,) = recordings_among({source: main}, refuse)
    return for_source(options, recording)


def _titles(source: FoundSource, options: Options) -> Iterator[FoundSource]:
    shown = paths.redact(source.path)
    if is_web(source.path):
        raise SourceError(f"{shown}: a disc is not read from a web server; download it first")
    if source.is_folder:
        files = paths.files_below(source.path).items()
        extents = {name.upper(): Extent(paths.below(source.path, name), 0, stat.size) for name, stat in files}
        disc = dvd.Disc(shown, extents, paths.read)
    else:
        disc = dvd.Disc.in_image(shown, Extent(source.path, 0, source.stat.size), paths.read)
    folder, stem = source.relative.parent, source.stem
    if stem.upper() == DISC_FOLDER:
        folder, stem = folder.parent, name_of(source.beside) or "disc"
    every, (main,) = disc.titles(), disc.titles("main")
    wanted = disc.titles(options.disc_title)
    if wanted[1:] and not all(each.disc_title for each in (*options.shot, *options.part)):
        raise SourceError(f"{shown}: it has {len(wanted)} titles; give each shot and part its disc-title")
    for title in wanted:
        name = stem if every == [title] else f"{stem} - title {title.number}"
        yield replace(
            source,
            title=title.number,
            renamed=folder / (name if source.is_folder else name + source.relative.suffix),
            sidecars=source.sidecars if title is main else (),
            is_whole=all(each.is_whole for each in every),
        )


class _Card:
    """Finds the files that go with a clip. It lists each folder once."""

    def __init__(self, found: set[str]) -> None:
        self._found, self._names = found, cache(_paths_in)

    def joined(self, source: FoundSource, options: Options) -> FoundSource:
        if source.is_folder or source.relative.suffix.lower() not in CLIP_SUFFIXES:
            return source
        companions = options.companions if options.companion else self._companions(source.path, options)
        renamed = PurePosixPath(_CARD_FOLDERS.sub("", str(source.relative)).lstrip("/"))
        return replace(source, sidecars=(*source.sidecars, *companions), renamed=renamed)

    def _companions(self, path: str, options: Options) -> tuple[str, ...]:
        videos = [path]
        for later in islice(self._numbered_after(path), _MOST_FILES):
            last, may_share_event = videos[-1], options.split == "events" and later in self._found
            if not (self._runs_on(last, later) or (may_share_event and self._are_one_event(last, later))):
                break
            videos.append(later)
        return (*videos[1:], *filter(None, map(self._moi, videos)))

    def _numbered_after(self, path: str) -> Iterator[str]:
        name, names = name_of(path).upper(), self._names(folder_of(path))
        if form := _NUMBERED.fullmatch(name):
            before, after = (re.escape(part) for part in form.groups() if part is not None)
            alike = re.compile(rf"{before}[\dA-F]+{after}")
            yield from (names[each] for each in names if each > name and alike.fullmatch(each))

    def _runs_on(self, path: str, later: str) -> bool:
        if path.upper().endswith(".VOB"):
            return int(later[-5]) == int(path[-5]) + 1
        return self._clip(path).runs_into(self._clip(later))

    def _are_one_event(self, path: str, later: str) -> bool:
        first, second = self._clip(path), self._clip(later)
        if not (first.began and second.began) or first.aspect != second.aspect:
            return False
        return abs(in_utc(second.began) - in_utc(first.began) - timedelta(seconds=first.seconds)) < EVENT_GAP

    def _moi(self, video: str) -> str | None:
        stem, _, suffix = name_of(video).upper().rpartition(".")
        return self._names(folder_of(video)).get(f"{stem}.MOI") if suffix in ("MOD", "TOD") else None

    def _clip(self, video: str) -> Clip:
        moi = self._moi(video)
        return _read_clip(video, paths.stat(video), moi, paths.stat(moi) if moi else None)


def _paths_in(folder: str) -> dict[str, str]:
    """By their names in capitals, and in that order."""
    return {name.upper(): paths.below(folder, name) for name in sorted(names_in(folder)[0], key=str.upper)}


@lru_cache(maxsize=2**14)
def _read_clip(video: str, stat: FileStat, moi: str | None, moi_stat: FileStat | None) -> Clip:
    """Cached, since a drop folder is scanned again and again."""
    notes = Extent(moi, 0, moi_stat.size) if moi and moi_stat else None
    return read_clip(Extent(video, 0, stat.size), notes, paths.read)
