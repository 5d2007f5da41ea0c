"""Commands that steer the queue: cancel, retry, forget, pause, resume, drain, gc and notify."""

from collections.abc import Sequence
from dataclasses import asdict

import click

from upreel.cli.batch import jobs_argument, reporting
from upreel.cli.printing import json_option, plain, print_json
from upreel.service.wording import size


@click.command()
@jobs_argument()
@click.option("--all", "everything", is_flag=True, help="Cancel every queued or running job.")
@json_option
def cancel(jobs: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Stop jobs. Their finished segments are kept for `retry`.

    \b
    Example:
      upreel cancel 3f9a
    """
    from upreel.service import control
    from upreel.service.resources import open_fleet

    if bool(jobs) == everything:
        raise click.UsageError("name the jobs, or give --all")
    _print_names([job.id for job in control.cancel(open_fleet(), jobs, reporting())], "cancelled", as_json)


@click.command()
@jobs_argument()
@click.option("--failed", is_flag=True, help="Only failed jobs: those in the folders, or else all.")
@click.option("--overwrite", is_flag=True, help="Replace an output that has appeared meanwhile.")
@json_option
def retry(jobs: tuple[str, ...], failed: bool, overwrite: bool, as_json: bool) -> None:
    """Queue failed or cancelled jobs again, keeping finished segments.

    A job whose source, sound, subtitles or LUT has changed since starts afresh, with its own options.

    \b
    Example:
      upreel retry --failed
    """
    from upreel.service import control
    from upreel.service.resources import open_fleet

    if not (jobs or failed):
        raise click.UsageError("name the jobs, or give --failed")
    retried = control.retry(open_fleet(), jobs, reporting(), only_failed=failed, overwrite=overwrite)
    for job in retried:
        if job.local:
            click.echo(f"{job.id}: is a local job, and resumes when its command is next run", err=True)
    _print_names([job.id for job in retried], "retried", as_json)


@click.command()
@jobs_argument(required=True)
@json_option
def forget(jobs: tuple[str, ...], as_json: bool) -> None:
    """Remove ended jobs, and their paths, from the database. No output is touched.

    \b
    Example:
      upreel forget orders/smith
    """
    from upreel.service import control
    from upreel.service.resources import open_fleet

    _print_names(control.forget(open_fleet(), jobs, reporting()), "forgotten", as_json)


@click.command()
def notify() -> None:
    """Send the notices that are due. From cron, it tells of workers that have all died.

    \b
    Example:
      upreel notify
    """
    from upreel.service import control
    from upreel.service.resources import open_fleet

    control.send_notices(open_fleet())


@click.command()
def pause() -> None:
    """Let running steps finish, and start no others until `resume`.

    \b
    Example:
      upreel pause
    """
    from upreel.service import control
    from upreel.service.resources import open_fleet

    control.set_paused(open_fleet(), True)
    click.echo("Paused. Running steps will finish; `upreel resume` starts the rest.")


@click.command()
def resume() -> None:
    """Undo `pause`.

    \b
    Example:
      upreel resume
    """
    from upreel.service import control
    from upreel.service.resources import open_fleet

    control.set_paused(open_fleet(), False)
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
    from upreel.service import control
    from upreel.service.resources import open_fleet

    _print_names(control.drain(open_fleet(), worker), "draining", as_json)


@click.command()
@click.option("--failed", is_flag=True, help="Also remove failed jobs' segments, which `retry` would reuse.")
@json_option
def gc(failed: bool, as_json: bool) -> None:
    """Remove the segments, weights and cached files that finished jobs left.

    \b
    Example:
      upreel gc --failed
    """
    from upreel.service import control

    freed = control.collect_garbage(failed_too=failed)
    if as_json:
        print_json(asdict(freed))
        return
    click.echo(f"Freed {size(freed.bytes)} (jobs: {freed.jobs}, weights: {freed.weights}).")
    if freed.failed_jobs_kept:
        click.echo(f"Failed jobs kept for `retry`: {freed.failed_jobs_kept}. --failed removes theirs too.")


def _print_names(names: Sequence[str], verb: str, as_json: bool) -> None:
    if as_json:
        print_json({verb: names})
    else:
        for name in names:
            click.echo(f"{plain(name)} {verb}")
