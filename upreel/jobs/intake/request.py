"""What one command asks for, and the job that this comes to for each of its sources."""

from dataclasses import dataclass, replace

from upreel.jobs.intake.naming import Destination
from upreel.jobs.intake.sources import Source
from upreel.models.resolve import check_models, weights_identity
from upreel.options import Options
from upreel.storage.sql.values import Job, NewJob, Priority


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
        options = check_models(options)
        return cls(destination, options, weights_identity(options), local, overwrite, priority)

    def with_options(self, options: Options) -> "Request":
        options = check_models(options)
        return replace(self, options=options, weights_identity=weights_identity(options))

    def job_for(self, source: Source, output: str) -> NewJob:
        container = self.destination.container(source, self.options)
        return NewJob(
            source=source.path,
            output=output,
            options=self.options.model_copy(update={"container": container}),
            source_stat=source.stat,
            weights_identity=self.weights_identity,
            priority=self.priority,
            local=self.local,
            overwrite=self.overwrite,
        )


def is_same_work(job: Job, wanted: NewJob) -> bool:
    return all(
        getattr(job, name) == getattr(wanted, name)
        for name in ("source", "source_stat", "options", "weights_identity")
    )
