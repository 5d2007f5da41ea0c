"""One scan of a drop folder: a job for each file that is new or changed and has stopped changing."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from upreel.errors import OptionError, OutputError, SourceError, UnreachableError, UpreelError
from upreel.jobs.folder_options import read_folder_options
from upreel.jobs.ingest import DropFolder, Findings
from upreel.jobs.intake import Decision, Order, is_same_work
from upreel.jobs.outputs import check_output
from upreel.jobs.sources import Source, check_source, is_folder, walk
from upreel.presets import resolve_options
from upreel.storage import places
from upreel.storage.fleet import Fleet
from upreel.storage.shares import nearest_existing
from upreel.storage.values import Job


class Scan:
    def __init__(self, fleet: Fleet, drop: DropFolder) -> None:
        self._drop = drop
        self._findings = Findings()
        jobs = fleet.record.with_output_below(drop.output)
        self._published = {(job.output, job.output_facts) for job in jobs}
        newest = {job.output: job for job in jobs}
        self._latest = [job for job in jobs if newest[job.output] is job]
        self._by_source = {job.source: job for job in self._latest}
        # Outputs are compared without case, as some of the disks that they go to do.
        self._owners = {job.output.casefold(): job.source for job in self._latest}
        self._claims: Counter[str] = Counter()
        self._vanished: dict[str | None, list[Job]] = defaultdict(list)

    def run(self) -> Findings:
        self._check_folders()
        orders = dict(self._sources())
        present = {source.place for source in orders}
        for job in self._latest:
            if job.source not in present:
                self._vanished[job.fingerprint].append(job)
        self._claims.update(order.names(source)[0].casefold() for source, order in orders.items())
        for source, order in orders.items():
            try:
                self._consider(source, order)
            except FileNotFoundError:
                continue  # moved since the listing; the next scan meets it again
            except UpreelError as error:
                self._findings.note(error, source.facts)
            except OSError as error:
                self._findings.note(f"{source.place}: {error.strerror}", source.facts)
        return self._findings

    def _check_folders(self) -> None:
        drop = self._drop
        if not places.is_url(drop.place) and not is_folder(drop.place):
            raise SourceError(f"{drop.place}: there is no such folder; check the path, or mount its share")
        if drop.place == drop.output:
            raise OptionError(f"{places.redact(drop.output)}: outputs need a folder of their own")
        # A new job would take a bare mount point for the share. A deleted folder leaves others around it.
        anchor = self._latest[-1].output_anchor if self._latest else None
        if anchor and not drop.redo and not any(nearest_existing(Path(drop.output)).iterdir()):
            anchor.check()

    def _sources(self) -> Iterator[tuple[Source, Order]]:
        drop = self._drop
        inherited: dict[PurePosixPath, tuple[list[Mapping[str, Any]], Order]] = {}
        for folder in walk(drop.place, skip=drop.output, on_error=self._findings.note):
            above = (
                inherited.get(folder.relative.parent) if folder.relative.name else ([drop.flags], drop.order)
            )
            if above is None:
                continue
            layers, order = above
            if files := folder.options_files:
                try:
                    layers = [*layers, read_folder_options(folder)]
                    order = order.with_options(resolve_options(*layers))
                except UnreachableError:
                    raise
                except (UpreelError, OSError) as error:
                    self._findings.note(
                        f"{files[0]}: {error}. Nothing in that folder is taken until it is mended"
                    )
                    continue
            inherited[folder.relative] = layers, order
            # The drop folder is never a sequence itself, whatever stray pictures lie in it.
            yield from ((source, order) for source in folder.sources() if source.place != drop.place)

    def _consider(self, source: Source, order: Order) -> None:
        job = self._by_source.get(source.place)
        if job and job.source_facts == source.facts:
            return self._revisit(job, source, order)
        if _seconds_unchanged(source) < self._drop.settle_seconds:
            return None
        check_source(source)
        fingerprint = places.fingerprint(source.place)
        if not job:
            gone = self._vanished[fingerprint]
            job = next((job for job in gone if not places.exists(job.source)), None)
            if job:
                gone.remove(job)
        if job and job.fingerprint == fingerprint:
            return self._findings.moved.append((job, source))
        return self._start(source, order, job, fingerprint)

    def _revisit(self, job: Job, source: Source, order: Order) -> None:
        """The source is as its job knows it."""
        if self._drop.redo:
            wanted = order.job_for(source, job.output)
            if not is_same_work(job, wanted) or (job.state == "done" and not places.exists(job.output)):
                return self._start(source, order, job, job.fingerprint)
            if job.state == "cancelled":
                if job.local != order.local:
                    return self._start(source, order, job, job.fingerprint)
                return self._findings.decisions.append(Decision("resume", wanted, job))
        if job.state == "failed":
            self._findings.note_failure(job)
        elif job.live and job.local and order.local:
            self._findings.decisions.append(Decision("resume", job, job))
        return None

    def _start(self, source: Source, order: Order, earlier: Job | None, fingerprint: str | None) -> None:
        wanted = order.job_for(source, self._output_for(source, order))
        check_output(wanted.output, source, wanted.options.container)
        overwrite = order.overwrite
        if not overwrite and places.exists(wanted.output):
            overwrite = (wanted.output, places.facts(wanted.output)) in self._published
            if not overwrite:
                raise OutputError(
                    f"{wanted.output}: exists, and upreel did not make it; move it, or give --overwrite"
                )
        self._owners[wanted.output.casefold()] = source.place
        wanted = replace(wanted, fingerprint=fingerprint, overwrite=overwrite)
        self._findings.decisions.append(Decision("start", wanted, earlier))

    def _output_for(self, source: Source, order: Order) -> str:
        """An output stays with the source that it was made for, even once that has another name."""
        usual, spelt_out = order.names(source)
        for output in (usual, spelt_out):
            if self._owners.get(output.casefold()) == source.place:
                return output
        for output in (usual, spelt_out) if self._claims[usual.casefold()] == 1 else (spelt_out,):
            if output.casefold() not in self._owners:
                return output
        raise OutputError(f"{spelt_out}: is the output of another file, so rename {source.place}")


def _seconds_unchanged(source: Source) -> float:
    if places.is_url(source.place):
        return max(0, time.time() - source.facts.mtime_ms / 1000)
    path = Path(source.place)
    # Copying tools set a file's modified time to the original's, but nothing can set its time of last change.
    changed = max(each.stat().st_ctime for each in (path, *(path.iterdir() if source.is_folder else ())))
    return max(0, time.time() - changed)
