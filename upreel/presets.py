"""Named sets of options: the built-in ones, and the user's own in `presets.toml` in the home."""

import os
import re
import secrets
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from upreel.encoders import check_encoding, encoder_for, profile_of, usual_container
from upreel.errors import OptionError
from upreel.options import (
    OWN_OPTIONS,
    SHOT_OPTIONS,
    Also,
    Options,
    field_name,
    parse_options,
    without_conflicts,
)
from upreel.settings import home

_FOR_PHONES = {"codec": "h264", "crf": 20, "bit_depth": 8, "sdr": True, "phone": True}
BUILT_IN: dict[str, dict[str, Any]] = {
    "dvd": {"crop": "auto", "drop_repeats": True, "fit": "1920x1080"},
    "vhs": {"crop": "auto", "origin": "tape", "repair": "auto,tape,hiss", "scale": 2},
    "film": {"crop": "auto", "drop_repeats": True, "origin": "film", "repair": "auto,shake,fade,clicks"},
    "home": {"crop": "auto", "split": "events", "blanks": "drop", "repair": "auto,clicks,hiss,loudness"}
    | _FOR_PHONES,
    "anime": {"content": "drawn"},
    "share": _FOR_PHONES | {"strip_metadata": True},
    "lossless": {"codec": "ffv1"},
    "master": {"archival": True},
    "copy": {"archival": True, "model": "lanczos", "repair": "off", "deinterlace": "off"},
}

_SIZES = {"scale", "height", "fit"}
_LENGTHS = {"end", "duration"}
_OF_A_MODEL = {"model_option", "lora"}
_DEPENDANTS = {"model": _OF_A_MODEL, "split": {"part"}} | {name: {"shot"} for name in SHOT_OPTIONS}
_OF_ONE_VIDEO = {"start", "end", "duration", "shot", "part", "date", "title"}
"""A saved preset leaves these out: they would go with it, out of sight, to other videos."""
_ONLY_SPEED = {"segment_seconds", "tile"}


