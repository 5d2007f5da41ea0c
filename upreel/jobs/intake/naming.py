"""Where a source's output goes, and whether it can go there."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count, islice, zip_longest
from pathlib import Path, PurePath, PurePosixPath

from upreel.encoders import usual_container
from upreel.errors import OptionError, OutputError
from upreel.file_kinds import STILL_SUFFIXES, VIDEO_SUFFIXES, files_beside
from upreel.jobs.intake.sources import Source
from upreel.jobs.publish import check_only_stills, check_writable, path_beside
from upreel.options import STILL_CONTAINERS, Container, Options
from upreel.storage.files import paths
from upreel.storage.files.urls import folder_of, name_of
from upreel.storage.sql.values import Job, NewJob

_CONTAINERS: dict[str, Container] = {
    ".mkv": "mkv",
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".webm": "webm",
    ".mxf": "mxf",
}
_LONGEST_NAME_BYTES = 255


@dataclass(frozen=True)
class Destination:
    """What `-o` said: a file, a folder, or with neither, beside each source."""

    file: str | None = None
    folder: str | None = None

    @classmethod
    def parse(cls, typed: str | None) -> "Destination":
        if not typed:
            return cls()
        path, names_folder = paths.absolute(typed), typed.endswith(("/", os.sep))
        suffix = PurePath(typed).suffix.lower()
        if suffix in STILL_SUFFIXES and not names_folder:
            raise OptionError(
                f"{paths.redact(typed)}: for stills, give -o a folder, and --container png, dpx or tiff"
            )
        if names_folder or suffix not in VIDEO_SUFFIXES:
            return cls(folder=path)
        if suffix not in _CONTAINERS:
            raise OptionError(
                f"{paths.redact(typed)}: {suffix} is not written; use .mkv, .mp4, .mov, .webm or .mxf"
            )
        return cls(file=path)

    def named_container(self, options: Options) -> Container | None:
        """The container that the output's name or the options choose, whatever the source."""
        named = _CONTAINERS[PurePosixPath(self.file).suffix.lower()] if self.file else None
        if self.file and options.container not in (None, named):
            raise OptionError(
                f"{paths.redact(self.file)}: this name does not suit the container {options.container}; "
                "change one of them, or give -o a folder"
            )
        return named or options.container

    def container(self, source: Source, options: Options) -> Container:
        if named := self.named_container(options):
            return named
        from_phone = not source.is_folder and source.relative.suffix.lower() in (".mp4", ".m4v", ".mov")
        return usual_container(options, from_phone=from_phone)


class Names:
    """Gives each source a distinct output name, and the same name as before if it has had a job."""

    def __init__(self, destination: Destination, options: Mapping[Source, Options]) -> None:
        self._file = destination.file
        self._parts: dict[Source, tuple[str, str]] = {}
        for source, own in options.items():
            container, root = destination.container(source, own), destination.folder
            folder = paths.below(root, "/".join(source.relative.parent.parts)) if root else source.beside
            self._parts[source] = (
                folder,
                ("" if root else ".upreel") + ("" if container in STILL_CONTAINERS else f".{container}"),
            )
        self._has_side_outputs = any(own.also or own.report for own in options.values())
        self._wanted = Counter(self._key(next(self._choices(source))) for source in options)
        self._owners: dict[str, str] = {}

    @property
    def likely(self) -> list[str]:
        return [output for source in self._parts for output in islice(self._choices(source), 2)]

    def reserve(self, sources_by_output: Mapping[str, str]) -> None:
        self._owners |= {self._key(output): source for output, source in sources_by_output.items()}

    def assign(self, source: Source) -> str:
        if self._file:
            return self._file
        usual, spelt_out = islice(self._choices(source), 2)
        had_usual, had_other = (
            self._owners.get(self._key(name)) == source.path for name in (usual, spelt_out)
        )
        avoid_usual = not had_usual and (had_other or self._wanted[self._key(usual)] > 1)
        return next(
            output
            for output in islice(self._choices(source), avoid_usual, None)
            if self._owners.setdefault(self._key(output), source.path) == source.path
        )

    def _key(self, output: str) -> str:
        """Many filesystems ignore case. Side outputs are named without the main output's extension."""
        stem, suffix = posixpath.splitext(output.casefold())
        return stem if self._has_side_outputs and suffix in _CONTAINERS else stem + suffix

    def _choices(self, source: Source) -> Iterator[str]:
        """The usual name, then one that keeps the source's extension, then that with a number."""
        folder, ending = self._parts[source]
        numbered = (f"{source.relative.name}.{number}" for number in count(2))
        names = chain([source.stem, source.relative.name], numbered)
        return (f"{folder.removesuffix('/')}/{name}{ending}" for name in names)


def side_outputs_of(job: NewJob) -> list[str]:
    """The paths of a job's further outputs and its report."""
    return [path_beside(job.output, name) for name in files_beside(name_of(job.output), job.options)]


def check_outputs(wanted: NewJob, source: Source, history: Sequence[Job]) -> None:
    """Check all that a job would publish. `history` has the earlier jobs for its main output."""
    beside = side_outputs_of(wanted)
    containers = [output.container for output in wanted.options.outputs()]
    for output, container in zip_longest([wanted.output, *beside], containers):
        check_output(output, source, container)
        if taken := [file for file in wanted.options.side_files if f"{file}/".startswith(f"{output}/")]:
            raise OutputError(f"{output}: the output would replace {taken[0]}; choose another with -o")
    ours = {name for job in history for name in job.side_outputs}
    for output in beside:
        if not wanted.overwrite and name_of(output) not in ours and paths.exists(output):
            raise OutputError(f"{output}: exists already; give --overwrite, or choose another with -o")


def check_output(output: str, source: Source, container: Container | None) -> None:
    """Refuse, before any work, an output that cannot be written or that would cost the user a file."""
    shown = paths.redact(output)
    path, remote = Path(output), paths.is_url(output)
    if not remote and len(os.fsencode(path.name)) > _LONGEST_NAME_BYTES:
        raise OutputError(f"{shown}: this name is too long for a file; choose one with -o")
    if output == source.path or (not remote and _overlaps(path, source)):
        raise OutputError(f"{shown}: the output would replace or change the source; choose another with -o")
    if container in STILL_CONTAINERS:
        check_only_stills(output)
    elif not remote and path.is_dir():
        raise OutputError(f"{shown}: a folder of that name is in the way; choose another output with -o")
    if remote:
        _check_remote_folder(folder_of(output))
    else:
        check_writable(output)


@lru_cache
def _check_remote_folder(folder: str) -> None:
    """Once a folder, to keep large batches quick. Each job's plan step checks its own output again."""
    check_writable(paths.below(folder, "*"))


def _overlaps(output: Path, source: Source) -> bool:
    if paths.is_url(source.path):
        return False
    if source.is_folder and output.parent.resolve() == Path(source.path).resolve():
        return True
    return output.exists() and any(map(output.samefile, (Path(source.path), Path(source.path).parent)))
