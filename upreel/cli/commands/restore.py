"""`upreel restore`: jobs run here and now, with no servers."""

from typing import Any

import click

from upreel.cli.batch import (
    batch_options,
    output_option,
    paths_argument,
    print_estimates,
    print_output,
    reporting,
)
from upreel.cli.job_options import device_options, job_options, read_options
from upreel.cli.printing import plain, print_json


@click.command()
@paths_argument
@output_option
@job_options()
@device_options
@batch_options
def restore(
    paths: tuple[str, ...],
    output: str | None,
    device: str,
    gpu_memory: float | None,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Restore videos on this machine.

    A PATH is a video, a folder of videos or a folder of stills. Each output's path is printed once it is
    whole and checked. Run the same command again to resume: finished files and segments are kept.

    \b
    Examples:
      upreel restore holiday.mp4
      upreel restore rips/ -o restored/ --preset dvd
    """
    from upreel.service.jobs import Batch, make_request
    from upreel.service.resources import Device

    callbacks = reporting(
        None if as_json else print_output,
        on_skip=lambda job: click.echo(f"{plain(job.output)}: done already", err=True),
    )
    request = make_request(output, read_options(flags), local=True, overwrite=overwrite)
    batch = Batch(paths, request, callbacks)
    if dry_run:
        print_estimates(batch.estimate(Device(device, gpu_memory)), as_json=as_json)
    else:
        jobs = batch.restore(Device(device, gpu_memory))
        if as_json:
            print_json(jobs)
