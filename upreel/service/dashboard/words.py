"""The page's words for options and presets, and for messages that were written with flags in mind."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from upreel.errors import OptionError
from upreel.options import OPTION_SPECS, parse_options
from upreel.presets import named_as_fields

UP_FRONT = {
    "repair": "Repairs",
    "denoise": "Noise removal",
    "sharpen": "Sharpness",
    "grain": "Grain",
    "fps": "Frame rate",
    "split": "Split into files",
}
"""The options that are shown without opening More, and their titles."""
ABOUT_PRESETS = {
    "dvd": "For a disc: cuts the black bars, drops repeated frames, and enlarges to HD.",
    "vhs": "For a tape: cuts ragged edges, steadies the lines, and lowers the hiss.",
    "film": "For a film: removes dust, steadies it, and brings back faded colour.",
    "home": "For home videos: a dated clip for each event, with no blank tape, that any phone plays.",
    "anime": "For drawn pictures: keeps lines thin and colours flat.",
    "share": "A small file that any phone plays, with no location in it.",
    "lossless": "Loses nothing to compression. The file is very large.",
    "master": "Mended at its own size, and kept without loss for an archive. The file is very large.",
    "copy": "An exact copy for an archive, with nothing mended. The file is very large.",
}
_SPELLINGS = {"crf": "CRF", "fps": "frame rate", "lora": "LoRA", "lut": "LUT", "sdr": "SDR"}
_NAME = "|".join(spec.flag[2:] for spec in OPTION_SPECS.values())
_PHRASES = {
    r"(give|retry with) --overwrite": "choose Replace",
    r"(,? or|;) (choose|give|change)( [a-z]+)* -o\b.*": "",
    r"`upreel cancel \w+`": "cancel it in the queue",
    r"`upreel resume`.*": "the queue to be resumed",
    r"`upreel models list` shows the names": "choose one from the list",
    r"`redo` it": "restore it",
    r"https?://\S+/(\S+): (cannot be downloaded .*); try again.*": r"\1: \2; check the network",
    r"give --no-": "turn off --",
    rf"(?:give|add) (--(?:{_NAME})) (?!to )": r"set \1 to ",
}


def title_of(option: str) -> str:
    words = UP_FRONT.get(option) or " ".join(_SPELLINGS.get(word, word) for word in option.split("_"))
    return words[0].upper() + words[1:]


def without_flags(message: str) -> str:
    """With the title of each field that it names, as a flag or as its first word."""
    for phrase, plainly in _PHRASES.items():
        message = re.sub(phrase, plainly, message)
    message = re.sub(rf"^({_NAME})(?=:| ['\d\[])", lambda name: title_of(name[1].replace("-", "_")), message)
    flag = rf"(?<!\S)--({_NAME})(?![\w-]|\.\w)"
    return re.sub(flag, lambda name: f"\u201c{title_of(name[1].replace('-', '_'))}\u201d", message)


def typed_in_full(given: Mapping[str, Any]) -> dict[str, str]:
    """As `as_typed`, from any spelling. A mistake gives nothing, and is named once the options are used."""
    with suppress(OptionError):
        options = parse_options(named_as_fields(given))
        return as_typed(options.model_dump(mode="json", include=options.model_fields_set))
    return {}


def as_typed(options: Mapping[str, Any]) -> dict[str, str]:
    """Options from their JSON to what their fields hold, with a line for each value of a repeatable one."""
    return {name: _typed(name, value) for name, value in options.items()}


def _typed(name: str, value: Any) -> str:
    match name, value:
        case "crop", None:
            return "off"
        case _, None:
            return ""
        case _, bool():
            return str(value).lower()
        case _, float():
            return f"{value:.15g}"
        case _, list():
            return {"crop": ":", "split": ","}.get(name, "\n").join(_typed(name, each) for each in value)
        case "fit", _:
            return "{width}x{height}:{mode}".format(**value).removesuffix(":inside")
        case "also", _:
            return str(value["preset"])
        case "lora", _:
            return ":".join(filter(None, as_typed(value).values()))
        case _, dict():
            pairs = (f"{key}={each}" for key, each in as_typed(value).items() if each)
            return (", " if name in ("shot", "part") else "\n").join(pairs)
    return str(value)
