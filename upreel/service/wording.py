"""Times, sizes and views as text, the same for the command line and the web page."""

import re
from collections.abc import Iterable

from pydantic import BaseModel


def for_json(value: object) -> object:
    """The `default` of `json.dumps`. pydantic's own JSON would refuse a file name that is not UTF-8."""
    return value.model_dump() if isinstance(value, BaseModel) else str(value)


def cause_and_remedy(message: str, paths: Iterable[str] = ()) -> tuple[str, str]:
    """A message is `FILE: cause; remedy`. A semicolon in FILE, or in one of the `paths`, divides nothing."""
    masked = re.sub("^.*?: |; the last time", lambda kept: "_" * len(kept[0]), message)
    for path in paths:
        for place in re.finditer(re.escape(path.rpartition("/")[2]), message):
            masked = masked[: place.start()] + "_" * len(place[0]) + masked[place.end() :]
    at = masked.find("; ")
    return (message, "") if at < 0 else (message[:at], message[at + 2 :])


def duration(seconds: float) -> str:
    """Such as `45 s`, `12 min` or `3 h 05 min`."""
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.{int(seconds < 1)}f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60:02} min"


def size(byte_count: int) -> str:
    from rich.filesize import decimal

    return decimal(byte_count)
