"""Browsing the served folders: what is in each, and what has been restored."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Literal

from upreel.errors import SourceError
from upreel.file_kinds import DISC_FOLDER, VIDEO_SUFFIXES, holds_disc
from upreel.jobs.intake.sidecars import names_in
from upreel.jobs.intake.sources import Folder, FoundSource, walk
from upreel.service.dashboard.folders import Folders
from upreel.service.views import View
from upreel.states import JobState
from upreel.storage.files.paths import FileStat
from upreel.storage.fleet import Fleet
from upreel.storage.sql.reports import Reports
from upreel.storage.sql.values import Job
from upreel.video.glimpse import Poster, read_poster
from upreel.video.sources.kinds import source_at

_CARD_FOLDERS = {"AVCHD", "SD_VIDEO"}


class FolderEntry(View):
    name: str
    path: str


class SubfolderEntry(FolderEntry):
    carrier: Literal["disc", "card"] | None = None
    """It is the copy of a DVD or of a camcorder's card, whose own folders mean nothing to its owner."""


class VideoEntry(FolderEntry):
    bytes: int
    job: str | None
    state: JobState | None
    """The state of the latest job for this video, unless the video has changed since."""


class Listing(View):
    trail: list[FolderEntry]
    """From the served folder down to this one. It is empty for the list of served folders."""
    folders: list[SubfolderEntry]
    videos: list[VideoEntry]
    total: int
    """How many folders and videos there are on all pages."""


class VideoFacts(View):
    seconds: float | None
    width: int
    height: int


class Library:
    def __init__(self, fleet: Fleet, folders: Folders) -> None:
        self._fleet = fleet
        self._folders = folders

    def listing(self, typed: str | None, page: slice) -> Listing:
        """One page of a folder, with its subfolders first. With no path, it lists the served folders."""
        roots = self._folders.roots
        if not typed and len(roots) > 1:
            return Listing(
                trail=[], folders=list(map(_subfolder_entry, roots[page])), videos=[], total=len(roots)
            )
        path = self._folders.existing(typed or roots[0])
        level = _read_level(path)
        subfolders = [path / name for name in level.folders if path / name != self._folders.output]
        subfolders = [each for each in subfolders if self._folders.holds(each)]
        sources = [
            each
            for each in level.sources()
            if not Path(each.path).is_symlink() or self._folders.holds(each.path)
        ]
        shown = sources[max(0, page.start - len(subfolders)) : max(0, page.stop - len(subfolders))]
        latest = Reports(self._fleet.database).latest_from([source.path for source in shown])
        root = self._folders.root_of(path) or path
        return Listing(
            trail=[_entry(each) for each in (*reversed(path.parents), path) if each.is_relative_to(root)],
            folders=list(map(_subfolder_entry, subfolders[page])),
            videos=[_video_entry(source, latest.get(source.path)) for source in shown],
            total=len(subfolders) + len(sources),
        )

    def chosen(self, typed_paths: list[str]) -> list[FolderEntry]:
        """Those of the paths that have videos."""
        return list(map(_entry, self._folders.sources(typed_paths, lambda error: None)))

    def above(self, entry: FolderEntry) -> str | None:
        """The folder that lists it, unless it is a served one."""
        parent = Path(entry.path).parents[Path(entry.path).name.upper() == DISC_FOLDER]
        return str(parent) if self._folders.holds(parent) else None

    def facts(self, typed: str) -> VideoFacts:
        return VideoFacts.model_validate(self._poster(typed))

    def thumbnail(self, typed: str) -> bytes:
        return self._poster(typed).jpeg

    def _poster(self, typed: str) -> Poster:
        source = self._folders.source(typed)
        return poster_of(source.path, source.stat)


def _entry(path: Path) -> FolderEntry:
    name = path.parent.name if path.name.upper() == DISC_FOLDER else path.name
    return FolderEntry(name=name or str(path), path=str(path))


def _subfolder_entry(path: Path) -> SubfolderEntry:
    files, folders = names_in(path.as_posix())
    inside = {name.upper(): name for name in folders if not name.startswith(".")}
    if holds_disc(path.name, files):
        return SubfolderEntry(**dict(_entry(path)), carrier="disc")
    has_videos = any(Path(name).suffix.lower() in VIDEO_SUFFIXES for name in files)
    if inside.keys() - {"AUDIO_TS", "JACKET_P"} == {DISC_FOLDER} and not has_videos:
        return SubfolderEntry(**dict(_entry(path / inside[DISC_FOLDER])), carrier="disc")
    is_card = inside.keys() & _CARD_FOLDERS or (path / inside.get("PRIVATE", "PRIVATE") / "AVCHD").is_dir()
    return SubfolderEntry(**dict(_entry(path)), carrier="card" if is_card else None)


def _video_entry(source: FoundSource, job: Job | None) -> VideoEntry:
    name, size = source.relative.name, source.stat.size
    entry = VideoEntry(name=name, path=source.path, bytes=size, job=None, state=None)
    if (
        not job
        or job.source_stat != source.stat
        or (job.state == "done" and not os.path.lexists(job.outputs[0]))
    ):
        return entry
    return entry.model_copy(update={"job": job.id, "state": job.state})


def _read_level(path: Path) -> Folder:
    def refuse(error: SourceError) -> None:
        raise error

    return next(walk(path.as_posix(), skip=None, on_error=refuse))


@lru_cache(maxsize=1000)
def poster_of(path: str, stat: FileStat) -> Poster:
    """`stat` is here to be part of the cache's key."""
    return read_poster(source_at(Path(path)))
