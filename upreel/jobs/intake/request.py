"""What one command asks for, and the job that this comes to for each of its sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from upreel.encoders import check_encoding
from upreel.errors import OptionError, OutputError
from upreel.jobs.intake.carriers import OnError, for_source, recordings_among
from upreel.jobs.intake.folder_options import Layers, blaming
from upreel.jobs.intake.naming import Destination
from upreel.jobs.intake.sidecars import FOUND_OPTIONS
from upreel.jobs.intake.sources import FoundSource
from upreel.models.resolve import check_models, named_paths, weights_identity
from upreel.options import Options
from upreel.presets import merge_layers, resolve_options
from upreel.states import PRIORITIES, Priority
from upreel.storage.files import paths
from upreel.storage.files.paths import FileStat
from upreel.storage.files.urls import name_of
from upreel.storage.sql.values import Job, NewJob, UnreadableOptions


@dataclass(frozen=True)
class Request:
    """How the sources of one command are to be restored."""

    destination: Destination
    given: Mapping[str, Any]
    """The options, and any priority, as the user gave them."""
    options: Options
    weights_identity: str
    local: bool
    overwrite: bool
    priority: Priority

    @classmethod
    def checked(
        cls, destination: Destination, given: Mapping[str, Any], *, local: bool, overwrite: bool = False
    ) -> "Request":
        merged = merge_layers(given)
        priority: Any = str(merged.pop("priority", "normal")).strip().lower()
        if priority not in PRIORITIES:
            raise OptionError(f"priority {priority!r}: choose urgent, normal or background")
        options = resolve_options(merged)
        check_encoding(options.replace(container=destination.named_container(options)))
        options = options.filled_in(**dict(check_models(options))).with_side_files(paths.absolute)
        return cls(destination, given, options, weights_identity(options), local, overwrite, priority)

    def with_given(self, given: Mapping[str, Any]) -> "Request":
        return self.checked(self.destination, given, local=self.local, overwrite=self.overwrite)

    def over(self, layers: Layers) -> "Request":
        """This request, with what some options files set wherever it names nothing itself."""
        with blaming(layers):
            below = merge_layers(*layers.values())
            if self.destination.file:
                below.pop("container", None)  # The output's name chooses it.
            return self.with_given(merge_layers(below, self.given)) if layers else self

    def job_for(self, source: FoundSource, output: str) -> NewJob:
        container = self.destination.container(source, self.options)
        return NewJob(
            source=source.path,
            output=output,
            options=for_source(self.options, source).filled_in(container=container),
            source_stat=source.stat,
            weights_identity=self.weights_identity,
            priority=self.priority,
            local=self.local,
            overwrite=self.overwrite,
            folders=tuple(source.beside.rsplit("/", up)[0] for up in range(len(source.relative.parts))),
        )


def by_recording(requests: Mapping[FoundSource, Request], on_error: OnError) -> dict[FoundSource, Request]:
    """With a source for each title of a disc, and one for all the files of a recording."""
    recordings = recordings_among({source: request.options for source, request in requests.items()}, on_error)
    return {recording: requests[source] for recording, source in recordings.items()}


def is_same_work(job: Job, wanted: NewJob) -> bool:
    """Whether the same command made this job of the same files, whatever the defaults and weights were."""
    if (job.source_key, job.source_stat) != (wanted.source_key, wanted.source_stat):
        return False
    # An unfinished job takes up new weights as it runs, but not those that were stored with it.
    has_stored_weights = any(path in job.weights for path in named_paths(job.options))
    if job.state != "done" and has_stored_weights and has_other_weights(job, wanted):
        return False
    return has_same_options(job, wanted.options) and _has_same_side_files(job, wanted)


def has_other_weights(job: Job, wanted: NewJob) -> bool:
    return job.weights_identity != wanted.weights_identity


def side_files_for(job: Job, wanted: NewJob) -> dict[str, FileStat]:
    """The wanted side files, less any that were only found, of a kind that the job had off."""
    found = FOUND_OPTIONS.keys() - wanted.options.model_fields_set
    were_off = (name for name in found if getattr(job.options, name) == ("off",))
    off = {file for name in were_off for file in getattr(wanted.options, name)}
    return {path: stat for path, stat in wanted.side_files.items() if path not in off}


def check_keeps_sidecars(wanted: NewJob, history: Sequence[Job]) -> None:
    """Refuse to replace an output by one without a sidecar that was found for it, and has since gone."""
    job = next((job for job in reversed(history) if job.output_sha256), None)
    if not job or job.source != wanted.source or not paths.exists(job.output):
        return
    for name in sorted(FOUND_OPTIONS.keys() - wanted.options.model_fields_set.union(*job.requests)):
        then, now = {*getattr(job.options, name)} - {"off"}, {*getattr(wanted.options, name)}
        # A sidecar may have been renamed, or replaced by one in another format.
        stats = {wanted.side_files[path] for path in now - then}
        stems = {PurePosixPath(path).stem for path in now - then}
        for path in sorted(then - now):
            if job.side_files.get(path) not in stats and PurePosixPath(path).stem not in stems:
                raise OutputError(
                    f"{paths.redact(job.output)}: is not made again, since it holds {name_of(path)}, which "
                    f"is no longer with its source; put that back, move the output, or give --{name} off"
                )


def has_same_options(job: Job, options: Options) -> bool:
    """An option that neither command named may differ, since a release may change its default."""
    now, then = options.model_dump(mode="json"), job.options.model_dump(mode="json")
    return not isinstance(job.options, UnreadableOptions) and any(
        all(now.get(name) == (then | dict(named))[name] for name in {*options.model_fields_set, *named})
        for named in job.requests
    )


def _has_same_side_files(job: Job, wanted: NewJob) -> bool:
    now = side_files_for(job, wanted)
    return now.items() <= job.side_files.items() if job.is_assembled else now == job.side_files
