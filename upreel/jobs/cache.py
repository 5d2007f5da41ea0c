"""This machine's copies of remote sources and weights, and its scratch space for remote results.

cache/FLEET/JOB/          the job's source and side files, and a folder for each attempt at a step
cache/FLEET/SHA256/       a user's own weights
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from upreel.errors import WorkerError
from upreel.file_kinds import DISC_FOLDER
from upreel.machine.locks import holding
from upreel.settings import home
from upreel.states import LIVE
from upreel.storage.files import paths
from upreel.storage.files.paths import Tick
from upreel.storage.files.urls import folder_of, name_of
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job, Step

_IDLE_SOURCES_KEPT = 4


class Cache:
    def __init__(self, fleet: Fleet) -> None:
        self._record = fleet.record
        self._root = home() / "cache" / fleet.id

    def fetch(self, path: str, entry: str, tick: Tick, slot: str = "whole") -> Path:
        """A local path for a path or URL. A URL is downloaded once, however many processes ask for it."""
        local = self._path_of(path, entry, slot)
        if not paths.is_url(path):
            return local
        partial = self._root / entry / "partial"
        with holding(self._lock(entry), tick):
            if not local.exists():
                paths.remove(str(partial))
                try:
                    paths.copy(path, str(partial / local.name), tick)
                    paths.flush(partial)
                    local.parent.mkdir(parents=True, exist_ok=True)
                    (partial / local.name).rename(local)
                finally:
                    paths.remove(str(partial))
            (self._root / entry).touch()
        return local

    def fetch_source(self, job: Job, tick: Tick) -> Path:
        return self.fetch(job.source, job.id, tick, _source_slot(job))

    def source_path(self, job: Job) -> Path:
        return self._path_of(job.source, job.id, _source_slot(job))

    def _path_of(self, path: str, entry: str, slot: str) -> Path:
        """An entry's files may share a name, so each has a folder of its own, the `slot`."""
        if not paths.is_url(path):
            return Path(path)
        name = name_of(path)  # A disc's own name, which may hold its date, is that of the folder above.
        disc = name_of(folder_of(path)) if name.upper() == DISC_FOLDER else ""
        return self._root / entry / slot / disc / name

    def check_writable(self) -> None:
        try:
            paths.check_writable(str(self._root / "entry"))
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise WorkerError(f"{error.filename}: {error.strerror}; check UPREEL_HOME") from None

    def folder(self, job_id: str) -> Path:
        return self._root / job_id

    @contextmanager
    def scratch(self, step: Step) -> Iterator[Path]:
        folder = self.folder(step.job_id) / f"{step.id}-{step.attempt}"
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            paths.remove(str(folder))

    def clean(self) -> None:
        """Remove what no live job needs, and all but the last few sources that no step is reading."""
        entries = sorted(self._root.glob("*/"), key=_last_used, reverse=True)
        if not entries:
            return
        jobs = self._record.get_many(entry.name for entry in entries)
        sources = [entry.name for entry in entries if entry.name in jobs and jobs[entry.name].live]
        keep = {*sources[:_IDLE_SOURCES_KEPT], *self._record.weights_of(*LIVE)}
        for entry in (entry for entry in entries if entry.name not in keep):
            with suppress(Timeout), self._lock(entry.name).acquire(blocking=False):
                if not any(step.state == "running" for step in self._record.steps(entry.name)):
                    paths.remove(str(entry))

    def _lock(self, entry: str) -> FileLock:
        # Entries share a few lock files, since removing a lock file is never safe.
        return FileLock(self._root / f"{entry[:2]}.lock")


def _source_slot(job: Job) -> str:
    """A job that starts again may have a new file under the old name."""
    return f"source-{job.spent_attempts}"


def _last_used(entry: Path) -> float:
    try:
        return entry.stat().st_mtime
    except FileNotFoundError:  # Its job has just ended.
        return 0
