"""`upreel submit` and `upreel wait`: jobs for the workers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from upreel.cli.batch import (
    batch_options,
    jobs_argument,
    output_option,
    paths_argument,
    print_estimates,
    print_output,
    priority_option,
    reporting,
)
from upreel.cli.job_options import job_options, read_options
from upreel.cli.printing import json_option, print_json
from upreel.states import Priority

if TYPE_CHECKING:
    from upreel.service.resources import Callbacks
    from upreel.service.views import JobView


@click.command()
@paths_argument
@output_option
@job_options()
@priority_option
@click.option("--wait", "and_wait", is_flag=True, help="Wait until the jobs have ended.")
@batch_options
def submit(
    paths: tuple[str, ...],
    output: str | None,
    priority: Priority | None,
    and_wait: bool,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Queue videos for the workers, and print a job id for each.

    Submitting the same work again gives the same id, and retries the job if it had failed.

    \b
    Example:
      upreel submit /mnt/tapes -o /mnt/restored --preset vhs
    """
    from upreel.service.jobs import Batch, make_request
    from upreel.service.resources import Device

    request = make_request(output, read_options(flags), local=False, overwrite=overwrite, priority=priority)
    batch = Batch(paths, request, reporting())
    if dry_run:
        print_estimates(batch.estimate(Device()), as_json=as_json)
        return
    jobs = batch.submit()
    if jobs and not as_json:
        click.echo("\n".join(job.id for job in jobs))
    if and_wait:
        jobs = _wait_for([job.id for job in jobs], reporting())
    if as_json:
        print_json(jobs)


@click.command()
@jobs_argument()
@json_option
def wait(jobs: tuple[str, ...], as_json: bool) -> None:
    """Wait until jobs have ended, by default all that are queued.

    Prints each output as it is published. The exit status is 0 only if every job is done.

    \b
    Example:
      upreel wait orders/smith
    """
    ended = _wait_for(jobs or None, reporting(None if as_json else print_output))
    if as_json:
        print_json(ended)


def _wait_for(words: Sequence[str] | None, callbacks: "Callbacks") -> list["JobView"]:
    from upreel.service import waiting
    from upreel.service.resources import open_fleet

    try:
        return waiting.wait(open_fleet(), words, callbacks)
    except KeyboardInterrupt:
        click.echo(
            "Stopped waiting. The jobs go on: `upreel wait` resumes, `upreel cancel` ends them.", err=True
        )
        raise click.exceptions.Exit(130) from None
