"""`upreel preview`: see what models make of a file before giving them a day."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from upreel.cli.job_options import device_options, given_options, job_options, read_options
from upreel.cli.printing import duration, json_option, plain, print_json
from upreel.cli.progress import progress


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The folder to write in.  [default: this one]"
)
@click.option("--model", "models", multiple=True, metavar="NAME|FILE", help="A model to try. Repeatable.")
@job_options(without="model")
@device_options
@json_option
def preview(
    file: str,
    output: Path | None,
    models: tuple[str, ...],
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
    from upreel.jobs.intake.naming import Destination, check_output
    from upreel.jobs.intake.sources import local_source
    from upreel.models.resolve import check_models
    from upreel.pipeline.pipeline import Pipeline

    source, choices = local_source(file), []
    for model in dict.fromkeys(models or [None]):
        typed = flags | {"model": model}
        options = check_models(read_options(typed))
        options = options.model_copy(update={"container": Destination().container(source, options)})
        on_device = {"device": None if device == "auto" else device, "gpu_memory": gpu_memory}
        choices.append((Path(options.model).name, options, _command(file, typed | on_device)))

    page, sheet = (Path(output or "", f"{source.stem}.preview.{end}").absolute() for end in ("html", "png"))
    check_output(str(sheet), source, None)

    from upreel.service.preview.page import write_page
    from upreel.service.preview.preview import Contender, make_preview
    from upreel.service.preview.sheet import write_sheet

    with progress(source.relative.name) as show:
        contenders = [Contender(*choice) for choice in choices]
        made = make_preview(Path(source.path), contenders, Pipeline(device, gpu_memory), show)
    page.parent.mkdir(parents=True, exist_ok=True)
    write_page(made, page)
    write_sheet(made, sheet)

    rows = [
        {
            "model": result.contender.name,
            "frames_per_second": result.estimate.frames_per_second,
            "seconds": result.estimate.seconds,
            "command": result.contender.command,
        }
        for result in made.results
    ]
    if as_json:
        return print_json({"page": page, "sheet": sheet, "models": rows, "warnings": made.warnings})
    for warning in made.warnings:
        click.echo(f"warning: {plain(warning)}", err=True)
    for row in made.results:
        rate, whole = row.estimate.frames_per_second, duration(row.estimate.seconds)
        click.echo(f"{plain(row.contender.name)}: {rate:.1f} frames/s, about {whole} for the whole file")
        click.echo(f"  {plain(row.contender.command)}")
    return click.echo(f"{plain(page)}\n{plain(sheet)}")


def _command(file: str, flags: Mapping[str, Any]) -> str:
    words = ["upreel", "restore", f"./{file}" if file.startswith("-") else file]
    for name, value in given_options(flags).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
            continue
        for each in value if isinstance(value, tuple) else [value]:
            words += [f"--{flag}", f"{each:g}" if isinstance(each, float) else str(each)]
    return shlex.join(words)
