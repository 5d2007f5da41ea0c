"""Printing for people and for programs. Whatever a user's file is called, it stays text on one line."""

import io
import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from upreel.service.wording import for_json

HAS_FAILED = "upreel.has_failed"

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_in_utf8() -> None:
    """Windows writes to files and pipes in a code page that cannot spell most names."""
    if sys.platform == "win32":
        os.environ["PYTHONIOENCODING"] = "utf-8"  # for a worker's other processes
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def plain(text: object) -> str:
    """Spell out control characters, and the bytes of names that are not UTF-8."""
    return "".join(
        character if character.isprintable() or character in "\u00a0\u202f\u3000" else ascii(character)[1:-1]
        for character in str(text)
    )


def complain(error: object) -> None:
    """Print an error. The command may go on, and its exit status will be 1."""
    click.get_current_context().meta[HAS_FAILED] = True
    if isinstance(error, OSError) and error.strerror:
        error = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    click.echo(f"error: {plain(error)}", file=sys.stderr)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=for_json))


def columns(rows: Sequence[Sequence[object]]) -> str:
    """Cells lined up as plain text, never wrapped or cut, so that a row can be searched for and copied."""
    cells = [["" if cell is None else plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


class _WarningLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # err=True would bypass the progress bar, which replaces sys.stderr to print lines above itself.
        click.echo(level + plain(record.getMessage()), file=sys.stderr)


@contextmanager
def show_warnings() -> Iterator[None]:
    """Put the library's warnings, the progress of downloads and the options files in use on stderr."""
    logger, handler = logging.getLogger("upreel"), _WarningLines()
    for name in ("upreel.models.downloads", "upreel.jobs.intake.folder_options"):
        logging.getLogger(name).setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
