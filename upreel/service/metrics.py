"""The fleet's figures as Prometheus gauges."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from upreel.service.status import Status
from upreel.storage.fleet import Fleet


class Gauge(NamedTuple):
    name: str
    help: str
    value: float | Mapping[Any, int | str | None] | None
    """None while it is not known. A mapping gives a number, or a version, for each of `label`."""
    label: str = ""

    def lines(self) -> Iterator[str]:
        """The gauge in Prometheus's text format."""
        yield f"# HELP upreel_{self.name} {self.help}"
        yield f"# TYPE upreel_{self.name} gauge"
        if isinstance(self.value, Mapping):
            for key, value in self.value.items():
                rest = f"}} {value}" if isinstance(value, int) else f',version="{value}"}} 1'
                yield f'upreel_{self.name}{{{self.label}="{key}"{rest}'
        elif self.value is not None:
            yield f"upreel_{self.name} {round(self.value, 3)}"


def gauges(fleet: Fleet) -> list[Gauge]:
    status = Status(fleet)
    totals, workers = status.totals, status.live_workers
    devices = Counter("cpu" if worker.device == "cpu" else "gpu" for worker in workers)
    busy = sum(bool(worker.step) for worker in workers)
    versions = {worker.name: worker.release for worker in workers}
    redis_up = int(not status.redis_error) if status.uses_redis else None
    return [
        Gauge("jobs", "Jobs in each state.", totals.jobs, "state"),
        Gauge("unplanned_jobs", "Live jobs whose length is not known yet.", totals.unplanned_jobs),
        Gauge("waiting_steps", "Steps ready for a worker.", totals.waiting_steps, "queue"),
        Gauge("backlog_frames", "Frames left in live jobs; unplanned ones are average.", totals.frames_left),
        Gauge("backlog_seconds", "How long one worker would need for those frames.", status.backlog_seconds),
        Gauge("frames_done", "Frames restored, in all jobs.", totals.frames_done),
        Gauge("frames_per_second", "The rate of all running segments together.", status.frames_per_second),
        Gauge("worker_frames_per_second", "One worker's recent rate.", totals.recent_frames_per_second),
        Gauge("step_failures", "Failed attempts at steps, since any retry.", totals.step_failures),
        Gauge("workers", "Live workers.", {device: devices[device] for device in ("cpu", "gpu")}, "device"),
        Gauge("busy_workers", "Live workers that are running a step.", busy),
        Gauge("worker_version", "Each live worker's version.", versions, "worker"),
        Gauge("redis_up", "1 while Redis answers.", redis_up),
        Gauge("paused", "1 while the queue is paused.", int(status.paused)),
    ]
