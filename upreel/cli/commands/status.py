"""`upreel status`: jobs and workers, once or live."""

import time
from collections.abc import Callable
from typing import Any

import click

from upreel.cli.printing import json_option, print_json

_STATES: tuple[Any, ...] = ("queued", "running", "done", "failed", "cancelled")


@click.command()
@click.argument("job", required=False)
@click.option(
    "--state", "states", type=click.Choice(_STATES), multiple=True, help="List every job in this state."
)
@click.option("--all", "everything", is_flag=True, help="List every job.")
@click.option("--workers", is_flag=True, help="List the workers instead.")
@click.option("--watch", is_flag=True, help="Keep it up to date until Ctrl-C.")
@json_option
def status(
    job: str | None, states: tuple[Any, ...], everything: bool, workers: bool, watch: bool, as_json: bool
) -> None:
    """Show totals and the jobs that matter now, or one JOB in full.

    A JOB may be the start of an id.

    \b
    Examples:
      upreel status --watch
      upreel status --state failed --json
    """
    from upreel.cli import status_text
    from upreel.service.status import Overview
    from upreel.storage.fleet import open_fleet
    from upreel.storage.sql.notices import Notices

    if watch and as_json:
        raise click.UsageError("--watch is for people; a program can call `status --json` again")
    fleet = open_fleet()

    def facts(overview: Overview) -> list[dict[str, Any]]:
        if workers:
            return [overview.worker_facts(worker) for worker in overview.workers]
        if job:
            return [overview.job_details(fleet.record.get(job))]
        listed = states or everything or as_json
        jobs = overview.reports.jobs(states or _STATES) if listed else overview.jobs_that_matter()
        return [overview.job_facts(each) for each in jobs]

    def text() -> str:
        overview = Overview(fleet)
        if workers:
            return status_text.of_workers(facts(overview))
        if job:
            return status_text.of_job(facts(overview)[0])
        return status_text.of_fleet(overview, facts(overview), Notices(fleet.database).all())

    if as_json:
        print_json(facts(Overview(fleet)))
    elif watch:
        _watch(text)
    else:
        click.echo(text())


def _watch(text: Callable[[], str]) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console()
    try:
        if not console.is_terminal:
            while True:
                click.echo(text() + "\n")
                time.sleep(5)
        with Live(console=console, auto_refresh=False) as live:
            while True:
                live.update(Text(text(), no_wrap=True, overflow="ellipsis"), refresh=True)
                time.sleep(1)
    except KeyboardInterrupt:
        raise click.exceptions.Exit(130) from None
