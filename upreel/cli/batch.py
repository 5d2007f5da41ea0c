"""What `restore`, `submit` and `ingest` share: their flags, and going on past a bad file."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar

import click

from upreel.cli.job_options import Command
from upreel.cli.printing import complain, json_option, print_json
from upreel.cli.progress import progress
from upreel.errors import UpreelError

if TYPE_CHECKING:
    from upreel.pipeline.pipeline import Pipeline
    from upreel.storage.fleet import Fleet
    from upreel.storage.sql.values import Job

Item = TypeVar("Item")

paths_argument = click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False)
)
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(readable=False),
    help="A video file, or a folder or URL to mirror into.  [default: NAME.upreel.EXT beside the source]",
)
priority_option = click.option(
    "--priority", type=click.Choice(["urgent", "normal", "background"]), default="normal", show_default=True
)


def batch_options(command: Command) -> Command:
    """Add `overwrite`, `dry_run` and `as_json`."""
    command = json_option(command)
    command = click.option("--dry-run", is_flag=True, help="Only list what would be done, and its time.")(
        command
    )
    return click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")(command)


class Batch:
    """Counts what went wrong, so that the command can go on and still end with the right status."""

    def __init__(self) -> None:
        self.failures = 0

    def fail(self, error: object) -> None:
        self.failures += 1
        complain(error)

    def accepted(self, outcomes: Iterable[Item | UpreelError]) -> list[Item]:
        """Report the refusals, and return the rest."""
        kept = []
        for outcome in outcomes:
            if isinstance(outcome, UpreelError):
                self.fail(outcome)
            else:
                kept.append(outcome)
        return kept

    def note_end(self, job: "Job") -> bool:
        """Report a job that did not end well. Returns whether it is done."""
        if job.state != "done":
            self.fail(job.failure)
        return job.state == "done"

    def finish(self) -> None:
        raise click.exceptions.Exit(int(self.failures > 0))


def run_here(fleet: "Fleet", job: "Job", pipeline: "Pipeline", *, lines: bool = True) -> "Job":
    """Run a local job to its end, showing its progress."""
    from upreel.jobs.run.local import run_local

    with progress(PurePosixPath(job.source).name, lines=lines) as show:
        return run_local(
            fleet, job.id, pipeline, lambda now: show(now.stage, now.frames_done, now.frames_total)
        )


def print_jobs(fleet: "Fleet", jobs: Sequence["Job"]) -> None:
    """As `status --json` does."""
    from upreel.service.status import Overview

    overview = Overview(fleet)
    facts: list[dict[str, Any]] = [overview.job_facts(job) for job in jobs]
    print_json(facts)
