"""Printing for people and for programs. Whatever a user's file is called, it stays text on one line."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def plain(text: object) -> str:
    """Spell out control characters, and the bytes of names that are not UTF-8."""
    return "".join(
        character if character.isprintable() or character in "\u00a0\u202f\u3000" else ascii(character)[1:-1]
        for character in str(text)
    )


def complain(error: object) -> None:
    if isinstance(error, OSError) and error.strerror:
        error = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    click.echo(f"error: {plain(error)}", err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def duration(seconds: float) -> str:
    """Such as `45 s`, `12 min` or `3 h 05 min`."""
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60:02} min"


class _WarningLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"{record.levelname.lower()}: {plain(record.getMessage())}", err=True)


@contextmanager
def show_warnings() -> Iterator[None]:
    """Put the library's warnings on stderr."""
    logger, handler = logging.getLogger("upreel"), _WarningLines(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
