"""`upreel models`: the catalogue, and what a checkpoint is."""

from collections.abc import Mapping
from typing import Any

import click

from upreel.cli.printing import json_option, plain, print_json

model_options = click.option(
    "--model-option", multiple=True, metavar="KEY=VALUE", help="As for restore. It may choose among files."
)


@click.group()
def models() -> None:
    """List, examine, download and name models.

    \b
    Example:
      upreel models list
    """


@models.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the models that have names.

    \b
    Example:
      upreel models list
    """
    from upreel.models import resolve

    entries = [resolve.facts(entry, {}) for entry in resolve.entries()]
    if as_json:
        print_json(entries)
        return
    columns = ("name", "state", "purpose", "licence")
    rows = [
        [column.upper() for column in columns],
        *([entry[column] for column in columns] for entry in entries),
    ]
    _print_columns(rows)


@models.command()
@click.argument("model")
@model_options
@json_option
def info(model: str, model_option: tuple[str, ...], as_json: bool) -> None:
    """Tell what MODEL is: a name, or a checkpoint's file or folder. Nothing is downloaded.

    \b
    Example:
      upreel models info ~/Downloads/2x_Cartoon.pth
    """
    from upreel.models import resolve
    from upreel.options import parse_options

    options = parse_options({"model_option": model_option}).model_option
    found, entry = resolve.find(model), resolve.named(model)
    facts = resolve.facts(entry, options) if entry else {"path": str(found)}
    if facts.get("state") != resolve.NOT_DOWNLOADED:
        from upreel.engines.describe import describe_network

        facts |= describe_network(resolve.reference(found), options)
    if as_json:
        print_json(facts)
    else:
        _print_facts(facts)


@models.command()
@click.argument("names", nargs=-1, required=True)
@model_options
@json_option
def pull(names: tuple[str, ...], model_option: tuple[str, ...], as_json: bool) -> None:
    """Download and check models now rather than on first use, and print where their files are.

    \b
    Example:
      upreel models pull anime deblock
    """
    from upreel.models import resolve
    from upreel.options import parse_options

    options = parse_options({"model_option": model_option}).model_option
    found = [resolve.check_model(name, options) for name in names]
    paths = [str(path) for model in found for path in resolve.pull(model)]
    if as_json:
        print_json(paths)
    else:
        _print_columns([[path] for path in paths])


@models.command()
@click.argument("name")
@click.argument("source")
@click.option("--sha256", metavar="HASH", help="Refuse the file unless it has this hash.")
@click.option("--purpose", default="", help="What it is for, to show in the list.")
@click.option("--licence", "--license", default="", help="Its licence, to show in the list.")
@json_option
def add(name: str, source: str, sha256: str | None, purpose: str, licence: str, as_json: bool) -> None:
    """Keep a copy of SOURCE, a checkpoint's file, folder or URL, and call it NAME.

    \b
    Example:
      upreel models add cartoon ~/Downloads/2x_Cartoon.pth --licence CC0-1.0
    """
    from upreel.models import resolve, user_models

    facts = resolve.facts(user_models.add(name, source, sha256=sha256, purpose=purpose, licence=licence), {})
    if as_json:
        print_json(facts)
    else:
        _print_facts(facts)


def _print_facts(facts: Mapping[str, Any]) -> None:
    rows = [
        [key.replace("_", " "), _worded(value)]
        for key, value in facts.items()
        if key not in ("files", "tensors") and (value or key in ("architecture", "reach"))
    ]
    for file in facts.get("files", ()):
        rows += [["file" if key == "path" else f"  {key}", value] for key, value in file.items() if value]
    _print_columns(rows)
    _print_columns([[t["name"], t["dtype"], str(list(t["shape"]))] for t in facts.get("tensors", ())])


def _worded(value: Any) -> str:
    match value:
        case None:
            return "unknown"
        case int():
            return f"{value:,}"
        case list() | tuple():
            return ", ".join(map(str, value))
        case _:
            return str(value)


def _print_columns(rows: list[list[str]]) -> None:
    rows = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
