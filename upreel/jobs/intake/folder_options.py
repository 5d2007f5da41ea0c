"""`upreel.toml`: options for everything below its folder. `NAME.upreel.toml` is for the video NAME alone.

`ingest` lays these files over its flags, and every other command lays them under its own.

Anyone who can drop a file can write one, so it may choose among the named models but never names a path
outside its own folder.
"""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from functools import cache
from typing import Any

from upreel.errors import OptionError, UnreachableError, UpreelError
from upreel.jobs.intake.sidecars import names_in
from upreel.jobs.intake.sources import FoundSource, may_hold_options, options_files
from upreel.models.families import PATH_KEYS
from upreel.models.resolve import named
from upreel.options import BUILT_IN_INTERPOLATOR, Options, parse_options
from upreel.presets import merge_layers, named_as_fields, parse_toml, resolve_options
from upreel.storage.files import paths
from upreel.storage.files.urls import folder_of

log = logging.getLogger(__name__)

_LARGEST_BYTES = 64 << 10
_FILE_OPTIONS = {"audio", "subtitles", "companion", "lut"}
_MAY_HOLD_PATHS = {"model", "pre_model", "interpolator", "model_option", "encoder_option"}
_NEVER = ("lora", "output", "o", "overwrite", "device", "database_url", "storage_url", "broker_url", "notify")

Layers = dict[str, Mapping[str, Any]]
"""What each options file sets, by its path, the outermost first."""


class OptionsFiles:
    """The options files that lie above the sources of one command. Each folder is read once."""

    def __init__(self, check: Callable[[str], None] = lambda path: None) -> None:
        """`check` may refuse an options file before it is read, or a file that it names."""
        self._check = check
        self._layers: dict[str, Layers] = {}
        self._names = cache(lambda folder: names_in(folder)[0])
        self._candidates = cache(lambda folder: may_hold_options(self._names(folder)))

    def above(self, source: FoundSource) -> Layers:
        """Those of its folders, and last its own."""
        return self._down_to(source.path if source.is_folder else source.beside) | self.of(source)

    def of(self, source: FoundSource) -> Layers:
        return self._own(source.beside, source)

    def _down_to(self, folder: str) -> Layers:
        if folder not in self._layers:
            is_top = "/" not in folder.rpartition("://")[2]
            self._layers[folder] = ({} if is_top else self._down_to(folder_of(folder))) | self._own(folder)
        return self._layers[folder]

    def _own(self, folder: str, source: FoundSource | None = None) -> Layers:
        if not (files := options_files(f"{folder}/", self._candidates(folder), source)):
            return {}
        self._check(files[0])
        with blaming(files[:1]):
            options = read_options_file(files, self._names(folder))
            side_files = _parsed(options, _FILE_OPTIONS).side_files
        for path in side_files:
            self._check(path)
        return {files[0]: options}


def options_under(layers: Layers, given: Mapping[str, Any]) -> Options:
    """The given options, with what the files set wherever they name nothing."""
    with blaming(layers):
        merged = merge_layers(*layers.values(), given)
        return resolve_options({name: value for name, value in merged.items() if name != "priority"})


@contextmanager
def blaming(files: Collection[str]) -> Iterator[None]:
    """Name these options files in any refusal."""
    try:
        yield
    except UnreachableError:
        raise
    except (UpreelError, OSError) as error:
        if not files:
            raise
        raise OptionError(f"{paths.redact(' with '.join(files))}: {error}") from None


def announce(files: Iterable[str]) -> None:
    for file in files:
        log.info("%s: its options are used, unless a flag gives others", paths.redact(file))


def read_options_file(found: Sequence[str], names: Collection[str]) -> Mapping[str, Any]:
    """What the one file found sets, unchecked but for what it may never set. `names` lie beside it."""
    file, *others = found
    if others:
        raise OptionError(f"there is also {others[0]}; keep one of them")
    if paths.stat(file).size > _LARGEST_BYTES:
        raise OptionError(f"it is over {_LARGEST_BYTES >> 10} kB, so it cannot be a list of options")
    options = named_as_fields(parse_toml(paths.read(file)))
    for key, value in options.items():
        if key in _NEVER:
            raise OptionError(
                f"{key}: only picture and encoding options may be set here; give it to the command"
            )
        if isinstance(value, dict) and key not in Options.model_fields:
            raise OptionError(f"[{key}]: the only headings are [[shot]] and [[part]]; remove that line")
    _check_no_paths(_parsed(options, _MAY_HOLD_PATHS))
    for key in options.keys() & _FILE_OPTIONS:
        options[key] = _in_folder(key, options[key], f"{folder_of(file)}/", names)
    return options


def _parsed(options: Mapping[str, Any], keys: Set[str]) -> Options:
    return parse_options({key: options[key] for key in options.keys() & keys})


def _in_folder(key: str, value: Any, folder: str, names: Collection[str]) -> Any:
    if isinstance(value, list):
        return [_in_folder(key, each, folder, names) for each in value]
    if value == "off" and key != "lut":
        return value
    if str(value) not in names:
        raise OptionError(f"{key} {value!r}: give the name of a file in this same folder")
    return paths.below(folder, str(value))


def _check_no_paths(options: Options) -> None:
    models = [("model", options.model), *(("pre-model", name) for name in options.pre_model)]
    if options.interpolator != BUILT_IN_INTERPOLATOR:
        models.append(("interpolator", options.interpolator))
    for key, model in models:
        if not named(model):
            raise OptionError(f"{key} {model!r}: only a name from `upreel models list` may be given here")
    if keys := PATH_KEYS & options.model_option.keys():
        raise OptionError(f"model-option {min(keys)}: a path may not be set here; give it to the command")
    for key, value in options.encoder_option.items():
        if not re.fullmatch(r"[\w.,+-]+", key + value):  # Nested settings, as in x264-params, can name files.
            raise OptionError(
                f"encoder-option {key!r}: only a plain word or number may be set here; give it to the command"
            )
