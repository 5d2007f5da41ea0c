"""`upreel redo`: finished jobs, made again."""

from typing import Any

import click

from upreel.cli.batch import jobs_argument, print_job, priority_option, reporting
from upreel.cli.job_options import device_options, job_options, read_options
from upreel.cli.printing import json_option, print_json


@click.command()
@jobs_argument(required=True)
@job_options(without="container")
@priority_option
@device_options
@click.option("--overwrite", is_flag=True, help="Also replace an output that was changed after it was made.")
@json_option
def redo(
    jobs: tuple[str, ...],
    priority: str | None,
    device: str,
    gpu_memory: float | None,
    overwrite: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Make done or failed jobs again, with any options changed.

    Each keeps its other options and its output's name. An output stays until the new one has been verified.
    Local jobs run here, and the others go to the workers.

    \b
    Example:
      upreel redo orders/smith --denoise 0.25
    """
    from upreel.service import control
    from upreel.service.resources import Device, open_fleet

    fleet, callbacks = open_fleet(), reporting(None if as_json else print_job)
    given = read_options(flags) | ({"priority": priority} if priority else {})
    made = control.redo(fleet, jobs, given, Device(device, gpu_memory), callbacks, overwrite=overwrite)
    if as_json:
        print_json(made)
