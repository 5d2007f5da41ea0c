"""One scan of a drop folder: a job for each file that is new or changed and has stopped changing."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from upreel.errors import OptionError, SourceError, UnreachableError, UpreelError
from upreel.jobs.intake.decide import Decision, check_idle, in_place_of_own
from upreel.jobs.intake.drop_folder import DropFolder, Findings
from upreel.jobs.intake.folder_options import read_options_file
from upreel.jobs.intake.naming import Names
from upreel.jobs.intake.request import (
    Request,
    by_recording,
    has_other_weights,
    is_same_work,
    side_files_for,
)
from upreel.jobs.intake.retrying import is_due_for_retry
from upreel.jobs.intake.sources import FoundSource, check_source, may_hold_options, options_files, walk
from upreel.jobs.own_files import is_intact, lacks_files
from upreel.jobs.side_files import with_side_file_stats
from upreel.presets import merge_layers
from upreel.storage.files import paths
from upreel.storage.files.mounts import nearest_existing
from upreel.storage.files.urls import is_web
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job, NewJob

_DISC_SECONDS = 3600


def scan(fleet: Fleet, drop: DropFolder) -> Findings:
    jobs = fleet.record.with_output_below(drop.output)
    _check_folders(drop, jobs)
    return _Scan(fleet, drop, jobs).run()


def _check_folders(drop: DropFolder, jobs: list[Job]) -> None:
    if not paths.is_url(drop.path) and not Path(drop.path).is_dir():
        raise SourceError(f"{drop.path}: there is no such folder; check the path, or mount its share")
    if is_web(drop.path):
        raise SourceError(f"{paths.redact(drop.path)}: a web server has no folders to scan; use `submit`")
    if drop.path == drop.output:
        raise OptionError(f"{paths.redact(drop.output)}: outputs need a folder of their own")
    # If the nearest existing folder is empty, the share may be unmounted, and a new job must not write there.
    mount = jobs[-1].output_mount if jobs else None
    if mount and not drop.redo and not any(nearest_existing(Path(drop.output)).iterdir()):
        mount.check()


def _sources(drop: DropFolder, findings: Findings) -> Iterator[tuple[FoundSource, Request]]:
    """Each source, with the options that the `upreel.toml` files above it and its own set."""
    inherited: dict[PurePosixPath, Request] = {}
    listed: dict[PurePosixPath, Collection[str]] = {}
    tomls: dict[PurePosixPath, list[str]] = {}

    def obeying(files: list[str], names: Collection[str], request: Request, scope: str) -> Request | None:
        if not files:
            return request
        try:
            given, refused = _keeping_locks(drop, request.given, read_options_file(files, names))
            request = request.with_given(given)
        except UnreachableError:
            raise
        except (UpreelError, OSError) as error:
            findings.note(f"{files[0]}: {error}. Nothing {scope} is taken until it is mended")
            return None
        if refused:
            locked = ", ".join(refused).replace("_", "-")
            findings.note(f"{files[0]}: {locked} may not be changed here; the rest is obeyed")
        return request

    for folder in walk(drop.path, skip=drop.output, on_error=findings.note):
        request = inherited.get(folder.relative.parent) if folder.relative.name else drop.request
        request = request and obeying(folder.options_files, folder.files, request, "in that folder")
        if not request:
            continue
        inherited[folder.relative], listed[folder.relative] = request, folder.files
        tomls[folder.relative] = may_hold_options(folder.files)
        # The drop folder is never a sequence itself, whatever stray pictures lie in it.
        for source in (source for source in folder.sources() if source.path != drop.path):
            files = options_files(f"{source.beside}/", tomls[source.relative.parent], source)
            if own := obeying(files, listed[source.relative.parent], request, "of that video"):
                yield source, own


def _keeping_locks(drop: DropFolder, *layers: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The merged options with the locked ones as the command has them, and the names of any that differed."""
    given = merge_layers(*layers)
    fixed = {name: value for name, value in merge_layers(drop.request.given).items() if name in drop.locked}
    refused = [name for name in given if name in drop.locked and given[name] != fixed.get(name)]
    return {name: value for name, value in given.items() if name not in drop.locked} | fixed, refused