def parse_toml(content: bytes) -> dict[str, Any]:
    """A file of options as editors save it, with or without a byte-order mark."""
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
        repr(document)  # A number may be too long to show, though not to read.
    except UnicodeDecodeError:
        raise OptionError("this is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        typed = content.decode("utf-8-sig").split("\n")[int(line[1]) - 1 if line else -1].strip()
        raise OptionError(
            f'{error} in `{typed[:60]}`; write each key once, as key = 2 or key = "word" with straight quotes'
        ) from None
    except (ValueError, RecursionError):
        raise OptionError("a number in it is far too long, or brackets are nested far too deep") from None
    return document


def presets() -> dict[str, dict[str, Any]]:
    file = home() / "presets.toml"
    try:
        written = parse_toml(file.read_bytes()) if file.exists() else {}
        own = without_conflicts((name.lower(), options) for name, options in written.items())
    except OSError as error:
        raise OptionError(f"{file}: {error.strerror}") from None
    except OptionError as error:
        raise OptionError(f"{file}: {error}") from None
    for name, options in own.items():
        if not isinstance(options, dict):
            raise OptionError(
                f"{file}: {name} stands outside any preset; put it under a heading such as [mine]"
            )
    return BUILT_IN | own


def resolve_options(*layers: Mapping[str, Any]) -> Options:
    """Options from layers, of which later ones win. In each, its presets lie in order under the rest."""
    options = parse_options(merge_layers(*layers))
    if options.also:
        names = dict.fromkeys(also.preset for also in options.also)
        options = options.replace(also=tuple(_also(name, options) for name in names))
    if options.lut and all(output.archival for output in options.outputs()):
        raise OptionError("lut: a master keeps the source's colours; add a viewing copy with --also share")
    for output in options.outputs():
        check_encoding(output)
    return options


def merge_layers(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """What `resolve_options` is about to check."""
    merged: dict[str, Any] = {}
    for layer in layers:
        given = named_as_fields(layer)
        names = given.pop("preset", None)
        for name in names if isinstance(names, list | tuple) else [] if names is None else [names]:
            merged = _over(merged, _preset(str(name)))
        merged = _over(merged, given)
    return merged


def _also(name: str, main: Options) -> Also:
    """A viewing copy takes the main output's size and LUT, unless its preset has its own."""
    given = _preset(name)
    preset = parse_options(given)
    for key in sorted(given.keys() - OWN_OPTIONS - _ONLY_SPEED):
        if getattr(preset, key) != getattr(main, key):
            raise OptionError(
                f"also {name}: this preset has its own {key.replace('_', '-')}, so it cannot share one pass "
                "of the model; give the main output the same, or restore it separately"
            )
    heritable = set() if preset.archival else {"lut", *_SIZES}
    inherited = main.model_dump(mode="json", include=heritable, exclude_defaults=True)
    own = preset.model_dump(mode="json", include=given.keys() & OWN_OPTIONS)
    return Also(preset=name, options=_over(inherited, own) | {"container": usual_container(preset)})


def save_preset(name: str, given: Mapping[str, Any]) -> None:
    """Add or replace one of the user's presets, keeping the file's other presets and comments."""
    name = name.strip().lower()
    if name in BUILT_IN:
        raise OptionError(f"name {name!r}: a built-in preset has it; choose another")
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise OptionError(f"name {name!r}: write up to 40 letters, digits and hyphens, with no spaces")
    presets()  # This names any mistake in the file.
    is_cut_at_times = isinstance(resolve_options(given).split, tuple)
    left_out = _OF_ONE_VIDEO.union(["split"] * is_cut_at_times)
    options = {
        key.replace("_", "-"): each for key, each in merge_layers(given).items() if key not in left_out
    }
    with editing_toml(home() / "presets.toml") as document:
        document[key_in(document, name)] = options


def delete_preset(name: str) -> None:
    presets()
    with editing_toml(home() / "presets.toml") as document:
        if document.pop(key_in(document, name), None) is None:
            raise OptionError(f"preset {name!r}: you have saved none of that name")


@contextmanager
def editing_toml(file: Path) -> Iterator[MutableMapping[str, Any]]:
    """What is not changed stays as it was typed, with its comments. A file left empty is removed."""
    import tomlkit
    from filelock import FileLock

    with FileLock(home() / "locks" / "toml.lock"):
        document = tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
        yield document
        if not (text := tomlkit.dumps(document).strip()):
            file.unlink(missing_ok=True)
            return
        partial = file.resolve().with_name(f".{secrets.token_hex(6)}.partial")
        partial.write_text(f"{text}\n", "utf-8")
        partial.replace(file.resolve())


def key_in(document: Iterable[str], name: str) -> str:
    """As the document spells it."""
    return next((key for key in document if key.lower() == name.lower()), name)


def restore_command(paths: Sequence[str], given: Mapping[str, Any], command: str = "restore") -> str:
    """The command line that restores some paths with options as a user gave them, quoted for this system."""
    words = ["upreel", command, *(f"./{path}" if path.startswith("-") else path for path in paths)]
    for name, value in given.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None:
            for each in value if isinstance(value, tuple | list) else [value]:
                words += [f"--{flag}", f"{each:.15g}" if isinstance(each, float) else str(each)]
    return " ".join(map(quoted_for_windows if os.name == "nt" else shlex.quote, words))


def quoted_for_windows(word: str) -> str:
    """One argument for PowerShell. In cmd.exe it is harmless, and the same unless it holds $, % or `."""
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    return '"' + re.sub("[`$\u201c-\u201e]", r"`\g<0>", word).replace('"', '""') + '"'


def _preset(name: str) -> dict[str, Any]:
    known = presets()
    if name.lower() not in known:
        raise OptionError(
            f"preset {name!r}: choose from {', '.join(known)}, or add it to {home() / 'presets.toml'}"
        )
    return named_as_fields(known[name.lower()])


def named_as_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    return without_conflicts((field_name(key), value) for key, value in options.items())


def with_dependants(names: Iterable[str]) -> set[str]:
    """These options, and any that could undo them: the other ways to give one, and a model's settings."""
    given = set(names)
    return given.union(_rivals_of(given), *(_DEPENDANTS.get(name, ()) for name in given))


def _rivals_of(names: Iterable[str]) -> set[str]:
    """Every way to give a size or a length, if one of them is named."""
    return {name for rivals in (_SIZES, _LENGTHS) if not rivals.isdisjoint(names) for name in rivals}


def _over(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """The upper layer's options, and those of the lower that would not undo or contradict them."""
    replaced = _rivals_of(upper)
    if "model" in upper and upper["model"] != lower.get("model", upper["model"]):
        replaced |= _OF_A_MODEL
    if str(upper.get("split")).lower() == "off":
        replaced.add("part")
    if "codec" in upper and not _takes_crf(upper):
        replaced.add("crf")
    if upper.get("archival") is True and _takes_crf(lower):
        replaced |= {"codec", "crf", "encoder_preset"}
    return {key: value for key, value in lower.items() if key not in replaced} | upper


def _takes_crf(layer: Mapping[str, Any]) -> bool:
    """False if it names a codec that is lossless or has fixed rates, such as FFV1 or ProRes."""
    options = Options().filled_in(codec=str(layer.get("codec", "")).strip().lower())
    return profile_of(encoder_for(options, deep=False)).quality_option is not None
