"""From the paths on a command line to jobs, in such a way that running the command again is always safe."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Literal

from upreel.errors import JobError, OptionError, OutputError, UpreelError
from upreel.jobs.cleanup import discard
from upreel.jobs.intake.folder_options import OptionsFiles, announce
from upreel.jobs.intake.naming import Destination, Names, check_outputs, existing_output
from upreel.jobs.intake.request import (
    Request,
    by_recording,
    check_keeps_sidecars,
    has_other_weights,
    has_same_options,
    is_same_work,
)
from upreel.jobs.intake.sources import FoundSource, check_source, find_sources
from upreel.jobs.own_files import is_intact, is_own, lacks_files
from upreel.jobs.publish import check_writable
from upreel.jobs.side_files import with_side_file_stats
from upreel.jobs.staged_weights import stage_weights
from upreel.storage.files import paths
from upreel.storage.files.urls import folder_of, is_web
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job, NewJob

log = logging.getLogger(__name__)

_STAGED_OPTIONS = {"model", "model_option", "pre_model", "lora", "interpolator", "lut", "also"}


@dataclass(frozen=True)
class Decision:
    """Whether to start, resume or skip one source. Deciding writes nothing."""

    source: FoundSource
    wanted: NewJob
    same: Job | None = None
    """A job that did this work, or began it."""
    superseded: Job | None = None
    """A job that makes the same output from another source or other options, and will be cancelled."""

    @property
    def action(self) -> Literal["start", "resume", "skip"]:
        if self.same is None:
            return "start"
        return "skip" if self.same.state == "done" else "resume"


def decide(fleet: Fleet, typed_paths: Sequence[str], request: Request) -> Iterator[Decision | UpreelError]:
    """A decision for each source, or the reason for refusing it."""
    refusals: list[UpreelError] = []
    found: dict[str, FoundSource] = {}
    for typed in typed_paths:
        try:
            sources = find_sources(typed, skip=request.destination.folder, on_error=refusals.append)
            found |= {source.path: source for source in sources}
        except UpreelError as error:
            refusals.append(error)
    yield from refusals
    sources = _without_own_outputs(fleet, found, set(map(paths.absolute, typed_paths)), request.destination)
    mistakes: dict[str, UpreelError] = {}
    requests = _under_options_files(sources, request, lambda error: mistakes.setdefault(str(error), error))
    yield from mistakes.values()
    if not request.overwrite:
        changed = [source for source, own in requests.items() if own.options != request.options]
        requests |= dict.fromkeys(_begun_without_options_files(fleet, changed, request), request)
    refusals.clear()
    requests = by_recording(requests, lambda source, error: refusals.append(error))
    yield from refusals
    _check_count(request, len(requests))
    names = Names(request.destination, {source: own.options for source, own in requests.items()})
    # An output stays with the source that made it: `a.mkv` cannot take the name that `a.avi` beside it has.
    folders = {source.beside for source in sources}
    for job in fleet.record.latest_for(names.likely).values():
        if folder_of(job.source) in folders:
            names.reserve(job, job.source_key)
    outputs = {source: names.assign(source) for source in requests}
    history = fleet.record.history_of(outputs.values())
    sources_at = {source.path: source for source in sources}
    for source, output in outputs.items():
        wanted = requests[source].job_for(source, output)
        shown, reel = paths.redact(source.path), sources_at.get(folder_of(output), source)
        if taken := [each for each in wanted.writes if each in sources_at and each != source.path]:
            yield OutputError(f"{taken[0]}: is a source too, so it cannot be an output of {shown}")
        elif request.destination.folder and reel.path != source.path:
            yield OutputError(f"{output}: would change the reel {reel.relative}; give -o another folder")
        else:
            yield _decide(fleet, source, wanted, history[output])


def reconsider(fleet: Fleet, decision: Decision) -> Decision | UpreelError:
    """Decide again. In a long batch, another command may have done the work in the meantime."""
    output = decision.wanted.output
    return _decide(fleet, decision.source, decision.wanted, fleet.record.history_of([output])[output])


def record_jobs(fleet: Fleet, decisions: Sequence[Decision]) -> list[Job | UpreelError]:
    """The job for each decision. Its next step is queued in the record, but not yet sent or run."""
    outcomes: dict[int, Job | UpreelError] = {}
    starting: dict[int, NewJob] = {}
    staged: dict[str, dict[str, str]] = {}
    for index, decision in enumerate(decisions):
        wanted = decision.wanted
        try:
            if decision.action != "skip" and not wanted.local:
                if (models := repr(wanted.options.model_dump(include=_STAGED_OPTIONS))) not in staged:
                    staged[models] = stage_weights(fleet.store, wanted.options)
                wanted = replace(wanted, weights=staged[models])
            if decision.superseded:
                _supersede(fleet, decision.superseded, wanted)
            if decision.same:
                outcomes[index] = _resumed(fleet, decision.same, wanted)
            else:
                starting[index] = wanted
        except UpreelError as error:
            outcomes[index] = error
    for (index, wanted), job in zip(starting.items(), fleet.record.add(list(starting.values())), strict=True):
        outcomes[index] = job or _concurrent_job(fleet, wanted)
    return [outcomes[index] for index in range(len(decisions))]


def check_idle(fleet: Fleet, job: Job) -> None:
    """Refuse to supersede a live job, unless it is a local one whose command has ended."""
    if job.live and (not job.local or fleet.is_running(job.id)):
        whose = "another command" if job.local else "the workers"
        raise JobError(
            f"{paths.redact(job.output)}: job {job.id} is making it for {whose}; "
            f"wait for that, or `upreel cancel {job.id}`"
        )


def in_place_of_own(wanted: NewJob, source: FoundSource, history: Sequence[Job]) -> NewJob:
    """The job, with leave to replace what earlier ones made. Any other file in its way is refused."""
    check_outputs(wanted, source, history)
    existing = existing_output(wanted, history)
    if existing and not wanted.overwrite and not is_own(existing, history):
        raise OutputError(
            f"{existing}: exists, and upreel did not make it or it has changed; move it, or give --overwrite"
        )
    check_keeps_sidecars(wanted, history)
    return replace(wanted, replaces=paths.stat(existing) if existing else None)


def _check_count(request: Request, count: int) -> None:
    if request.destination.file and count > 1:
        raise OptionError(f"-o names one file, but there are {count} sources; give it a folder")
    if (named := (*request.options.sidecars, *request.options.companions)) and count > 1:
        raise OptionError(
            f"{paths.redact(named[0])}: it cannot go with all {count} sources; "
            "put each one's files beside it under its name, and they are found"
        )


def _under_options_files(
    sources: Sequence[FoundSource], request: Request, on_error: Callable[[UpreelError], object]
) -> dict[FoundSource, Request]:
    """Each source's request, once any `upreel.toml` above it has been laid under the command's."""
    files, requests = OptionsFiles(), {}
    by_files: dict[tuple[str, ...], Request] = {}
    for source in sources:
        try:
            layers = files.above(source)
            if (key := tuple(layers)) not in by_files:
                by_files[key] = request.over(layers)
            requests[source] = by_files[key]
        except UpreelError as error:
            on_error(error)
    announce(dict.fromkeys(file for key in by_files for file in key))
    return requests


def _begun_without_options_files(
    fleet: Fleet, sources: Sequence[FoundSource], request: Request
) -> Iterator[FoundSource]:
    """The sources whose job, live or finished, this command made under a release that ignored the files."""
    names = Names(request.destination, dict.fromkeys(sources, request.options))
    jobs = sorted(fleet.record.latest_for(names.likely).values(), key=lambda job: job.created_at)
    latest = {(job.source, job.source_stat): job for job in jobs}
    for source in sources:
        if not (job := latest.get((source.path, source.stat))) or not job.ignored_options_files:
            continue
        stands = job.live or (job.state == "done" and not lacks_files(job))
        if stands and has_same_options(job, request.job_for(source, job.output).options):
            log.warning("%s: was begun without upreel.toml; --overwrite obeys it", paths.redact(job.output))
            yield source


def _without_own_outputs(
    fleet: Fleet, found: Mapping[str, FoundSource], named: Set[str], destination: Destination
) -> list[FoundSource]:
    """An earlier output is a source only if it is asked for: by name, or to be copied to another folder."""
    history = fleet.record.history_of(found)
    sources: list[FoundSource] = []
    left_out: list[FoundSource] = []
    jobs = [job for each in history.values() for job in each]
    side_maker = {path: [job] for job in jobs if job.side_outputs for path in job.writes[1:]}
    for path, source in found.items():
        makers = [job for job in history[path] if job.output_stat == source.stat] or side_maker.get(path, [])
        if any(job.source in found for job in makers):
            continue  # It lies among its sources, as after an earlier run of this command.
        goes_elsewhere = destination.folder and not path.startswith(f"{destination.folder}/")
        is_wanted = not makers or path in named or goes_elsewhere or destination.file
        (sources if is_wanted else left_out).append(source)
    if left_out:
        names = left_out[0].path + (f" and {len(left_out) - 1:,} more" if left_out[1:] else "")
        log.warning("%s: left out, as upreel's own output; name it, or give -o a folder", names)
    return sources


def _decide(
    fleet: Fleet, source: FoundSource, wanted: NewJob, history: Sequence[Job]
) -> Decision | UpreelError:
    try:
        check_source(source)
        wanted = with_side_file_stats(wanted)
        if is_web(wanted.output):
            check_writable(wanted.output)
        existing = existing_output(wanted, history)
        found = paths.stat(existing) if existing else None
        alike = [job for job in reversed(history) if is_same_work(job, wanted)]
        finished = (job for job in alike if job.state == "done" and existing in job.outputs)
        intact = (job for job in finished if job.output_stat == found or is_intact(str(existing), job))
        if done := next(intact, None):
            is_wanted_anew = wanted.overwrite and has_other_weights(done, wanted)
            if not is_wanted_anew and all(is_intact(path, done) for path in done.writes):
                return Decision(source, wanted, done)
            wanted = replace(wanted, replaces=found)  # One pass makes them all, so all are made again.
        check_outputs(wanted, source, history)
        begun = next((job for job in alike if job.state != "done" and job.local == wanted.local), None)
        # A job that was stopped while publishing may have made the output itself.
        if existing and not (wanted.overwrite or done or (begun and begun.output_sha256)):
            output = paths.redact(existing)
            raise OutputError(f"{output}: exists already; give --overwrite, or choose another with -o")
        if not (begun and begun.is_assembled):
            check_keeps_sidecars(wanted, history)
        if rival := next((job for job in history if job.live and job != begun), None):
            check_idle(fleet, rival)
        return Decision(source, wanted, begun, rival)
    except UpreelError as error:
        return error
    except OSError as error:
        return OutputError(f"{paths.redact(wanted.output)}: {error.strerror}; choose another output with -o")


def _resumed(fleet: Fleet, job: Job, wanted: NewJob) -> Job:
    if job.state == "done":
        if has_other_weights(job, wanted):
            output = paths.redact(job.output)
            log.warning("%s: was made with other weights; --overwrite makes it again", output)
        return job
    if not job.live:
        fleet.record.retry(job.id)
    priority = job.priority if wanted.priority == "normal" else wanted.priority
    if (wanted.overwrite and not job.overwrite) or priority != job.priority:
        fleet.record.amend(job.id, overwrite=job.overwrite or wanted.overwrite, priority=priority)
    return fleet.record.get(job.id)


def _supersede(fleet: Fleet, job: Job, wanted: NewJob) -> None:
    """Cancel a superseded job. Keep its segments unless the source changed: the new flags may be a slip."""
    if job.live:
        fleet.record.cancel(job.id)
        log.warning("%s: its unfinished job %s is cancelled and replaced", paths.redact(job.output), job.id)
    if job.state != "done" and job.source_stat != wanted.source_stat:
        discard(fleet, fleet.record.get(job.id))


def _concurrent_job(fleet: Fleet, wanted: NewJob) -> Job | UpreelError:
    """The job that another command has just recorded for this output, if it does the same work."""
    job = fleet.record.latest_for([wanted.output])[wanted.output]
    if is_same_work(job, wanted) and job.local == wanted.local:
        return job
    return JobError(f"{paths.redact(job.output)}: job {job.id} is making it; choose another output with -o")