class _Scan:
    def __init__(self, fleet: Fleet, drop: DropFolder, jobs: list[Job]) -> None:
        self._fleet, self._drop, self._findings = fleet, drop, Findings()
        self._requests = by_recording(dict(_sources(drop, self._findings)), self._note_unless_settling)
        self._history: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            self._history[job.output].append(job)
        newest = {job.output: job for job in jobs}
        self._latest = [job for job in jobs if newest[job.output] is job]
        # Where a source was seen to be gone, a later file of its name is another video.
        self._at = {job.source_key: job for job in self._latest if not job.source_gone}
        options = {source: request.options for source, request in self._requests.items()}
        self._names = Names(drop.request.destination, options)

    def run(self) -> Findings:
        known, fingerprints = [], {}
        for source in self._requests:
            with self._noting_trouble(source):
                if (job := self._at.get(source.key)) and job.source_stat == source.stat:
                    known.append((source, job))
                elif self._is_settling(source):
                    self._findings.settling += 1
                else:
                    check_source(source)
                    fingerprints[source] = paths.fingerprint(source.path)
        new = self._follow_moves(fingerprints)
        holders = {job.id: key for key, job in self._at.items()}
        for job in self._latest:
            self._names.reserve(job, holders.get(job.id))
        for source, job in known:
            with self._noting_trouble(source):
                self._revisit(source, job)
        for source in new:
            with self._noting_trouble(source):
                self._start(source, fingerprints[source], self._at.get(source.key))
        return self._findings

    def _follow_moves(self, fingerprints: Mapping[FoundSource, str]) -> list[FoundSource]:
        """Match files by fingerprint to jobs whose source is gone or touched. Returns the unmatched files."""
        present = {source.path: source.stat for source in self._requests}
        lost: dict[tuple[str | None, int | None], list[Job]] = defaultdict(list)
        for job in self._latest:
            # A source can exist and not be listed, as in a folder whose `upreel.toml` is wrong.
            just_gone = not (job.source_gone or job.source in present or paths.exists(job.source))
            changed = present.get(job.source, job.source_stat) != job.source_stat
            if just_gone:
                self._findings.gone.append(job)
            if just_gone or job.source_gone or changed:
                lost[job.fingerprint, job.source_key[1]].append(job)
        new = []
        # A file that was only touched has first claim to its job.
        for source in sorted(fingerprints, key=lambda source: source.key not in self._at):
            if not (candidates := lost[fingerprints[source], source.title]):
                new.append(source)
                continue
            job = min(candidates, key=lambda job: job.source != source.path)
            candidates.remove(job)
            if self._at.get(job.source_key) is job:
                del self._at[job.source_key]
            self._at[source.key] = job
            self._findings.moved.append((job, source))
        return new

    def _revisit(self, source: FoundSource, job: Job) -> None:
        """Decide about a source that has not changed since its job was recorded."""
        wanted = with_side_file_stats(self._requests[source].job_for(source, job.output))
        redo = self._drop.redo
        # A job whose plan was refused starts again when its options change, even without --redo.
        refused = job.state == "failed" and job.frames_total is None
        outdated = (redo or refused) and not is_same_work(job, wanted)
        unfinished = job.live or (redo and job.state != "done") or is_due_for_retry(self._fleet, job)
        spoilt = redo and job.state == "done" and _needs_remaking(job, wanted)
        has_new_sidecars = _has_new_sidecars(source, wanted, job)
        if has_new_sidecars and self._is_settling(source):
            self._findings.settling += 1
        elif has_new_sidecars or outdated or spoilt or (refused and has_other_weights(job, wanted)):
            self._start(source, job.fingerprint, job)
        elif unfinished and job.local != wanted.local:
            check_idle(self._fleet, job)
            self._start(source, job.fingerprint, job)
        elif unfinished and (job.local or not job.live):
            self._findings.decisions.append(Decision(source, wanted, same=job))
        elif job.state == "failed":
            self._findings.note_failure(job)

    def _start(self, source: FoundSource, fingerprint: str | None, earlier: Job | None) -> None:
        wanted = with_side_file_stats(self._requests[source].job_for(source, self._names.assign(source)))
        wanted = replace(wanted, fingerprint=fingerprint)
        wanted = in_place_of_own(wanted, source, self._history[wanted.output])
        self._findings.decisions.append(Decision(source, wanted, superseded=earlier))

    def _is_settling(self, source: FoundSource) -> bool:
        """A copy of a disc may pause for long over a scratch, so one that lacks files is given longer."""
        least_seconds = 0 if source.is_whole else _DISC_SECONDS
        return _seconds_unchanged(source) < max(self._drop.settle_seconds, least_seconds)

    def _note_unless_settling(self, source: FoundSource, error: SourceError) -> None:
        with self._noting_trouble(source):
            if not self._is_settling(replace(source, is_whole=not source.is_disc)):
                raise error
            self._findings.settling += 1

    @contextmanager
    def _noting_trouble(self, source: FoundSource) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass  # moved since the listing; the next scan meets it again
        except UpreelError as error:
            self._findings.note(error, source.stat)
        except OSError as error:
            self._findings.note(f"{source.path}: {error.strerror}", source.stat)


def _needs_remaking(job: Job, wanted: NewJob) -> bool:
    """Whether `--redo` makes a finished job's outputs again, though its options are the same."""
    if has_other_weights(job, wanted) or lacks_files(job):
        return True
    return wanted.overwrite and not all(is_intact(path, job) for path in job.writes)


def _has_new_sidecars(source: FoundSource, wanted: NewJob, job: Job) -> bool:
    """Whether sound or subtitles have arrived or changed, or an unfinished job's have gone."""
    found = [stat for path, stat in side_files_for(job, wanted).items() if path in source.sidecars]
    if Counter(found) - Counter(job.side_files.values()):  # Names are not compared: files may be renamed.
        return True
    return not (job.is_assembled or job.state == "cancelled" or all(map(paths.exists, job.side_files)))


def _seconds_unchanged(source: FoundSource) -> float:
    if paths.is_url(source.path):
        latest_ms = max(stat.mtime_ms for stat in (source.stat, *map(paths.stat, source.sidecars)))
        return max(0, time.time() - latest_ms / 1000)
    path = Path(source.path)
    parts = path.iterdir() if source.is_folder else ()
    files = [each.stat() for each in (path, *parts, *map(Path, source.sidecars))]
    now = time.time()
    # Copying tools set a file's mtime to the original's, but they cannot set its ctime. On Windows ctime is
    # the time of creation, so there only the mtime shows that a file is growing.
    changed = max(max(file.st_ctime, file.st_mtime if file.st_mtime <= now else 0) for file in files)
    return max(0, now - changed)
