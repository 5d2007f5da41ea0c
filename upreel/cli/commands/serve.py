"""`upreel serve`: the web page."""

import logging
import signal
import sys

import click

from upreel.cli.job_options import device_options


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="FOLDER...", type=click.Path(readable=False))
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False),
    help="A folder to mirror the results into.  [default: beside each source]",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8471, show_default=True, help="0 takes any.")
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines connect.")
@click.option(
    "--allow-host", "host_names", multiple=True, metavar="NAME", help="A name for this machine. Repeatable."
)
@click.option(
    "--local/--workers", default=None, help="Who runs the jobs.  [default: the workers, if Redis answers]"
)
@click.option("--open/--no-open", "opens", default=None, help="Open a browser.  [default: on a terminal]")
@device_options
def serve(
    folders: tuple[str, ...],
    output: str | None,
    port: int,
    host: str,
    host_names: tuple[str, ...],
    local: bool | None,
    opens: bool | None,
    device: str,
    gpu_memory: float | None,
) -> None:
    """Choose, preview, queue and watch in a browser.

    It prints an address with a token in it. Whoever has that can read and restore the videos in these
    folders, and steer the queue.

    \b
    Example:
      upreel serve ~/Videos
    """
    from upreel.service.dashboard.dashboard import Dashboard
    from upreel.service.dashboard.folders import Folders
    from upreel.service.resources import Device
    from upreel.web.server import Server

    # Tune names the options files, and would have them announced here at each change of a setting.
    logging.getLogger("upreel.jobs.intake.folder_options").setLevel(logging.WARNING)
    dashboard = Dashboard(Folders(folders, output), Device(device, gpu_memory), local=local)
    server = Server(dashboard, host, port, host_names)
    # Once it has shut down, uvicorn raises the signal again. These handlers make that a normal exit.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    click.echo("\n".join(server.urls))
    if dashboard.local:
        click.echo("Jobs run here, one at a time. After Ctrl-C, they go on at the next start.", err=True)
    else:
        click.echo("Jobs go to the workers, and go on after Ctrl-C.", err=True)
    if server.is_public:
        click.echo("warning: other machines can connect, and the connection is not encrypted", err=True)
    if opens or (opens is None and sys.stdout.isatty() and not server.is_public):
        click.launch(server.urls[0])
    with dashboard:
        server.run()
