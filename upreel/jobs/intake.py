"""From the paths on a command line to jobs, in such a way that running the command again is always safe."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from upreel.catalog import check_models, weights_identity
from upreel.errors import JobError, OptionError, OutputError, SourceError, UpreelError
from upreel.jobs.cleanup import discard
from upreel.jobs.local_lock import is_running
from upreel.jobs.outputs import Destination, check_output
from upreel.jobs.sources import OnError, Source, check_source, find_sources
from upreel.jobs.weights import stage_weights
from upreel.options import Options
from upreel.storage import places
from upreel.storage.fleet import Fleet
from upreel.storage.values import Job, NewJob, Priority

Action = Literal["start", "resume", "skip"]

_MODEL_OPTIONS = {"model", "model_option", "pre_model", "lora"}


@dataclass(frozen=True)
class Decision:
    """What is to be done about one source. Making it changes nothing."""

    action: Action
    wanted: NewJob
    earlier: Job | None = None
    """The job to resume or that did the work already; or else one that the new job supersedes."""


@dataclass(frozen=True)
class Order:
    """How the sources of one command are to be restored."""

    destination: Destination
    options: Options
    weights_identity: str
    local: bool
    overwrite: bool
    priority: Priority

    @classmethod
    def checked(
        cls,
        destination: Destination,
        options: Options,
        *,
        local: bool,
        overwrite: bool = False,
        priority: Priority = "normal",
    ) -> "Order":
        options = check_models(options)
        return cls(destination, options, weights_identity(options), local, overwrite, priority)

    def with_options(self, options: Options) -> "Order":
        options = check_models(options)
        return replace(self, options=options, weights_identity=weights_identity(options))

    def names(self, source: Source) -> tuple[str, str]:
        return self.destination.names(source, self.destination.container(source, self.options))

    def job_for(self, source: Source, output: str) -> NewJob:
        container = self.destination.container(source, self.options)
        return NewJob(
            source=source.place,
            output=output,
            options=self.options.model_copy(update={"container": container}),
            source_facts=source.facts,
            weights_identity=self.weights_identity,
            priority=self.priority,
            local=self.local,
            overwrite=self.overwrite,
        )


def decide(fleet: Fleet, paths: Sequence[str], order: Order) -> Iterator[Decision | UpreelError]:
    """A decision for each source, or the reason for refusing it."""
    refusals: list[UpreelError] = []
    sources = _gather(fleet, paths, order.destination, refusals.append)
    yield from refusals
    if order.destination.file and len(sources) > 1:
        raise OptionError(f"-o names one file, but there are {len(sources)} sources; give it a folder")

    names = {source: order.names(source) for source in sources}
    latest = fleet.record.latest_for({name for pair in names.values() for name in pair})
    claims = Counter(usual.casefold() for usual, _ in names.values())
    taken = {source.place: source for source in sources}
    for source, (usual, spelt_out) in names.items():
        if _is_for(latest.get(usual), source):
            output = usual
        elif claims[usual.casefold()] > 1 or _is_for(latest.get(spelt_out), source):
            output = spelt_out
        else:
            output = spelt_out if _is_for_namesake(latest.get(usual), source) else usual
        try:
            if (other := taken.setdefault(output, source)) != source:
                raise OutputError(
                    f"{output}: wanted for both {other.place} and {source.place}; choose another -o"
                )
            yield _decide(fleet, source, order.job_for(source, output), latest.get(output))
        except UpreelError as error:
            yield error
        except OSError as error:
            yield OutputError(f"{output}: {error.strerror}; choose another output with -o")


def carry_out(fleet: Fleet, decisions: Sequence[Decision]) -> list[Job | UpreelError]:
    """The job for each decision. Its first step is queued in the record, but not yet sent or run."""
    outcomes: dict[int, Job | UpreelError] = {}
    starting: dict[int, NewJob] = {}
    staged: dict[str | None, dict[str, str]] = {}
    for index, decision in enumerate(decisions):
        wanted, earlier = decision.wanted, decision.earlier
        try:
            if decision.action != "skip" and not wanted.local:
                if (models := wanted.options.model_dump_json(include=_MODEL_OPTIONS)) not in staged:
                    staged[models] = stage_weights(fleet.store, wanted.options)
                wanted = replace(wanted, weights=staged[models])
            if earlier and decision.action != "start":
                outcomes[index] = _resumed(fleet, earlier, wanted)
                continue
            if earlier:
                _supersede(fleet, earlier)
            starting[index] = wanted
        except UpreelError as error:
            outcomes[index] = error
    for (index, wanted), job in zip(starting.items(), fleet.record.add(list(starting.values())), strict=True):
        outcomes[index] = job or _winner(fleet, wanted)
    return [outcomes[index] for index in range(len(decisions))]


def is_same_work(job: Job, wanted: NewJob) -> bool:
    return all(
        getattr(job, name) == getattr(wanted, name)
        for name in ("source", "source_facts", "options", "weights_identity")
    )


def _gather(fleet: Fleet, paths: Sequence[str], destination: Destination, on_error: OnError) -> list[Source]:
    found: dict[str, Source] = {}
    for typed in paths:
        try:
            found |= {
                each.place: each for each in find_sources(typed, skip=destination.folder, on_error=on_error)
            }
        except SourceError as error:
            on_error(error)
    # An output of upreel's is a source only if it is named.
    made = fleet.record.latest_for(found.keys() - set(map(places.absolute, paths)))
    return [
        each
        for each in found.values()
        if each.place not in made or made[each.place].output_facts != each.facts
    ]


def _is_for(job: Job | None, source: Source) -> bool:
    return job is not None and job.source == source.place


def _is_for_namesake(job: Job | None, source: Source) -> bool:
    """Whether the job is for a file such as `a.avi`, where the source is `a.mkv`."""
    return job is not None and job.source.rpartition(".")[0] == f"{source.beside}/{source.stem}"


def _decide(fleet: Fleet, source: Source, wanted: NewJob, earlier: Job | None) -> Decision:
    check_source(source)
    output, exists = places.redact(wanted.output), places.exists(wanted.output)
    same = earlier if earlier and is_same_work(earlier, wanted) else None
    if same and same.state == "done" and exists and same.output_facts == places.facts(wanted.output):
        return Decision("skip", wanted, same)
    check_output(wanted.output, source, wanted.options.container)
    resumable = same if same and same.state != "done" and same.local == wanted.local else None
    # A job that was stopped while publishing may have made the output itself.
    if exists and not wanted.overwrite and not (resumable and resumable.staged):
        raise OutputError(
            f"{output}: exists already; give --overwrite to replace it, or choose another with -o"
        )
    if resumable:
        return Decision("resume", wanted, resumable)
    if earlier and earlier.live and (not earlier.local or is_running(fleet, earlier.id)):
        raise JobError(
            f"{output}: job {earlier.id} is making it; wait for that, or `upreel cancel {earlier.id}`"
        )
    return Decision("start", wanted, earlier)


def _resumed(fleet: Fleet, job: Job, wanted: NewJob) -> Job:
    if job.state not in ("failed", "cancelled"):
        return job
    fleet.record.retry(job.id, overwrite=wanted.overwrite)
    return fleet.record.get(job.id)


def _supersede(fleet: Fleet, job: Job) -> None:
    if job.live:
        fleet.record.cancel(job.id)
    if job.state != "done":
        discard(fleet, fleet.record.get(job.id))


def _winner(fleet: Fleet, wanted: NewJob) -> Job | UpreelError:
    """Another command recorded a job for this output a moment ago."""
    job = fleet.record.latest_for([wanted.output])[wanted.output]
    if is_same_work(job, wanted) and job.local == wanted.local:
        return job
    return JobError(
        f"{places.redact(wanted.output)}: job {job.id} is making it; choose another output with -o"
    )
