"""`upreel.toml`: options for everything below the folder that holds it.

Anyone who can drop a file can write one, so it may choose among the named models but never names a path
outside its own folder.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from upreel.errors import OptionError
from upreel.jobs.intake.sources import Folder
from upreel.models.families import PATH_KEYS
from upreel.models.resolve import named
from upreel.options import BUILT_IN_INTERPOLATOR, Options, parse_options
from upreel.presets import named_as_fields, parse_toml
from upreel.storage.files import paths

_LARGEST_BYTES = 64 << 10
_FILE_OPTIONS = {"audio", "subtitles", "lut"}
_NEVER = (
    "lora",
    "output",
    "o",
    "overwrite",
    "device",
    "priority",
    "database_url",
    "storage_url",
    "broker_url",
)


def read_folder_options(folder: Folder) -> Mapping[str, Any]:
    """The options that the folder's own file sets, unchecked but for what it may never set."""
    file, *others = folder.options_files
    if others:
        raise OptionError(f"there is also {others[0]}; keep one of them")
    if paths.stat(file).size > _LARGEST_BYTES:
        raise OptionError(f"it is over {_LARGEST_BYTES >> 10} kB, so it cannot be a list of options")
    options = named_as_fields(parse_toml(paths.read(file)))
    for key, value in options.items():
        if key in _NEVER:
            raise OptionError(
                f"{key}: only picture and encoding options may be set here; give it to `ingest`"
            )
        if isinstance(value, dict) and key not in Options.model_fields:
            raise OptionError(f"[{key}]: this file has no headings; remove that line")
        if key == "interpolator" and parse_options({key: value}).interpolator != BUILT_IN_INTERPOLATOR:
            _check_names(key, [value])
        if key in ("model", "pre_model"):
            _check_names(key, value if isinstance(value, list) else [value])
        if key == "model_option" and (keys := PATH_KEYS & parse_options({key: value}).model_option.keys()):
            raise OptionError(f"model-option {min(keys)}: a path may not be set here; give it to `ingest`")
        if key == "encoder_option":
            _check_plain(parse_options({key: value}).encoder_option)
    named_files = {key: _in_folder(key, options[key], folder) for key in options.keys() & _FILE_OPTIONS}
    return options | named_files


def _in_folder(key: str, value: Any, folder: Folder) -> Any:
    if isinstance(value, list):
        return [_in_folder(key, each, folder) for each in value]
    if value == "off" and key != "lut":
        return value
    if str(value) not in folder.files:
        raise OptionError(f"{key} {value!r}: give the name of a file in this same folder")
    return paths.below(folder.path, value)


def _check_plain(settings: Mapping[str, str]) -> None:
    """An encoder's nested settings, as in x264-params, can name any file."""
    for key, value in settings.items():
        if not re.fullmatch(r"[\w.,+-]+", key + value):
            raise OptionError(
                f"encoder-option {key!r}: only a plain word or number may be set here; give it to `ingest`"
            )


def _check_names(key: str, models: Sequence[Any]) -> None:
    for model in models:
        if not named(str(model)):
            raise OptionError(f"{key} {model!r}: only a name from `upreel models list` may be given here")
