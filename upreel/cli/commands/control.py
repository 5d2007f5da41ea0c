"""Commands that steer the queue: cancel, retry, pause, resume, drain and gc."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from upreel.cli.printing import complain, json_option, plain, print_json
from upreel.errors import JobError

if TYPE_CHECKING:
    from upreel.storage.fleet import Fleet


@click.command()
@click.argument("jobs", nargs=-1, metavar="JOB...")
@click.option("--all", "everything", is_flag=True, help="Cancel every queued or running job.")
@json_option
def cancel(jobs: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Stop jobs. Their finished segments are kept for `retry`.

    \b
    Example:
      upreel cancel 3f9a
    """
    from upreel.storage.fleet import open_fleet
    from upreel.storage.sql.values import LIVE

    if bool(jobs) == everything:
        raise click.UsageError("name the jobs, or give --all")
    fleet = open_fleet()
    chosen = jobs or [job.id for job in fleet.record.in_state(*LIVE)]
    _finish(_for_each(fleet, chosen, fleet.record.cancel), len(chosen), "cancelled", as_json)


@click.command()
@click.argument("jobs", nargs=-1, metavar="JOB...")
@click.option("--failed", is_flag=True, help="Retry every failed job that no later job has replaced.")
@click.option("--overwrite", is_flag=True, help="Replace an output that has appeared meanwhile.")
@json_option
def retry(jobs: tuple[str, ...], failed: bool, overwrite: bool, as_json: bool) -> None:
    """Queue failed or cancelled jobs again, keeping finished segments.

    \b
    Example:
      upreel retry --failed
    """
    from upreel.storage.fleet import open_fleet
    from upreel.workers.broker import connect

    if bool(jobs) == failed:
        raise click.UsageError("name the jobs, or give --failed")
    fleet = open_fleet()
    broker = connect(fleet)

    def queue_again(job_id: str) -> None:
        fleet.record.retry(job_id, overwrite=overwrite)
        if fleet.record.get(job_id).local:
            click.echo(f"{job_id}: is a local job, and resumes when its command is next run", err=True)

    chosen = jobs or [job.id for job in fleet.record.still_failed()]
    retried = _for_each(fleet, chosen, queue_again)
    broker.send_jobs(retried)
    _finish(retried, len(chosen), "retried", as_json)


@click.command()
def pause() -> None:
    """Let running steps finish, and start no others until `resume`.

    \b
    Example:
      upreel pause
    """
    from upreel.storage.fleet import open_fleet

    open_fleet().backlog.set_paused(True)
    click.echo("Paused. Running steps will finish; `upreel resume` starts the rest.")


@click.command()
def resume() -> None:
    """Undo `pause`.

    \b
    Example:
      upreel resume
    """
    from upreel.storage.fleet import open_fleet

    open_fleet().backlog.set_paused(False)
    click.echo("Resumed.")


@click.command()
@click.argument("worker")
@json_option
def drain(worker: str, as_json: bool) -> None:
    """Have a worker finish its step and exit.

    WORKER is its name in `status --workers`, or the start of it. A host's name drains all its workers.

    \b
    Example:
      upreel drain render2-cuda1
    """
    from upreel.storage.fleet import open_fleet

    roster = open_fleet().roster
    names = [found.name for found in roster.named(worker)]
    for name in names:
        roster.drain(name)
    _finish(names, len(names), "draining", as_json)


@click.command()
@click.option("--failed", is_flag=True, help="Also remove failed jobs' segments, which `retry` would reuse.")
@json_option
def gc(failed: bool, as_json: bool) -> None:
    """Remove the segments, weights and cached files that finished jobs left.

    \b
    Example:
      upreel gc --failed
    """
    from dataclasses import asdict

    from rich.filesize import decimal

    from upreel.jobs.cleanup import collect_garbage
    from upreel.storage.fleet import open_fleet

    fleet = open_fleet()
    fleet.join_store()
    collected = collect_garbage(fleet, failed_too=failed)
    if as_json:
        print_json(asdict(collected))
        return
    click.echo(f"Freed {decimal(collected.bytes)} (jobs: {collected.jobs}, weights: {collected.weights}).")
    if collected.failed_jobs_kept:
        click.echo(
            f"Failed jobs kept for `retry`: {collected.failed_jobs_kept}. --failed removes theirs too."
        )


def _for_each(fleet: "Fleet", typed_ids: Sequence[str], act: Callable[[str], None]) -> list[str]:
    """Go on past a job that refuses. Returns the whole ids of the others."""
    done = []
    for typed in typed_ids:
        try:
            job_id = fleet.record.get(typed).id
            act(job_id)
            done.append(job_id)
        except JobError as error:
            complain(error)
    return done


def _finish(names: Sequence[str], asked: int, verb: str, as_json: bool) -> None:
    if as_json:
        print_json({verb: names})
    else:
        for name in names:
            click.echo(f"{plain(name)} {verb}")
    if len(names) < asked:
        raise click.exceptions.Exit(1)
