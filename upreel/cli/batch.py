"""What commands that act on many jobs share: their flags, their reports, and the dry run's listing."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from upreel.cli.job_options import Command
from upreel.cli.printing import complain, json_option, plain, print_json
from upreel.cli.progress import progress
from upreel.service.wording import duration, size
from upreel.states import PRIORITIES

if TYPE_CHECKING:
    from upreel.service.resources import Callbacks
    from upreel.service.views import EstimateView, JobView

paths_argument = click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False)
)
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(readable=False),
    help="A video file, or a folder or URL to mirror into.  [default: NAME.upreel.EXT beside the source]",
)
priority_option = click.option("--priority", type=click.Choice(PRIORITIES), help="[default: normal]")


def jobs_argument(*, required: bool = False) -> Callable[[Command], Command]:
    return click.argument(
        "jobs", nargs=-1, required=required, metavar="JOB|FOLDER...", type=click.Path(readable=False)
    )


def batch_options(command: Command) -> Command:
    """Add `overwrite`, `dry_run` and `as_json`."""
    overwrite = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
    dry_run = click.option("--dry-run", is_flag=True, help="Only list what would be done, and its time.")
    return overwrite(dry_run(json_option(command)))


def reporting(on_job: "Callable[[JobView], None] | None" = None, **others: Any) -> "Callbacks":
    """Callbacks that print each error, so that a command goes on past it."""
    from upreel.service.resources import Callbacks

    others.setdefault("track", progress)
    return Callbacks(on_error=complain, on_job=on_job or (lambda job: None), **others)


def print_output(job: "JobView") -> None:
    click.echo("\n".join(map(plain, job.outputs)))


def print_job(job: "JobView") -> None:
    click.echo(f"{job.id} {job.state} {plain(job.output)}")


def print_estimates(estimates: Iterable["EstimateView"], *, as_json: bool) -> None:
    if as_json:
        print_json(list(estimates))
        return
    count, seconds, output_bytes = 0, 0.0, 0
    for each in estimates:
        lines = [f"{each.source} -> {each.output}", f"  {_figures(each)}"]
        lines += [f"  warning: {warning}" for warning in each.warnings]
        click.echo("\n".join(map(plain, lines)))
        count += 1
        seconds += each.seconds or 0
        output_bytes += each.output_bytes or 0
    if count > 1:
        click.echo(f"In all: about {duration(seconds)} for one worker, and roughly {size(output_bytes)}.")


def _figures(estimate: "EstimateView") -> str:
    if estimate.action == "skip":
        return "done already"
    if estimate.seconds is None:
        return "remote, so not estimated"
    return (
        f"{estimate.width}x{estimate.height}, "
        f"about {estimate.frames:,} frames and {size(estimate.output_bytes or 0)}; "
        f"about {duration(estimate.seconds)}{' left' if estimate.action == 'resume' else ''}"
    )
