"""Named sets of options: the built-in ones, and the user's own in `presets.toml` in the home."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from upreel.errors import OptionError
from upreel.options import Options, parse_options
from upreel.settings import home

BUILT_IN: dict[str, dict[str, Any]] = {
    "dvd": {"crop": "auto", "fit": "1920x1080"},
    "vhs": {"crop": "8:0:8:12", "scale": 2},
    "anime": {"model": "anime", "repeat_tolerance": 2},
    "share": {
        "container": "mp4",
        "codec": "h264",
        "crf": 20,
        "bit_depth": 8,
        "sdr": True,
        "strip_metadata": True,
        "phone": True,
    },
    "lossless": {"codec": "ffv1", "container": "mkv"},
}

_SIZES = {"scale", "height", "fit"}


def read_toml(path: Path) -> dict[str, Any]:
    """A file of options as editors save it, with or without a byte-order mark."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise OptionError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise OptionError(f'{path}: {error}; write each line as key = "value"') from None


def presets() -> dict[str, dict[str, Any]]:
    file = home() / "presets.toml"
    own = read_toml(file) if file.exists() else {}
    for name, options in own.items():
        if not isinstance(options, dict):
            raise OptionError(
                f"{file}: {name} stands outside any preset; put it under a heading such as [mine]"
            )
    return BUILT_IN | {name.lower(): options for name, options in own.items()}


def resolve_options(*layers: Mapping[str, Any]) -> Options:
    """Options from layers, of which later ones win. In each, its `preset` lies under the rest."""
    merged: dict[str, Any] = {}
    for layer in layers:
        given = _named_as_fields(layer)
        if (name := given.pop("preset", None)) is not None:
            merged = _over(merged, _preset(str(name)))
        merged = _over(merged, given)
    return parse_options(merged)


def _preset(name: str) -> dict[str, Any]:
    known = presets()
    if name.lower() not in known:
        raise OptionError(
            f"preset {name!r}: choose from {', '.join(known)}, or add it to {home() / 'presets.toml'}"
        )
    return _named_as_fields(known[name.lower()])


def _named_as_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key.strip("-").lower().replace("-", "_"): value for key, value in options.items()}


def _over(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """A new size replaces the old however each is given, and a new model drops the old one's settings."""
    replaced = _SIZES if _SIZES & upper.keys() else set()
    if "model" in upper and upper["model"] != lower.get("model", upper["model"]):
        replaced = replaced | {"model_option", "lora"}
    return {key: value for key, value in lower.items() if key not in replaced} | upper
