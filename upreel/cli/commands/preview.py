"""`upreel preview`: see what models and settings make of a file before giving them a day."""

from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import click

from upreel.cli.job_options import device_options, given_options, job_options, read_options
from upreel.cli.printing import json_option, plain, print_json
from upreel.cli.progress import progress
from upreel.errors import OptionError
from upreel.options import OPTION_SPECS, field_name, parse_options
from upreel.service.wording import duration

_MOST_CHOICES = _MOST_MOMENTS = 12


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The folder to write in.  [default: this one]"
)
@click.option("--model", "models", multiple=True, metavar="NAME|FILE", help="A model to try. Repeatable.")
@click.option(
    "--vary",
    multiple=True,
    metavar="OPTION=A,B,...",
    help="Try each of these values; put ; between values that hold commas. Repeatable.",
)
@click.option(
    "--at", multiple=True, metavar="TIME,...", help="The moments to show.  [default: three telling ones]"
)
@click.option("--removed", is_flag=True, help="Also show what the repairs take out.")
@job_options(without="model")
@device_options
@json_option
def preview(
    file: str,
    output: Path | None,
    models: tuple[str, ...],
    vary: tuple[str, ...],
    at: tuple[str, ...],
    removed: bool,
    device: str,
    gpu_memory: float | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Restore a few moments with each model or setting, and estimate the whole.

    Writes NAME.preview.html, with a before-and-after wipe, and the contact sheet NAME.preview.png.

    \b
    Examples:
      upreel preview tape.mkv --model lite --model lanczos
      upreel preview tape.mkv --vary denoise=0,0.5,1 --at 1:30,12:05
    """
    values = _varied(vary, {"model": list(models)} if models else {})
    if twice := values.keys() & given_options(flags).keys():
        raise click.UsageError(f"{min(twice)} is both given and varied; keep one")
    choices = [
        read_options(flags | dict(zip(values, each, strict=True))) for each in product(*values.values())
    ]
    times = _times(at)
    from upreel.service.preview.files import write_preview
    from upreel.service.resources import Device

    with progress(Path(file).name) as show:
        made = write_preview(
            file, output or Path(), choices, Device(device, gpu_memory), show, at=times, removed=removed
        )
    if as_json:
        return print_json(made)
    for warning in made.warnings:
        click.echo(f"warning: {plain(warning)}", err=True)
    for each in made.models:
        whole = f"about {duration(each.seconds)} for the whole file"
        click.echo(f"{plain(each.name)}: {each.frames_per_second:.1f} frames/s, {whole}")
        click.echo(f"  {plain(each.command)}")
    return click.echo(f"{plain(made.page)}\n{plain(made.sheet)}")


def _varied(typed: tuple[str, ...], values: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Each option's values. A name that is no option is refused later, with the other mistakes."""
    for key, _, listed in (each.partition("=") for each in typed):
        name, words = (
            field_name(key.strip()),
            [word.strip() for word in listed.split(";" if ";" in listed else ",")],
        )
        if not any(words) or name in ("start", "end", "duration"):
            raise click.BadParameter(
                "write it as denoise=0,0.5,1, and name moments with --at", param_hint="--vary"
            )
        is_switch = name in OPTION_SPECS and OPTION_SPECS[name].kind == "switch"
        values.setdefault(name, []).extend(map(click.BOOL if is_switch else str, filter(None, words)))
    values = {name: list(dict.fromkeys(each)) for name, each in values.items()}
    if (count := prod(map(len, values.values()))) > _MOST_CHOICES:
        raise click.UsageError(f"these make {count} combinations; try at most {_MOST_CHOICES} at a time")
    return values


def _times(typed: tuple[str, ...]) -> list[float]:
    try:
        times = {parse_options({"start": word}).start for each in typed for word in each.split(",")}
    except OptionError:
        raise click.BadParameter("write times such as 90 or 1:30,12:05", param_hint="--at") from None
    if len(times) > _MOST_MOMENTS:
        raise click.BadParameter(f"name at most {_MOST_MOMENTS} moments", param_hint="--at")
    return sorted(times)
