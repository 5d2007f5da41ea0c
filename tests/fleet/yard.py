"""A test's own fleet: its folders, its jobs, its worker processes and its traps."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil
from click.testing import CliRunner

from tests.servers import until
from upreel.cli import main
from upreel.options import Options
from upreel.storage.files import paths
from upreel.storage.fleet import open_fleet
from upreel.storage.sql.values import NewJob
from upreel.workers.broker import connect

ROOT = Path(__file__).parents[2]


class Launched:
    def __init__(self, arguments, log, environment):
        self._log = log
        with log.open("wb") as file:
            command = [sys.executable, "-m", "tests.fleet.launch", *map(str, arguments)]
            self.process = subprocess.Popen(
                command,
                cwd=ROOT,
                env=os.environ | environment,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.pid = self.process.pid

    @property
    def log(self):
        return self._log.read_text()

    def signal_all(self, number):
        if self.process.poll() is None:
            main_process = psutil.Process(self.pid)
            for process in [main_process, *main_process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)

    def ready(self, devices=1):
        until(lambda: self.log.count('message="ready on') >= devices)
        return self

    def reconciles(self, passes):
        """Wait until the worker has ended this many more reconcile passes. Four of them span a lease."""
        counter = self._log.with_name(f"passes-{self.pid}")
        counter.touch()
        wanted = counter.stat().st_size + passes
        until(lambda: counter.stat().st_size >= wanted)

    def exit_status(self):
        return self.process.wait(90)


class Yard:
    def __init__(self, folder):
        self.folder = folder
        self.sources, self.outputs, self.traps = folder / "in", folder / "out", folder / "traps"
        for each in (self.sources, self.outputs, self.traps):
            each.mkdir()
        (folder / "journal").touch()
        self.launched = []

    @cached_property
    def fleet(self):
        return open_fleet()

    @cached_property
    def broker(self):
        return connect(self.fleet)

    def new_job(self, name, segments=2, *, asks=None, **fields):
        source = self.sources / f"{name}.json"
        source.write_text(json.dumps({"segments": segments} | (asks or {})))
        fields = {"output": str(self.outputs / f"{name}.mkv"), "options": Options()} | fields
        fields["output"] = paths.absolute(fields["output"])
        return NewJob(source=source.as_posix(), source_stat=paths.stat(str(source)), **fields)

    def add(self, *arguments, **fields):
        return self.fleet.record.add([self.new_job(*arguments, **fields)])[0]

    def submit(self, *arguments, **fields):
        broker = self.broker
        job = self.add(*arguments, **fields)
        broker.send_jobs([job.id])
        return job

    def run(self, *arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    def launch(self, *arguments, **environment):
        self.launched.append(Launched(arguments, self.folder / f"{len(self.launched)}.log", environment))
        return self.launched[-1]

    def worker(self, device="cpu", **environment):
        return self.launch("worker", "--device", device, **environment)

    def trap(self, point, fault):
        (self.traps / point).write_text(fault)

    def sprung(self, point):
        """Wait for a trap to spring, and return the worker that it caught, if it was one."""
        until((self.traps / f"{point}.sprung").exists)
        pid = int((self.traps / f"{point}.sprung").read_text())
        return next((worker for worker in self.launched if worker.pid == pid), None)

    def lift(self, point):
        (self.traps / f"{point}.sprung").unlink()

    @property
    def journal(self):
        return os.fsdecode((self.folder / "journal").read_bytes()).splitlines()

    @property
    def work_begun(self):
        return [event for event in self.journal if event.startswith(("plan ", "segment ", "assemble "))]

    def now(self, job):
        return self.fleet.record.get(job.id)

    def ended(self, job):
        return until(lambda: (found := self.now(job)) and not found.live and found)

    def steps(self, job, field):
        return [getattr(step, field) for step in self.fleet.record.steps(job.id)]

    def stored(self, job):
        return sorted(paths.files_below(self.fleet.store.path(f"jobs/{job.id}")))

    def assert_done(self, *jobs):
        for job in jobs:
            ended = self.ended(job)
            assert (ended.state, ended.error) == ("done", None)
            segments = json.loads(Path(job.source).read_text())["segments"]
            assert Path(job.output).read_text().split() == [str(index) for index in range(segments)]
        self.assert_nothing_twice()

    def assert_nothing_twice(self):
        commits = Counter(
            event for event in self.journal if event.startswith(("committed fin", "committed _ren"))
        )
        assert [event for event, times in commits.items() if times > 1] == []

    def close(self):
        for each in self.launched:
            each.signal_all(signal.SIGKILL)
            each.process.wait()
            print(each.log)
        if "fleet" in vars(self):
            self.fleet.database.close()
