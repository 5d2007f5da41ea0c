"""Finding the sources that a path stands for: a file, a folder of stills, or the videos in a tree."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath

from upreel.errors import SourceError
from upreel.file_kinds import IMAGE_SUFFIXES, SOUND_SUFFIXES, STILL_SUFFIXES, VIDEO_SUFFIXES, holds_disc
from upreel.jobs.intake.sidecars import Sidecars
from upreel.storage.files import paths
from upreel.storage.files.paths import FileStat
from upreel.storage.files.urls import folder_of, name_of
from upreel.storage.sql.values import SourceKey

# Hidden files, downloads under way, the files of operating systems and NAS boxes, and upreel's own outputs.
_IGNORED = re.compile(
    r"""(\.|~\$).* | .*\.(part|partial|tmp|temp|download|crdownload)(\.(mkv|mp4|mov|webm))?
    | .*\.upreel(\.(?!toml)[\w-]+)?(\.(mkv|mp4|mov|webm|mxf))?
    | thumbs\.db | desktop\.ini | @eadir | [#@]recycle | \$recycle\.bin
    | system\ volume\ information | lost\+found""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_OPTIONS_FILES = ("upreel.toml", "upreel.toml.txt")  # Notepad adds the second ending, and Windows hides it


@dataclass(frozen=True)
class FoundSource:
    """A source as a listing shows it, on a disk or in a bucket. Nothing in it has been read."""

    path: str
    relative: PurePosixPath
    """Its path below the folder that was given, or just its name."""
    stat: FileStat
    is_folder: bool = False
    sidecars: tuple[str, ...] = ()
    """The sound, subtitles and companions that were found with it."""
    renamed: PurePosixPath | None = None
    """What its output is named after, if not `relative`: a disc's and a card's own folders are left out."""
    is_disc: bool = False
    title: int | None = None
    """Which of a disc's titles it is, once the disc has been read."""
    is_whole: bool = True
    """False for a disc that lacks some of its files."""

    @property
    def named(self) -> PurePosixPath:
        return self.renamed or self.relative

    @property
    def stem(self) -> str:
        return self.named.name if self.is_folder else self.named.stem

    @property
    def key(self) -> SourceKey:
        return self.path, self.title

    @property
    def beside(self) -> str:
        return folder_of(self.path)


@dataclass(frozen=True)
class Folder:
    """One level of a tree, without the files that are ignored."""

    path: str
    relative: PurePosixPath
    files: dict[str, FileStat]
    folders: list[str]
    sidecars: Sidecars
    beside: tuple[str, ...]
    """The sidecars in the folder above that have this folder's name."""

    @property
    def options_files(self) -> list[str]:
        return options_files(self.path, self.files)

    def sources(self) -> list[FoundSource]:
        """Its videos and, if it is a sequence of stills or a disc, the folder itself."""
        itself = self.relative if self.relative.name else PurePosixPath(PurePosixPath(self.path).name)
        files = list(map(PurePosixPath, self.files))
        videos = [self._video(file) for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
        if holds_disc(itself.name, self.files):
            disc = FoundSource(self.path, itself, paths.stat(self.path), is_folder=True, is_disc=True)
            return [disc, *(each for each in videos if each.relative.suffix.lower() != ".vob")]
        if not self._is_sequence(files, has_videos=bool(videos)):
            return videos
        taken = {each for video in videos for each in video.sidecars}
        sidecars = (*(each for each in self.sidecars.all if each not in taken), *self.beside)
        reel = FoundSource(self.path, itself, paths.stat(self.path), is_folder=True, sidecars=sidecars)
        return [reel, *videos]

    def _video(self, file: PurePosixPath) -> FoundSource:
        path, stat = paths.below(self.path, file.name), self.files[file.name]
        return _found_file(path, self.relative / file, stat, self.sidecars)

    def _is_sequence(self, files: list[PurePosixPath], *, has_videos: bool) -> bool:
        stills = [file for file in files if file.suffix.lower() in STILL_SUFFIXES]
        if sum(file.suffix.lower() == ".dpx" for file in stills) > 1:
            return True  # A scan may come with anything, even a proxy video.
        if has_videos or self.folders:
            return False
        if not self.relative.name and len(stills) == len(files) - len(self.options_files):
            return bool(stills)  # It was asked for by name, so planning judges it by its pictures.
        if self.relative.parent.name.upper() == "DCIM":
            return False  # A camera's photographs are numbered too.
        sound_count = sum(file.suffix.lower() in SOUND_SUFFIXES for file in files)
        return _numbered_in_a_run(stills) > max(1, sound_count)  # An album's booklet is numbered too.


def _found_file(path: str, relative: PurePosixPath, stat: FileStat, sidecars: Sidecars) -> FoundSource:
    own, is_disc = sidecars.of_video(PurePosixPath(relative.name)), relative.suffix.lower() in IMAGE_SUFFIXES
    return FoundSource(path, relative, stat, sidecars=own, is_disc=is_disc)


def _numbered_in_a_run(stills: list[PurePosixPath]) -> int:
    """How many stills share the commonest form of name, if their numbers advance as those of frames do."""
    by_form = defaultdict(set)
    for still in stills:
        if numbers := re.findall(r"\d+", still.stem):
            by_form[re.sub(r"\d+", "0", still.stem.casefold())].add(int("".join(numbers)))
    run = sorted(max(by_form.values(), key=len, default=()))
    steps = Counter(after - before for before, after in pairwise(run))
    return len(run) if steps[1] or max(steps.values(), default=0) > 1 else 0


def may_hold_options(names: Iterable[str]) -> list[str]:
    """The few among a folder's thousands of names that are worth comparing with each source's."""
    return [name for name in names if name.lower().endswith(_OPTIONS_FILES)]


def options_files(folder: str, names: Iterable[str], source: FoundSource | None = None) -> list[str]:
    """The folder's own or, for a source in it, those under its name, with or without its extension."""
    prefixes = [f"{source.relative.name}.", f"{source.stem}."] if source else [""]
    wanted = {(prefix + ending).lower() for prefix in prefixes for ending in _OPTIONS_FILES}
    return [paths.below(folder, name) for name in names if name.lower() in wanted]


OnError = Callable[[SourceError], None]


def find_sources(typed: str, *, skip: str | None, on_error: OnError) -> list[FoundSource]:
    """What a path on the command line stands for. The folder `skip` is not entered."""
    path = paths.absolute(typed)
    try:
        if not paths.is_folder(path):
            name = PurePosixPath(name_of(path))
            if name.suffix.lower() in (".ifo", ".bup"):
                return find_sources(folder_of(path), skip=skip, on_error=on_error)[:1]
            return [_found_file(path, name, paths.stat(path), Sidecars.in_folder(folder_of(path)))]
    except FileNotFoundError:
        raise SourceError(f"{paths.redact(typed)}: there is no such file or folder; check the path") from None
    except OSError as error:
        raise SourceError(f"{paths.redact(typed)}: {error.strerror}; check the path") from None
    found = [source for folder in walk(path, skip=skip, on_error=on_error) for source in folder.sources()]
    if not found:
        raise SourceError(
            f"{paths.redact(typed)}: this folder holds no videos, "
            "and is not a folder of stills numbered in order"
        )
    return found


def check_source(source: FoundSource) -> None:
    """Refuse what can be told without reading the content."""
    shown = paths.redact(source.path)
    if not paths.is_url(source.path):
        if not source.is_folder and not Path(source.path).is_file():
            raise SourceError(f"{shown}: this is a pipe or a device; save the video to a file first")
        if not os.access(source.path, os.R_OK):
            raise SourceError(f"{shown}: you may not read it; check its permissions")
    if not source.stat.size and not source.is_folder:
        raise SourceError(f"{shown}: the file is empty; copy it again")


def local_source(typed: str) -> FoundSource:
    """The one video, or folder of stills, that a command reads for itself."""
    if paths.is_url(paths.absolute(typed)):
        raise SourceError(f"{paths.redact(typed)}: this command reads local files only; download it first")
    source, *others = find_sources(typed, skip=None, on_error=lambda error: None)
    if not (source.is_disc and not others) and (others or source.path != paths.absolute(typed)):
        raise SourceError(f"{typed}: this is a folder of videos; name one of them")
    check_source(source)
    return source


def walk(root: str, *, skip: str | None, on_error: OnError) -> Iterator[Folder]:
    """Every folder of a tree, parents first. Links are followed, but no folder is entered twice."""
    list_folder = _remote_lister(root) if paths.is_url(root) else _local_lister(root, skip)
    waiting = [(PurePosixPath(), Sidecars.in_folder(folder_of(root)).named(name_of(root)))]
    while waiting:
        relative, beside = waiting.pop()
        path = paths.below(root, "/".join(relative.parts))
        if path == skip != root:
            continue
        try:
            files, folders = list_folder(path)
        except OSError as error:
            on_error(SourceError(f"{path}: {error.strerror}, so what it holds was left out"))
            continue
        files = {name: files[name] for name in sorted(files) if not _IGNORED.fullmatch(name)}
        folders = sorted(name for name in folders if not _IGNORED.fullmatch(name))
        sidecars = Sidecars(path, files, folders)
        yield Folder(path, relative, files, folders, sidecars, beside)
        waiting += [(relative / name, sidecars.named(name)) for name in reversed(folders)]


Lister = Callable[[str], tuple[dict[str, FileStat], list[str]]]
"""The files and the folders directly in a folder."""


def _local_lister(root: str, skip: str | None) -> Lister:
    top = Path(root).resolve()
    entered = {top} | ({Path(skip).resolve()} if skip and not paths.is_url(skip) else set())

    def is_new(folder: Path) -> bool:
        real = folder.resolve()
        # A link into the tree repeats a part of it, and one to a parent repeats it all.
        repeats = folder.is_symlink() and (real.is_relative_to(top) or top.is_relative_to(real))
        if repeats or real in entered:
            return False
        entered.add(real)
        return True

    def list_folder(path: str) -> tuple[dict[str, FileStat], list[str]]:
        files, folders = {}, []
        with os.scandir(path) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                try:
                    if entry.is_file():
                        files[entry.name] = FileStat.of_local(entry.stat())
                    elif entry.is_dir() and is_new(Path(entry)):
                        folders.append(entry.name)
                except OSError:
                    continue  # gone since the listing, or a link that leads only to itself
        return files, folders

    return list_folder


def _remote_lister(root: str) -> Lister:
    """An object store lists a whole tree as cheaply as one folder."""
    files: dict[str, dict[str, FileStat]] = defaultdict(dict)
    folders: dict[str, set[str]] = defaultdict(set)
    for local, stat in paths.files_below(root).items():
        *parents, name = local.split("/")
        path = root
        for parent in parents:
            folders[path].add(parent)
            path = paths.below(path, parent)
        if name:
            files[path][name] = stat
    return lambda path: (files[path], list(folders[path]))
