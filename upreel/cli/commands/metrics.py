"""`upreel metrics`: the fleet's figures, for Prometheus."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import click

from upreel.cli.printing import json_option, print_json

if TYPE_CHECKING:
    from upreel.service.status import Overview


class Gauge(NamedTuple):
    name: str
    help: str
    value: float | Mapping[str, int] | None
    """None while it is not known. A mapping gives a value for each of `label`."""
    label: str = ""


@click.command()
@json_option
def metrics(as_json: bool) -> None:
    """Print backlog, rates, failures and workers as Prometheus text.

    \b
    Example:
      upreel metrics > /var/lib/node_exporter/upreel.prom
    """
    from upreel.service.status import Overview
    from upreel.storage.fleet import open_fleet

    gauges = _gauges(Overview(open_fleet()))
    if as_json:
        return print_json({gauge.name: gauge.value for gauge in gauges})
    for name, meaning, value, label in gauges:
        click.echo(f"# HELP upreel_{name} {meaning}\n# TYPE upreel_{name} gauge")
        if isinstance(value, Mapping):
            for key, count in value.items():
                click.echo(f'upreel_{name}{{{label}="{key}"}} {count}')
        elif value is not None:
            click.echo(f"upreel_{name} {round(value, 3)}")
    return None


def _gauges(overview: "Overview") -> list[Gauge]:
    totals, workers = overview.totals, overview.live_workers
    devices = Counter("cpu" if worker.device == "cpu" else "gpu" for worker in workers)
    return [
        Gauge(
            "jobs", "Jobs in each state.", {str(key): count for key, count in totals.jobs.items()}, "state"
        ),
        Gauge("unplanned_jobs", "Live jobs whose length is not known yet.", totals.unplanned_jobs),
        Gauge(
            "waiting_steps",
            "Steps ready for a worker.",
            {str(key): count for key, count in totals.waiting_steps.items()},
            "queue",
        ),
        Gauge(
            "backlog_frames", "Frames left in live jobs; unplanned ones count as average.", totals.frames_left
        ),
        Gauge(
            "backlog_seconds", "How long one worker would need for those frames.", overview.backlog_seconds
        ),
        Gauge("frames_done", "Frames restored, in all jobs.", totals.frames_done),
        Gauge("frames_per_second", "The rate of all running segments together.", overview.frames_per_second),
        Gauge("worker_frames_per_second", "One worker's recent rate.", totals.recent_frames_per_second),
        Gauge(
            "step_failures", "Failed attempts at steps, less those forgiven by a retry.", totals.step_failures
        ),
        Gauge("workers", "Live workers.", {device: devices[device] for device in ("cpu", "gpu")}, "device"),
        Gauge(
            "busy_workers", "Live workers that are running a step.", sum(bool(each.step) for each in workers)
        ),
        Gauge("paused", "1 while the queue is paused.", int(overview.paused)),
    ]
