"""`upreel ingest`: a drop folder, scanned from cron or watched."""

import sys
from functools import partial
from time import sleep
from typing import TYPE_CHECKING, Any

import click

from upreel.cli.batch import batch_options, print_estimates, print_job, priority_option, reporting
from upreel.cli.job_options import device_options, job_options, read_options
from upreel.cli.printing import complain, print_json
from upreel.cli.progress import progress
from upreel.errors import UpreelError
from upreel.states import Priority

if TYPE_CHECKING:
    from upreel.service.ingest import Ingest
    from upreel.service.resources import Callbacks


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
@click.option(
    "--redo", is_flag=True, help="Also redo changed options or weights, deleted outputs and cancelled jobs."
)
@click.option(
    "--lock",
    "locked",
    multiple=True,
    metavar="OPTION",
    help="An option, such as codec or priority, that no upreel.toml may change. Repeatable.",
)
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
    locked: tuple[str, ...],
    priority: Priority | None,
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
    from upreel.service.ingest import Ingest
    from upreel.service.resources import Device

    drop = Ingest(
        folder,
        output,
        read_options(flags),
        Device(device, gpu_memory),
        local=local,
        overwrite=overwrite,
        priority=priority,
        settle_seconds=settle,
        redo=redo,
        locked=locked,
    )
    callbacks = reporting(None if as_json else print_job, track=partial(progress, lines=False))
    if dry_run:
        print_estimates(drop.estimate(callbacks), as_json=as_json)
    elif watch:
        _watch(drop, callbacks, min(max(settle / 2, 1), 30), as_json)
    else:
        jobs = drop.scan(callbacks)
        if as_json:
            print_json(jobs)
    # Under cron, where stderr is no terminal, this line would be mailed after every scan.
    if drop.settling and (dry_run or sys.stderr.isatty()):
        click.echo(
            f"{drop.settling:,} left for a later scan, having changed in the last {settle:g} s", err=True
        )


def _watch(drop: "Ingest", callbacks: "Callbacks", interval_seconds: float, as_json: bool) -> None:
    last_error = ""
    while True:
        try:
            if (jobs := drop.scan(callbacks)) and as_json:
                print_json(jobs)
            last_error = ""
        except (UpreelError, OSError) as error:
            if str(error) != last_error:
                complain(error)
            last_error = str(error)
        sleep(interval_seconds)
