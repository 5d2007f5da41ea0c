"""The queue, the drop folder and the quick commands, against a Redis of their own."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.bench import UPREEL, VERYFAST, Bench, pinned, report, timed

FILES = 10_000


def workers(bench: Bench) -> None:
    """One lite job of a few minutes on 360x240: `restore` on one core, one worker, and two. One round."""
    source = bench.footage(3600, "360x240")
    options = (*VERYFAST, "--segment-seconds", 6)
    (estimate,) = json.loads(
        timed(*pinned(0), UPREEL, "restore", source, *options, "--dry-run", "--json").printed
    )
    local = bench.restore(source, *options, program=(*pinned(0), UPREEL)).seconds
    queued = []
    for cores in ([0], [0, 1]):
        with _workers_on(cores):
            queued.append(
                timed(UPREEL, "submit", source, "-o", bench.fresh(".mp4"), *options, "--wait").seconds
            )
    report("restore on one core", [local], "s")
    report("its --dry-run estimate", [estimate["seconds"]], "s")
    report("one worker's time over restore's", [queued[0] / local], "x")
    report("two workers' speed over one's", [queued[0] / queued[1]], "x")


def commands(bench: Bench) -> None:
    """Commands that run no model. Five rounds."""
    source = bench.footage(1)
    timed(UPREEL, "status")  # makes the record
    report("--help", [timed(UPREEL, "--help").seconds for _ in range(5)], "s")
    report(
        "submit", [timed(UPREEL, "submit", source, "-o", bench.fresh(".mp4")).seconds for _ in range(5)], "s"
    )
    timed(UPREEL, "cancel", "--all")


def ingest(bench: Bench) -> None:
    """A drop folder of 10,000 different one-frame videos in 100 folders."""
    drop, video = bench.fresh(), bench.footage(1).read_bytes()
    for number in range(FILES):
        file = drop / f"box {number // 100}" / f"tape {number}.mp4"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(video + number.to_bytes(4))
    scan = (UPREEL, "ingest", drop, "-o", bench.fresh(), "--settle", 0)
    first = timed(*scan)
    if len(first.printed.splitlines()) != FILES:
        raise SystemExit("the first scan did not make a job of every file")
    report("first scan", [first.seconds], "s")
    report("rescan", [timed(*scan).seconds for _ in range(bench.rounds)], "s")
    report("status", [timed(UPREEL, "status").seconds for _ in range(5)], "s")


@contextmanager
def _workers_on(cores: list[int]) -> Iterator[None]:
    """Workers that have started and are idle, as a fleet's are."""
    commands = [map(str, (*pinned(core), UPREEL, "worker", "--device", "cpu")) for core in cores]
    processes = [subprocess.Popen(list(command), stderr=subprocess.DEVNULL) for command in commands]
    try:
        while _ready_workers() < len(cores):
            if any(process.poll() is not None for process in processes):
                raise SystemExit("a worker did not start")
            time.sleep(1)
        yield
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def _ready_workers() -> int:
    listed = json.loads(timed(UPREEL, "status", "--workers", "--json").printed)
    return sum(worker["state"] == "ready" for worker in listed)
