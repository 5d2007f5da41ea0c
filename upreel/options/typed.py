"""Reading values as people type them, in a flag, a form or a TOML file."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import time
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from upreel.dates import date_in
from upreel.errors import OptionError
from upreel.frames import exact_rate

FASTEST_RATE = 1000
_LONGEST_TITLE = 200
BUILT_IN_INTERPOLATOR = "built-in"


def without_conflicts(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """As `dict`, but a key that comes twice with two values is refused."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value and found[key] != value:
            raise OptionError(f"{key.replace('_', '-')}: is given twice, with two values; give only one")
    return found


def field_name(key: str) -> str:
    return key.strip("-").lower().replace("-", "_")


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _crop(value: Any) -> Any:
    value = _word(value)
    if value in ("off", "none"):
        return None
    if not isinstance(value, str) or value == "auto":
        return value
    if not re.fullmatch(r"\d+(:\d+){3}", value):
        raise ValueError("write auto, off, or the pixels to cut as LEFT:TOP:RIGHT:BOTTOM, such as 8:0:8:12")
    return value.split(":")


def auto_or_up_to(most: int) -> BeforeValidator:
    def amount(value: Any) -> Any:
        typed = _word(str(value))
        if typed in ("auto", "off"):
            return {"auto": "auto", "off": 0.0}[typed]
        if not re.fullmatch(r"\d*\.?\d+", typed) or float(typed) > most:
            raise ValueError(f"write auto, or a number from 0 to {most}")
        return float(typed)

    return BeforeValidator(amount)


def _seconds(value: Any) -> Any:
    if isinstance(value, time):  # as TOML reads an unquoted 00:01:30
        value = value.isoformat()
    if not isinstance(value, str):
        return value
    if not re.fullmatch(r"(\d+:){0,2}\d*\.?\d+", value.strip()):
        raise ValueError("write seconds or HOURS:MINUTES:SECONDS, such as 90.5 or 1:30")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(value.split(":"))))


def _split(value: Any) -> Any:
    if (word := _word(value)) in ("off", "events", "recordings", "chapters"):
        return word
    times = [each for each in value.split(",") if each.strip()] if isinstance(value, str) else _several(value)
    with suppress(TypeError, ValueError):
        seconds = sorted({float(_seconds(each)) for each in times})
        if seconds and all(0 <= each < 10**6 for each in seconds):
            return seconds
    raise ValueError("write events, recordings, chapters, off, or times such as 0:12:30,0:47:00")


def _disc_title(value: Any) -> Any:
    if not re.fullmatch(r"all|main|0?[1-9]\d?", word := _word(str(value))):
        raise ValueError("write all, main, or a number from 1 to 99")
    return _whole_number(word)


def _tracks(value: Any) -> list[str]:
    words = [_word(word) for each in _several(value) for word in str(each).split(",")]
    if not all(re.fullmatch(r"[1-9]\d{0,3}|[a-z]{2,3}|none", word) for word in words):
        raise ValueError("write a number from 1, a language's code such as en or fra, or off")
    return ["off" if word == "none" else word for word in words]


def _date(value: Any) -> str:
    if not (date := date_in(str(value), whole=True)):
        raise ValueError("write it as 1994, 1994-12, 1994-12-25 or 1994-12-25T14:30+01:00")
    return date


def _title(value: Any) -> str:
    if not (title := " ".join(str(value).split())) or len(title) > _LONGEST_TITLE or "\0" in title:
        raise ValueError(f"give a line of up to {_LONGEST_TITLE} characters")
    return title.encode(errors="replace").decode()


def _ratio(value: Any) -> Fraction:
    typed = re.fullmatch(r"(\d*\.?\d+)(?:\s*[/:x]\s*(\d*\.?\d+))?", str(value).strip().lower())
    if not typed or not float(typed[2] or 1):
        raise ValueError("write a number, or two with a colon or a slash between them")
    return Fraction(typed[1]) / Fraction(typed[2] or 1)


def _frame_rate(value: Any) -> Fraction:
    if not 0.01 <= (rate := _ratio(value)) <= FASTEST_RATE:
        raise ValueError("give from 0.01 to 1000 frames a second, such as 18, 23.976 or 24000/1001")
    return exact_rate(rate)


def _output_rate(value: Any) -> str:
    """A rate as an exact fraction, or a multiple of the source's with an x after it."""
    typed = re.fullmatch(r"(\d*\.?\d+(?:/\d+)?) *(?:([x\u00d7])|p|fps)?", str(value).strip().lower())
    if not typed:
        raise ValueError("write a rate or a multiple, such as 60, 59.94, 60000/1001 or 2x")
    if not typed[2]:
        return str(_frame_rate(typed[1]))
    if not 0.01 <= (multiple := _ratio(typed[1])) <= 100:
        raise ValueError("give a multiple from 0.01x to 100x, such as 2x")
    return f"{multiple.limit_denominator(1000)}x"


def _times(value: Any) -> Any:
    return _word(value).rstrip("x\u00d7") if isinstance(value, str) else value


def _name_or_path(value: Any) -> str:
    # pydantic's own check of the length would refuse a file name that is not UTF-8.
    if not str(value):
        raise ValueError("give a name or a path")
    return str(value)


def _interpolator(value: Any) -> Any:
    return BUILT_IN_INTERPOLATOR if _word(value) in ("built-in", "builtin") else value


def _aspect(value: Any) -> Fraction:
    if not 0.1 <= (aspect := _ratio(value)) <= 10:
        raise ValueError("give the width to the height, such as 4:3, 16:9 or 2.39")
    return aspect


def _whole_number(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.strip().isdecimal() else value


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: str(setting) for key, setting in value.items()}
    pairs = [str(pair).partition("=") for pair in _several(value)]
    if not all(key and equals for key, equals, _ in pairs):
        raise ValueError("write it as KEY=VALUE")
    return without_conflicts((key.strip().replace("-", "_"), setting.strip()) for key, _, setting in pairs)


Split = BeforeValidator(_split)
DiscTitle = BeforeValidator(_disc_title)
Date = BeforeValidator(_date)
Title = BeforeValidator(_title)
Crop = BeforeValidator(_crop)
OutputRate = BeforeValidator(_output_rate)
Times = BeforeValidator(_times)
Interpolator = BeforeValidator(_interpolator)
WholeNumber = BeforeValidator(_whole_number)
Several = BeforeValidator(_several)
Pairs = BeforeValidator(_pairs)
Word = BeforeValidator(_word)
Amount = Literal["auto"] | float
UpToOne = Annotated[Amount, auto_or_up_to(1)]
UpToTwo = Annotated[Amount, auto_or_up_to(2)]
Content = Annotated[Literal["auto", "live", "drawn"], Word]
NameOrPath = Annotated[str, BeforeValidator(_name_or_path)]
Pixels = Annotated[int, Field(ge=0)]
Margins = tuple[Pixels, Pixels, Pixels, Pixels]
"""Left, top, right and bottom, in pixels of the upright picture."""
Seconds = Annotated[float, BeforeValidator(_seconds)]
Files = Annotated[tuple[NameOrPath, ...], Several]
Tracks = Annotated[tuple[str, ...], BeforeValidator(_tracks)]
FrameRate = Annotated[Fraction, BeforeValidator(_frame_rate)]
Aspect = Annotated[Fraction, BeforeValidator(_aspect)]
