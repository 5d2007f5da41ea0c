"""`upreel restore`: jobs run here and now, with no servers."""

from typing import Any

import click

from upreel.cli.batch import Batch, batch_options, output_option, paths_argument, print_jobs, run_here
from upreel.cli.dry_run import print_estimates
from upreel.cli.job_options import device_options, job_options, read_options
from upreel.cli.printing import plain
from upreel.errors import UnreachableError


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
    from upreel.jobs.intake.decide import decide, reconsider, record_jobs
    from upreel.jobs.intake.naming import Destination
    from upreel.jobs.intake.request import Request
    from upreel.pipeline.pipeline import Pipeline
    from upreel.storage.files.paths import redact
    from upreel.storage.fleet import open_local

    request = Request.checked(Destination.parse(output), read_options(flags), local=True, overwrite=overwrite)
    fleet, pipeline, batch = open_local(), Pipeline(device, gpu_memory), Batch()
    decisions = batch.accepted(decide(fleet, paths, request))
    pipeline.check_device()
    if dry_run:
        print_estimates(fleet, decisions, pipeline, batch, as_json=as_json)
        batch.finish()
    ended = []
    for decision in decisions:
        # One job at a time is recorded, so that Ctrl-C leaves no queue of jobs that nobody will run.
        for job in batch.accepted(record_jobs(fleet, batch.accepted([reconsider(fleet, decision)]))):
            if job.state == "done":
                click.echo(f"{plain(redact(job.output))}: done already", err=True)
            try:
                ended.append(job if job.state == "done" else run_here(fleet, job, pipeline))
            except UnreachableError as error:
                batch.fail(error)
                continue
            if batch.note_end(ended[-1]) and not as_json:
                click.echo(plain(redact(job.output)))
    if as_json:
        print_jobs(fleet, ended)
    batch.finish()
