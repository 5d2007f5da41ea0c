"""`upreel inspect`: what is in a file, and what restoring it would do."""

import math
from pathlib import Path
from typing import Any

import click

from upreel.cli.job_options import job_options, read_options
from upreel.cli.printing import columns, json_option, plain, print_json
from upreel.cli.progress import progress

_FEW_SHOTS = 20


@click.command()
@click.argument("file")
@job_options()
@click.option(
    "--shots", "all_shots", is_flag=True, help=f"List the shots even if there are over {_FEW_SHOTS}."
)
@json_option
def inspect(file: str, all_shots: bool, as_json: bool, **flags: Any) -> None:
    """Say what is in a file and what would be done to it.

    The whole file is read, as it is for a job, but no model runs and nothing is written.

    \b
    Examples:
      upreel inspect tape.avi
      upreel inspect film.mkv --crop auto --container mp4
    """
    given = read_options(flags)
    from upreel.service.inspect import inspect
    from upreel.service.jobs import options_for_file

    options, suggest = options_for_file(file, given), "preset" not in given
    with progress(Path(file).name) as show:
        found = inspect(file, options, lambda done: show("reading", done, None), suggest=suggest)
    if as_json:
        return print_json(found)
    rows = [*found.description, *(("Warning", warning) for warning in found.warnings)]
    for spectrum in found.spectra:
        rows.append((f"Sound {spectrum.track}, Hz", "".join(f"{hz:>7.0f}" for hz in spectrum.hz[1::3])))
        rows += [("  before, dB", _octaves(spectrum.before_db)), ("  after, dB", _octaves(spectrum.after_db))]
    if all_shots or 1 < len(found.shots) <= _FEW_SHOTS:
        rows += [(f"Shot {shot.number}", f"{shot.start} to {shot.end}") for shot in found.shots]
    if found.suggested_preset:
        rows.append(("Try", f"--preset {found.suggested_preset}: {found.suggestion_reason}"))
    rows += [("Try", f"--{name} {value}") for name, value in found.suggested_options.items()]
    return click.echo(
        "\n".join([found.summary, found.treatment, "", plain(file), columns([("", *row) for row in rows])])
    )


def _octaves(thirds_db: list[float]) -> str:
    octaves = (thirds_db[middle - 1 : middle + 2] for middle in range(1, len(thirds_db), 3))
    return "".join(f"{10 * math.log10(sum(10 ** (db / 10) for db in octave)):>7.0f}" for octave in octaves)
