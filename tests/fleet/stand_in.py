"""Work that takes no time and needs no torch, and traps that spring faults at chosen points of a step.

A source is a line of JSON that says how to plan it. A trap is a file, named for its point, that names a
fault. What happens is written to a journal. Both are shared by every process of a test.
"""

import errno
import functools
import json
import os
import signal
import time
from contextlib import nullcontext
from pathlib import Path

import psutil
from pydantic import BaseModel

from upreel.errors import ModelError, SourceError, StalePlanError, WorkerError
from upreel.jobs import publish
from upreel.jobs.run import steps
from upreel.plan.job import Segment
from upreel.review import Note
from upreel.storage.sql.claims import Claims
from upreel.storage.sql.database import DatabaseDownError
from upreel.storage.sql.transaction import JobTransaction
from upreel.workers import task
from upreel.workers.broker import Broker
from upreel.workers.maintenance import Maintenance

SEGMENT_FRAMES = 10


class Video(BaseModel):
    mended_sound_bytes: int = 0
    estimated_bytes: int = 0


class Plan(BaseModel, extra="forbid"):
    video: Video
    segments: list[Segment]
    needs_gpu: bool
    weights_sha256: str = "0" * 64
    warnings: list[str] = []


class Pipeline:
    def __init__(self, device="cpu"):
        self.device = device

    def share_cores(self, workers):
        pass

    def room_for(self, options, plan):
        return 1

    def in_helper(self, helper, sharers):
        return self

    def expecting(self, sources):
        return nullcontext()

    def self_test(self):
        reach("self-test")

    def plan(self, source, options, on_frames):
        reach(f"plan {source.stem}", on_frames)
        asked = json.loads(source.read_text())
        return Plan(
            video=Video(estimated_bytes=asked.get("bytes", 0)),
            segments=[(n * SEGMENT_FRAMES, (n + 1) * SEGMENT_FRAMES) for n in range(asked["segments"])],
            needs_gpu=asked.get("gpu", False),
        )

    def segment(self, source, options, plan, index, destination, callbacks):
        if json.loads(source.read_text()).get("beside"):
            destination.mkdir()
            destination /= "main"
        destination.write_text("unfinished")
        callbacks.on_thumbnail(b"jpeg")
        note(f"tile {callbacks.settle_tile(100 + index, False)}")
        reach(f"segment {source.stem} {index}", callbacks.on_frames)
        weights = Path(options.model).read_text() if Path(options.model).is_absolute() else ""
        destination.write_text(f"{weights}{index}\n", newline="")
        callbacks.on_frames(SEGMENT_FRAMES)

    def assemble(self, source, options, plan, segments, destination, on_frames):
        if beside := json.loads(source.read_text()).get("beside"):
            segments = [segment / "main" for segment in segments]
            for name in beside:
                destination.with_name(name).write_text(name)
        if options.container == "png":
            destination.mkdir()
            destination /= "frame000001.png"
        destination.write_text("unfinished")
        reach(f"assemble {source.stem}", on_frames)
        destination.write_bytes(b"".join(segment.read_bytes() for segment in segments))
        kind = json.loads(source.read_text()).get("note")
        return [Note(kind=kind, start_seconds=0, end_seconds=1, text=kind, severity=1)] if kind else []


def install(patch=setattr):
    patch(task, "_open_pipeline", lambda config: Pipeline(config.device))
    patch(steps, "Plan", Plan)
    watch_commits(patch)


def watch_commits(patch=setattr):
    for name in ("finish_plan", "finish_segment", "record_staged_output", "finish_job"):
        patch(Claims, name, _watched(getattr(Claims, name), lambda _, step, *rest: step.id))
    patch(publish, "_rename", _watched(publish._rename, lambda staged, output: output.name))
    patch(JobTransaction, "count_frames", _inside_a_transaction(JobTransaction.count_frames))
    patch(Maintenance, "_reconcile", _counted(Maintenance._reconcile))


def repeat_messages(copies):
    send = Broker.send

    def send_copies(broker, tickets):
        for _ in range(copies - 1):
            note("sent again")
            send(broker, tickets)
        return send(broker, tickets)

    Broker.send = send_copies


def _watched(function, subject):
    @functools.wraps(function)
    def watched(*arguments):
        reach(f"before {function.__name__}")
        result = function(*arguments)
        note(f"committed {function.__name__} {subject(*arguments)}")
        reach(f"after {function.__name__}")
        return result

    return watched


def _counted(reconcile):
    def counted(maintenance):
        try:
            reconcile(maintenance)
        finally:
            with (folder() / f"passes-{os.getpid()}").open("ab") as passes:
                passes.write(b".")

    return counted


def _inside_a_transaction(function):
    def trapped(transaction):
        _spring("inside a transaction", None)
        function(transaction)

    return trapped


def folder():
    return Path(os.environ["FLEET_TEST_FOLDER"])


def note(event):
    with (folder() / "journal").open("ab") as journal:
        journal.write(os.fsencode(f"{event}\n"))


def reach(point, on_frames=None):
    note(point)
    _spring(point, on_frames)


def _spring(point, on_frames):
    trap = folder() / "traps" / point
    sprung = trap.with_name(f"{point}.sprung")
    try:
        fault, _, always = trap.read_text().partition(" ")
        if not always:
            trap.replace(trap.with_name(f"{point}.used"))
    except FileNotFoundError:
        return
    sprung.with_name(f"{point}.{os.getpid()}").write_text(str(psutil.Process().ppid()))
    sprung.with_name(f"{point}.{os.getpid()}").replace(sprung)
    if fault == "gate":
        _wait_at_gate(sprung, on_frames)
    else:
        _FAULTS[fault]()


def _wait_at_gate(sprung, on_frames):
    """Keep working, until the test lifts the gate."""
    while sprung.exists():
        if on_frames:
            on_frames(1)
        time.sleep(0.05)


def _run_ffmpeg_for_ever():
    from upreel.video.ffmpeg import run_ffmpeg

    endless = ["-re", "-f", "lavfi", "-i", "nullsrc=s=16x16", "-f", "null", "-"]
    with run_ffmpeg(endless, folder(), lambda: None):
        pass


def _signal_the_whole_worker(number):
    os.kill(os.getppid(), number)
    os.kill(os.getpid(), number)


def _segfault():
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), signal.SIGSEGV)


def _blame_the_file(error):
    raise SourceError("the file is damaged") from error


def _raise(error):
    raise error


_FAULTS = {
    "kill": lambda: _signal_the_whole_worker(signal.SIGKILL),
    "freeze": lambda: _signal_the_whole_worker(signal.SIGSTOP),
    "out-of-memory": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "segfault": _segfault,
    "hang": lambda: time.sleep(3600),
    "ffmpeg": _run_ffmpeg_for_ever,
    "bug": lambda: _raise(ZeroDivisionError("a bug")),
    "refusal": lambda: _raise(ModelError("the model refuses")),
    "other-weights": lambda: _raise(StalePlanError("the weights here differ")),
    "no-memory": lambda: _blame_the_file(MemoryError()),
    "disk-full": lambda: _raise(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))),
    "broken-machine": lambda: _raise(WorkerError("FFmpeg does not run")),
    "lost-reply": lambda: _raise(DatabaseDownError("the connection was lost")),
    "ctrl-c": lambda: _raise(KeyboardInterrupt()),
}
