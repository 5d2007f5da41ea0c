"""One attempt at one step: fetch what it needs, do the work, and commit the result behind the fence."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from upreel.callbacks import OnFrames, SegmentCallbacks
from upreel.errors import StalePlanError, UpreelError
from upreel.jobs import publish
from upreel.jobs.cache import Cache
from upreel.jobs.cleanup import discard
from upreel.jobs.own_files import survey
from upreel.jobs.publish import Publisher
from upreel.jobs.run.preflight import check_paths, space_warnings
from upreel.jobs.run.protocol import Pipeline
from upreel.jobs.side_files import with_local_side_files
from upreel.jobs.staged_weights import with_staged_weights
from upreel.models.resolve import models_of, pull, weights_identity
from upreel.options import Options
from upreel.plan.job import Plan
from upreel.storage.files import paths
from upreel.storage.files.paths import Tick
from upreel.storage.files.store import job_key, segment_key, thumbnail_key
from upreel.storage.files.urls import name_of
from upreel.storage.fleet import Fleet
from upreel.storage.queues import Ticket, queue_for
from upreel.storage.sql.claims import Planned
from upreel.storage.sql.database import retry_while_down
from upreel.storage.sql.record import Record
from upreel.storage.sql.values import Artifact, Job, Staged, Step
from upreel.version import PICTURES_REVISION

log = logging.getLogger(__name__)


@dataclass
class Attempt:
    fleet: Fleet
    pipeline: Pipeline
    cache: Cache
    job: Job
    step: Step
    on_frames: OnFrames
    tick: Tick
    send: Callable[[Sequence[Ticket]], object]

    def run(self) -> None:
        kinds = {"plan": self._plan, "segment": self._segment, "assemble": self._assemble}
        self.send(kinds[self.step.kind]())

    def _plan(self) -> list[Ticket]:
        publisher = self._publisher()
        publisher.check_vacant(self.job.writes)
        publish.check_writable(self.job.output)
        if self.job.spent_attempts:
            self.fleet.store.remove(job_key(self.job.id))  # the segments of its earlier plan
        options, suggested = self._with_side_files(self._options()), {}
        if options.suggest:
            suggested = self.pipeline.suggested_values(
                self._source(), options, self.job.requests[0], self.on_frames
            )
        plan = self.pipeline.plan(self._source(), options.filled_in(**suggested), self.on_frames)
        self._check_paths()
        publisher.check_plan(plan)
        about_space = space_warnings(self.job, self.fleet.store, plan.video)
        for warning in (*plan.warnings, *about_space):
            self._warn(warning)
        planned = Planned(
            json=json.dumps(plan.model_dump(mode="json")),
            segments=plan.segments,
            queue=queue_for(self.job.options, needs_gpu=plan.needs_gpu),
            weights_sha256=plan.weights_sha256,
            weights_identity=weights_identity(options),
            options=self.job.options.filled_in(**suggested),
        )
        return retry_while_down(self.fleet.claims.finish_plan, self.step, planned)

    def _segment(self) -> list[Ticket]:
        plan = self._stored_plan()
        key = segment_key(self.job.id, self.step.index, self.step.attempt)
        callbacks = SegmentCallbacks(self.on_frames, self._warn, self._keep_thumbnail, self._settle_tile)
        with self._making(key) as file:
            options = self._with_side_files(self._options(), only_pictures=True)
            self.pipeline.segment(self._source(), options, plan, self.step.index, file, callbacks)
            self._check_paths()
            artifact = Artifact(key, paths.sha256(str(file), self.tick))
            self.fleet.store.put(file, key, self.tick)
        # From here on the file is kept whatever happens: a commit may succeed though its reply is lost.
        return retry_while_down(self.fleet.claims.finish_segment, self.step, artifact)

    def _assemble(self) -> list[Ticket]:
        publisher = self._publisher()
        if not (staged := self._left_staged(publisher)):
            publisher.check_vacant(self.job.writes)
            publish.remove_staging(self.job, self.step.attempt)
            steps = retry_while_down(self.fleet.record.steps, self.job.id)
            segments = [step for step in steps if step.kind == "segment"]
            with self.cache.scratch(self.step) as scratch:
                files = [self._fetch_segment(segment, scratch) for segment in segments]
                if damaged := [segment for segment, file in zip(segments, files, strict=True) if not file]:
                    return retry_while_down(self.fleet.claims.redo_segments, self.step, damaged)
                staged = self._join([file for file in files if file], publisher)
        publisher.publish(staged)
        published = {name_of(path): survey(path) for path in publisher.outputs(staged)}
        self._tidy()
        retry_while_down(self.fleet.claims.finish_job, self.step, published)
        return []

    def _left_staged(self, publisher: Publisher) -> Staged | None:
        """What an earlier attempt committed to publishing, unless some of it has been lost."""
        job = self.job
        if job.staged is None or job.output_sha256 is None:
            return None
        staged = Staged(job.staged, job.output_sha256, job.side_outputs)
        if publisher.can_finish(staged):
            return staged
        retry_while_down(self.fleet.claims.withdraw_staged_output, self.step)
        self.job = replace(job, staged=None)
        self._check_paths()
        return None

    def _join(self, segments: list[Path], publisher: Publisher) -> Staged:
        """Make and verify every output, and commit to publishing them."""
        source, options = self._source(), self._with_side_files(self.job.options)
        # A report lists the warnings of the job's segments too.
        plan = self._stored_plan().model_copy(update={"warnings": self.job.warnings})
        self._check_paths()
        main = publish.staging_path(self.job, self.step.attempt, self.cache.folder(self.job.id))
        try:
            review = self.pipeline.assemble(source, options, plan, segments, main, self.on_frames)
            self._check_paths()
            staged = publish.seal(self.job, main, self.tick)
            publisher.check_staged(staged)
            retry_while_down(self.fleet.claims.record_staged_output, self.step, staged, review)
        except BaseException:
            paths.remove(str(main.parent))
            raise
        return staged

    def _fetch_segment(self, segment: Step, scratch: Path) -> Path | None:
        """None if it is missing or damaged."""
        assert segment.artifact
        path = self.fleet.store.path(segment.artifact.key)
        file = scratch / Path(path).name if self.fleet.store.is_remote else Path(path)
        if self.fleet.store.is_remote:
            with suppress(FileNotFoundError):
                paths.copy(path, str(file), self.tick)
        if publish.holds(str(file), segment.artifact.sha256, self.tick):
            return file
        self.fleet.store.check()
        return None

    def _tidy(self) -> None:
        """Remove the job's working files, now that its output is published. `gc` gets any that stay."""
        with suppress(OSError, UpreelError):
            publish.remove_staging(self.job, self.step.attempt)
            paths.remove(str(self.cache.folder(self.job.id)))
            self.fleet.store.remove(job_key(self.job.id))
            self.fleet.store.prune(job_key(self.job.id))
            for other in self.fleet.record.history_of([self.job.output])[self.job.output]:
                if other.state in ("failed", "cancelled"):
                    discard(self.fleet, other)

    @contextmanager
    def _making(self, key: str) -> Iterator[Path]:
        """Where to write what will be put in the store. Nothing is left of it after an error."""
        if self.fleet.store.is_remote:
            with self.cache.scratch(self.step) as scratch:
                yield scratch / Path(key).name
            return
        file = self.fleet.store.path_to_write(key)
        try:
            yield file
        except BaseException:
            with suppress(OSError):
                paths.remove(str(file))
            raise

    def _check_paths(self) -> None:
        check_paths(self.job, self.step, self.fleet.store)

    def _publisher(self) -> Publisher:
        history = retry_while_down(self.fleet.record.history_of, [self.job.output])
        return Publisher(self.job, history[self.job.output], self.tick)

    def _stored_plan(self) -> Plan:
        if self.job.pictures_revision != PICTURES_REVISION:
            raise StalePlanError("the release of upreel that began it made its pictures differently")
        return load_plan(self.fleet.record, self.job)

    def _source(self) -> Path:
        return self.cache.fetch_source(self.job, self.tick)

    def _options(self) -> Options:
        """The job's options, once the weights that they name are on this machine."""
        options = with_staged_weights(self.job, self.fleet.store, self.cache, self.tick)
        for model in models_of(options):
            pull(model, self.tick)  # A first download can outlast the stall check, and makes no frames.
        return options

    def _with_side_files(self, options: Options, *, only_pictures: bool = False) -> Options:
        """Only the plan and the assembly read them all, so segments download no sound."""
        return with_local_side_files(
            options, self.job, self.fleet.store, self.cache, self.tick, only_pictures=only_pictures
        )

    def _warn(self, warning: str) -> None:
        if retry_while_down(self.fleet.claims.warn, self.step, warning):
            log.warning("%s: %s", self.job.name, warning)

    def _settle_tile(self, proposed: int, shrink: bool) -> int:
        side, tickets = retry_while_down(self.fleet.claims.settle_tile, self.step, proposed, shrink)
        self.send(tickets)
        return side

    def _keep_thumbnail(self, jpeg: bytes) -> None:
        with suppress(OSError, UpreelError):  # A thumbnail is not worth failing a segment for.
            self.fleet.store.write(thumbnail_key(self.job.id), jpeg)


def load_plan(record: Record, job: Job) -> Plan:
    """A running job's plan, which all of its steps in this process share."""
    return _cached_plan(record, job.id, job.spent_attempts)


@lru_cache(maxsize=2)
def _cached_plan(record: Record, job_id: str, spent_attempts: int) -> Plan:
    """`spent_attempts` is here to be part of the cache's key."""
    return retry_while_down(read_plan, record, job_id)


def read_plan(record: Record, job_id: str) -> Plan:
    try:
        return Plan.model_validate(json.loads(record.plan_json(job_id) or ""))
    except ValueError:
        raise StalePlanError("its plan in the database is not valid") from None
