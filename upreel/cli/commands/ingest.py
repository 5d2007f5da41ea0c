"""`upreel ingest`: a drop folder, scanned from cron or watched."""

import sys
from time import sleep
from typing import TYPE_CHECKING, Any

import click

from upreel.cli.batch import Batch, batch_options, print_jobs, priority_option, run_here
from upreel.cli.dry_run import print_estimates
from upreel.cli.job_options import device_options, given_options, job_options, read_options
from upreel.cli.printing import complain, plain
from upreel.errors import UpreelError

if TYPE_CHECKING:
    from upreel.jobs.intake.drop_folder import DropFolder
    from upreel.pipeline.pipeline import Pipeline
    from upreel.storage.fleet import Fleet
    from upreel.storage.sql.values import Job, Priority


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@click.option(
    "-o", "--output", required=True, type=click.Path(readable=False), help="The folder or URL to fill."
)
@click.option(
    "--settle",
    type=click.FloatRange(0),
    default=60,
    metavar="SECONDS",
    show_default=True,
    help="How long a file must have stayed unchanged.",
)
@click.option("--watch", is_flag=True, help="Keep scanning.")
@click.option("--local", is_flag=True, help="Do the work here, with no Redis or workers.")
@click.option("--redo", is_flag=True, help="Also redo changed options, deleted outputs and cancelled jobs.")
@job_options()
@priority_option
@device_options
@batch_options
def ingest(
    folder: str,
    output: str,
    settle: float,
    watch: bool,
    local: bool,
    redo: bool,
    priority: "Priority",
    device: str,
    gpu_memory: float | None,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Make a job of each new or changed video in a drop folder.

    It scans once and prints nothing unless there is news, so it suits cron. An upreel.toml in any folder sets
    options for what is below it.

    \b
    Example:
      upreel ingest /srv/drop -o /srv/restored --local
    """
    from upreel.jobs.intake.drop_folder import DropFolder
    from upreel.jobs.intake.folder_scan import scan
    from upreel.jobs.intake.naming import Destination
    from upreel.jobs.intake.request import Request
    from upreel.pipeline.pipeline import Pipeline
    from upreel.storage.files.paths import absolute
    from upreel.storage.fleet import open_fleet, open_local

    destination = Destination(folder=absolute(output))
    request = Request.checked(
        destination, read_options(flags), local=local, overwrite=overwrite, priority=priority
    )
    drop = DropFolder(absolute(folder), absolute(output), given_options(flags), request, settle, redo)
    fleet, pipeline, batch = open_local() if local else open_fleet(), Pipeline(device, gpu_memory), Batch()
    if local:
        pipeline.check_device()
    if dry_run:
        findings = scan(fleet, drop)
        for problem in findings.problems.values():
            batch.fail(problem)
        _mention_settling(findings.settling, drop)
        print_estimates(fleet, findings.decisions, pipeline, batch, as_json=as_json)
    elif watch:
        _watch(fleet, drop, pipeline, as_json)
    else:
        jobs, settling = _take_turn(fleet, drop, pipeline, batch, as_json)
        if as_json:
            print_jobs(fleet, jobs)
        if sys.stderr.isatty():  # cron would mail it
            _mention_settling(settling, drop)
    batch.finish()


def _mention_settling(count: int, drop: "DropFolder") -> None:
    if count:
        click.echo(
            f"{count:,} left for a later scan, having changed in the last {drop.settle_seconds:g} s", err=True
        )


def _watch(fleet: "Fleet", drop: "DropFolder", pipeline: "Pipeline", as_json: bool) -> None:
    from dataclasses import replace

    last_error = ""
    while True:
        try:
            jobs, _ = _take_turn(fleet, drop, pipeline, Batch(), as_json)
            if jobs and as_json:
                print_jobs(fleet, jobs)
            # Redoing for ever would undo every `cancel`.
            drop, last_error = replace(drop, redo=False), ""
        except (UpreelError, OSError) as error:
            if str(error) != last_error:
                complain(error)
            last_error = str(error)
        sleep(min(max(drop.settle_seconds / 2, 1), 30))


def _take_turn(
    fleet: "Fleet", drop: "DropFolder", pipeline: "Pipeline", batch: Batch, as_json: bool
) -> tuple[list["Job"], int]:
    """Scan once. Returns the jobs made or run, and how many files are still settling."""
    from upreel.jobs.intake.drop_folder import new_problems, take
    from upreel.jobs.intake.folder_scan import scan
    from upreel.storage.files.paths import redact

    def report() -> None:
        for problem in new_problems(fleet, drop, findings):
            batch.fail(problem)

    with drop.turn() as is_ours:
        if not is_ours:
            return [], 0
        findings = scan(fleet, drop)
        if drop.request.local or not (findings.decisions or findings.moved):
            jobs = take(fleet, findings)
        else:
            from upreel.workers.broker import connect

            broker = connect(fleet)
            jobs = take(fleet, findings)
            broker.send_jobs([job.id for job in jobs])
        report()
        for index, job in enumerate(jobs):
            if drop.request.local:
                job = jobs[index] = run_here(fleet, job, pipeline, lines=False)
            if job.state == "failed":
                findings.note_failure(job)
                report()
            elif not as_json:
                click.echo(f"{job.id} {job.state} {plain(redact(job.output))}")
    return jobs, findings.settling
