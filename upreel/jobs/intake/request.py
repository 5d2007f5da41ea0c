"""What one command asks for, and the job that this comes to for each of its sources."""

from dataclasses import dataclass, replace
from typing import Any

from upreel.encoders import check_encoding
from upreel.jobs.intake.naming import Destination
from upreel.jobs.intake.sidecars import FOUND_OPTIONS, with_sidecars
from upreel.jobs.intake.sources import Source
from upreel.models.resolve import check_models, named, pinned, weights_identity
from upreel.options import Options
from upreel.presets import CHANGED_PRESETS, NEW_DEFAULTS
from upreel.states import Priority
from upreel.storage.files import paths
from upreel.storage.sql.values import Job, NewJob


@dataclass(frozen=True)
class Request:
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
    ) -> "Request":
        options = _checked(options, destination)
        return cls(destination, options, weights_identity(options), local, overwrite, priority)

    def with_options(self, options: Options) -> "Request":
        options = _checked(options, self.destination)
        return replace(self, options=options, weights_identity=weights_identity(options))

    def job_for(self, source: Source, output: str) -> NewJob:
        container = self.destination.container(source, self.options)
        return NewJob(
            source=source.path,
            output=output,
            options=with_sidecars(self.options, source.sidecars).model_copy(update={"container": container}),
            source_stat=source.stat,
            weights_identity=self.weights_identity,
            priority=self.priority,
            local=self.local,
            overwrite=self.overwrite,
        )


def _checked(options: Options, destination: Destination) -> Options:
    check_encoding(options.model_copy(update={"container": destination.named_container(options)}))
    return check_models(with_new_defaults(options)).with_side_files(paths.absolute)


def with_new_defaults(options: Options) -> Options:
    """Fill in `NEW_DEFAULTS`. The result's `model_fields_set` still holds only what the user named."""
    return Options.model_construct(options.model_fields_set, **dict(options) | _unnamed(options))


def is_same_work(job: Job, wanted: NewJob) -> bool:
    """Whether the job makes what is wanted. A job of release 0.1 is judged by that release's defaults."""
    meanings = _in_the_first_release(wanted.options) if job.release is None else [wanted.options]
    options = next((each for each in meanings if _spelt_alike(each) == _spelt_alike(job.options)), None)
    if options is None or (job.source, job.source_stat) != (wanted.source, wanted.source_stat):
        return False
    if job.release and job.side_files != wanted.side_files:
        return False
    # A built-in model's plain name stands for any of its versions.
    return (
        job.weights_identity == wanted.weights_identity or pinned(options, job.weights_identity) is not None
    )


def _in_the_first_release(options: Options) -> list[Options]:
    """What the command that gave these options may have meant then. They do not say which preset it named."""
    unnamed = {*_unnamed(options), *FOUND_OPTIONS.keys() - options.model_fields_set}
    options = options.model_copy(update={name: Options.model_fields[name].default for name in unnamed})
    changed = (then for now, then in CHANGED_PRESETS if all(getattr(options, key) == now[key] for key in now))
    return [options, *(options.model_copy(update=then) for then in changed)]


def _spelt_alike(options: Options) -> Options:
    return options.model_copy(update={"repair": options.repair or "off"})


def _unnamed(options: Options) -> dict[str, Any]:
    entry = named(options.model)
    is_plain = entry is not None and not entry.has_weights and not options.pre_model
    # A plain enlargement is what everything else is compared with, so it gets no repair unasked.
    defaults = NEW_DEFAULTS | {"repair": None} if is_plain else NEW_DEFAULTS
    return {name: value for name, value in defaults.items() if name not in options.model_fields_set}
