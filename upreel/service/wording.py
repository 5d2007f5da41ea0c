"""Times, sizes and views as text, the same for the command line and the web page."""

from pydantic import BaseModel


def for_json(value: object) -> object:
    """The `default` of `json.dumps`. pydantic's own JSON would refuse a file name that is not UTF-8."""
    return value.model_dump() if isinstance(value, BaseModel) else str(value)


def duration(seconds: float) -> str:
    """Such as `45 s`, `12 min` or `3 h 05 min`."""
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.{int(seconds < 1)}f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60:02} min"


def size(byte_count: int) -> str:
    from rich.filesize import decimal

    return decimal(byte_count)
