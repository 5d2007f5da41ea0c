"""`upreel preview`: see what models make of a file before giving them a day."""

from pathlib import Path
from typing import Any

import click

from upreel.cli.job_options import device_options, given_options, job_options, read_options
from upreel.cli.printing import json_option, plain, print_json
from upreel.cli.progress import progress
from upreel.service.wording import duration


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The folder to write in.  [default: this one]"
)
@click.option("--model", "models", multiple=True, metavar="NAME|FILE", help="A model to try. Repeatable.")
@click.option("--removed", is_flag=True, help="Also show what the repairs take out.")
@job_options(without="model")
@device_options
@json_option
def preview(
    file: str,
    output: Path | None,
    models: tuple[str, ...],
    removed: bool,
    device: str,
    gpu_memory: float | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Restore a few moments with each model, and estimate the whole.

    Writes NAME.preview.html, with a before-and-after wipe, and the contact sheet NAME.preview.png.

    \b
    Example:
      upreel preview tape.mkv --model lite --model lanczos
    """
    choices = [given_options(flags | {"model": model}) for model in dict.fromkeys(models or [None])]
    for given in choices:
        read_options(given)
    from upreel.service.preview.files import write_preview
    from upreel.service.resources import Device

    with progress(Path(file).name) as show:
        made = write_preview(
            file, output or Path(), choices, Device(device, gpu_memory), show, removed=removed
        )
    if as_json:
        return print_json(made)
    for warning in made.warnings:
        click.echo(f"warning: {plain(warning)}", err=True)
    for each in made.models:
        whole = f"about {duration(each.seconds)} for the whole file"
        click.echo(f"{plain(each.model)}: {each.frames_per_second:.1f} frames/s, {whole}")
        click.echo(f"  {plain(each.command)}")
    return click.echo(f"{plain(made.page)}\n{plain(made.sheet)}")
