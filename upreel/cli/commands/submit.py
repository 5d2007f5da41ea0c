"""`upreel submit` and `upreel wait`: jobs for the workers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from upreel.cli.batch import Batch, batch_options, output_option, paths_argument, print_jobs, priority_option
from upreel.cli.dry_run import print_estimates
from upreel.cli.job_options import job_options, read_options
from upreel.cli.printing import json_option, plain
from upreel.cli.progress import progress

if TYPE_CHECKING:
    from upreel.storage.fleet import Fleet
    from upreel.storage.sql.values import Job, Priority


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
    priority: "Priority",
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
    from upreel.jobs.intake.decide import decide, record_jobs
    from upreel.jobs.intake.naming import Destination
    from upreel.jobs.intake.request import Request
    from upreel.storage.fleet import open_fleet

    request = Request.checked(
        Destination.parse(output), read_options(flags), local=False, overwrite=overwrite, priority=priority
    )
    fleet, batch = open_fleet(), Batch()
    decisions = batch.accepted(decide(fleet, paths, request))
    if dry_run:
        from upreel.pipeline.pipeline import Pipeline

        print_estimates(fleet, decisions, Pipeline(), batch, as_json=as_json)
        batch.finish()
    jobs = []
    if decisions:
        from upreel.workers.broker import connect

        broker = connect(fleet)
        jobs = batch.accepted(record_jobs(fleet, decisions))
        broker.send_jobs([job.id for job in jobs])
    if jobs and not as_json:
        click.echo("\n".join(job.id for job in jobs))
    if and_wait:
        jobs = _wait_for(fleet, jobs, batch, print_outputs=False)
    if as_json:
        print_jobs(fleet, jobs)
    batch.finish()


@click.command()
@click.argument("job_ids", nargs=-1, metavar="[JOB]...")
@json_option
def wait(job_ids: tuple[str, ...], as_json: bool) -> None:
    """Wait until jobs have ended, by default all that are queued.

    Prints each output as it is published. The exit status is 0 only if every job is done.

    \b
    Example:
      upreel wait 3fa9
    """
    from upreel.storage.fleet import open_fleet
    from upreel.storage.sql.values import LIVE

    fleet, batch = open_fleet(), Batch()
    named = [fleet.record.get(prefix) for prefix in job_ids]
    jobs = named or [job for job in fleet.record.in_state(*LIVE) if not job.local]
    jobs = _wait_for(fleet, jobs, batch, print_outputs=not as_json)
    if as_json:
        print_jobs(fleet, jobs)
    batch.finish()


def _wait_for(fleet: "Fleet", jobs: Sequence["Job"], batch: Batch, *, print_outputs: bool) -> list["Job"]:
    from upreel.service.waiting import as_ended
    from upreel.storage.files.paths import redact

    ended = {}
    try:
        with progress(f"{len(jobs):,} jobs" if len(jobs) > 1 else "1 job") as show:
            for job in as_ended(fleet, jobs, lambda done, total: show("segment", done, total)):
                ended[job.id] = job
                if batch.note_end(job) and print_outputs:
                    click.echo(plain(redact(job.output)))
    except KeyboardInterrupt:
        click.echo(
            "Stopped waiting. The jobs go on: `upreel wait` resumes, `upreel cancel` ends them.", err=True
        )
        raise click.exceptions.Exit(130) from None
    return [ended[job.id] for job in jobs]
