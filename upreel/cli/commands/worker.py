"""`upreel worker`: run the steps of submitted jobs."""

import re

import click


def _checked_device(ctx: click.Context, param: click.Parameter, typed: str) -> str:
    device = typed.strip().lower()
    device = {"auto": "all", "cuda": "cuda:0", "xpu": "xpu:0"}.get(device, device)
    if not re.fullmatch(r"all|cpu|mps|(cuda|xpu):\d{1,3}", device):
        raise click.BadParameter("choose all, cpu, mps, or a GPU such as cuda:0")
    return device


@click.command()
@click.option(
    "--device",
    default="all",
    metavar="all|cpu|cuda:N|xpu:N|mps",
    callback=_checked_device,
    help="[default: all, which is every GPU, or else the best device there is]",
)
@click.option(
    "--gpu-memory",
    type=click.FloatRange(0, min_open=True),
    metavar="GB",
    help="The most memory to use on each device.  [default: what is free]",
)
def worker(device: str, gpu_memory: float | None) -> None:
    """Work on submitted jobs until stopped.

    SIGTERM or Ctrl-C lets the current step finish. A second one hands the step back at once.

    \b
    Example:
      upreel worker --device cuda:0
    """
    from upreel.service.control import run_workers

    run_workers(device, gpu_memory)
