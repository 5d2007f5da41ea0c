"""The folders that are served, and the checks that keep every read and write within them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from upreel.errors import ForbiddenError, NotFoundError, OptionError, SourceError, UpreelError
from upreel.file_kinds import CLIP_SUFFIXES
from upreel.jobs.intake.folder_options import OptionsFiles
from upreel.jobs.intake.sidecars import FOUND_OPTIONS
from upreel.jobs.intake.sources import FoundSource, find_sources, local_source
from upreel.models.resolve import named
from upreel.options import OPTION_SPECS, parse_options
from upreel.presets import named_as_fields, resolve_options
from upreel.storage.files import paths

MOST_SOURCES = 10_000
NOT_OFFERED = {"encoder_option"}
"""An encoder's own settings can name files to read or write, in more ways than can be checked."""


class Found(NamedTuple):
    sources: list[FoundSource]
    is_plain: bool
    """False if a command would find more there: files that are linked from outside, or other results."""


class Folders:
    def __init__(self, roots: Sequence[str], output: str | None = None) -> None:
        """Results are mirrored into the folder `output` or, without one, go beside their sources."""
        for typed in [*roots, *filter(None, [output])]:
            if paths.is_url(typed):
                raise OptionError(f"{paths.redact(typed)}: only local folders can be served; mount it first")
        self.roots = [Path(paths.absolute(root)) for root in dict.fromkeys(roots)]
        for root in self.roots:
            if not root.is_dir():
                raise SourceError(f"{root}: there is no such folder; check the path")
        self.output = Path(paths.absolute(output)) if output else None
        self._named = [*self.roots, *filter(None, [self.output])]
        self._real = [folder.resolve() for folder in self._named]

    def holds(self, path: str | Path) -> bool:
        """Whether an absolute path, with its links followed, is in a served folder or the output folder."""
        if "\0" in str(path) or paths.is_url(str(path)) or not Path(path).is_absolute():
            return False
        # The name is tested first: on Windows, merely resolving a network path contacts its host.
        if not any(
            Path(os.path.normpath(path)).is_relative_to(folder) for folder in self._named + self._real
        ):
            return False
        return any(Path(os.path.realpath(path)).is_relative_to(folder) for folder in self._real)

    def inside(self, typed: str | Path) -> Path:
        """Use the path that this returns: `..` is taken out before the check, so both mean the same file."""
        path = os.path.normpath(typed)
        if not self.holds(path):
            raise ForbiddenError(
                f"{paths.redact(str(typed))}: this is outside the folders that upreel serves; "
                "name its folder to `upreel serve`"
            )
        return Path(path)

    def existing(self, typed: str | Path) -> Path:
        if not os.path.exists(path := self.inside(typed)):  # noqa: PTH110 (it is false for a name too long)
            raise NotFoundError(f"{path}: there is no such file or folder; it may have been moved")
        return path

    def source(self, typed: str) -> FoundSource:
        """The one video, or folder of stills, at a path."""
        source = local_source(str(self.existing(typed)))
        self._check_companions([source])
        return source

    def sources(
        self, typed_paths: Sequence[str], on_error: Callable[[UpreelError], None]
    ) -> dict[Path, Found]:
        """The videos at or below each path that has any. It raises only if none has."""
        chosen, errors = dict[Path, Found](), list[UpreelError]()
        for typed in typed_paths:
            try:
                chosen[self.existing(typed)] = self._found(self.existing(typed))
            except (NotFoundError, SourceError) as error:
                errors.append(error)
                on_error(error)
        if not chosen:
            raise errors[0]
        sources = {source.path: source for found in chosen.values() for source in found.sources}
        if len(sources) > MOST_SOURCES:
            raise OptionError(f"these are {len(sources):,} videos; choose at most {MOST_SOURCES:,} at a time")
        self._check_companions(list(sources.values()))
        return chosen

    def _found(self, path: Path) -> Found:
        skip = self.output.as_posix() if self.output else None
        every = find_sources(str(path), skip=skip, on_error=lambda error: None)
        if not (sources := [source for source in every if self.holds(source.path)]):
            raise SourceError(f"{path}: there is no video here but links to other folders; choose another")
        holds_output = (
            self.output and self.output.is_relative_to(path) and self.destination(path) != self.output
        )
        return Found(sources, len(sources) == len(every) and not holds_output)

    def root_of(self, path: Path) -> Path | None:
        return next((root for root in self.roots if path.is_relative_to(root)), None)

    def destination(self, folder: Path) -> Path | None:
        """The folder for the results of the videos in `folder`, or None if they go beside them."""
        root = self.root_of(folder)
        if not self.output or not root:
            return self.output
        return self.inside(self.output / folder.relative_to(root.parent if len(self.roots) > 1 else root))

    def check_options(self, given: Mapping[str, Any]) -> None:
        """Refuse options that are wrong, or that name a file outside. Presets are the owner's, and may."""
        resolve_options(given)
        own = parse_options({key: value for key, value in named_as_fields(given).items() if key != "preset"})
        for name in own.model_fields_set & NOT_OFFERED:
            raise ForbiddenError(f"{OPTION_SPECS[name].flag}: the page may not set this; put it in a preset")
        naming_files = {name for name, spec in OPTION_SPECS.items() if spec.names_file}
        for text in _texts(own.model_dump(include=naming_files)):
            if paths.is_url(text):
                self.inside(text)
            elif _may_be_a_path(text) and not named(text):
                self._check_tree(Path(os.path.expanduser(text)).absolute())  # noqa: PTH111 (it never raises)

    def _check_tree(self, path: Path) -> None:
        if ".." in path.parts:
            raise ForbiddenError(f"{path}: write this path without `..`")
        for each in self.inside(path).rglob("*"):
            self.inside(each)
            if each.is_symlink() and each.is_dir():
                raise ForbiddenError(f"{each}: this is a link to a folder; name that folder itself")

    def _check_companions(self, sources: Sequence[FoundSource]) -> None:
        """A job also reads every file in a folder of stills, its sidecars, and what options files name."""
        options_files = OptionsFiles(check=self._check_link)
        for source in sources:
            with suppress(OptionError):  # A mistake in one stops only the jobs that it applies to.
                options_files.above(source)
            for path in (*(Path(source.path).iterdir() if source.is_folder else ()), *source.sidecars):
                self._check_link(path)
        for folder in {
            source.beside for source in sources if source.relative.suffix.lower() in CLIP_SUFFIXES
        }:
            for file in Path(f"{folder}/").iterdir():  # Any of them may turn out to be part of the recording.
                if file.suffix.lower() in FOUND_OPTIONS["companion"]:
                    self._check_link(file)

    def _check_link(self, path: str | Path) -> None:
        if Path(path).is_symlink():
            self.inside(path)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)


def _may_be_a_path(text: str) -> bool:
    """Other text, such as a prompt or a mistyped model, names nothing that could be opened."""
    return bool(re.search(r"^(~|[/\\]|\w:[/\\])|\.\.[/\\]", text)) or os.path.lexists(text)
