"""A step's life, as its runner sees it: claim it, renew its lease, and record how it ended.

Every change after the claim is fenced: it is made only if the step is still running under the same attempt.
Methods that queue steps return their tickets, which the caller sends.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import insert, select

from upreel.errors import JobError
from upreel.options import Options
from upreel.review import Note
from upreel.storage.files.paths import FileStat, redact
from upreel.storage.files.urls import name_of
from upreel.storage.queues import FIRST_RANK, StepKind, Ticket, rank_of
from upreel.storage.sql.database import Database
from upreel.storage.sql.mount_history import MountHistory
from upreel.storage.sql.tables import fleet, plans, steps
from upreel.storage.sql.transaction import FencedError as FencedError
from upreel.storage.sql.transaction import JobTransaction, changing_job
from upreel.storage.sql.values import Artifact, Job, Staged, Step
from upreel.version import PICTURES_REVISION, __version__

MAX_FAILURES = 3


class PausedError(JobError):
    """The queue is paused. The ticket stays valid."""


@dataclass(frozen=True)
class Claim:
    job: Job
    step: Step


@dataclass(frozen=True)
class Planned:
    """What the record keeps of a plan."""

    json: str
    segments: Sequence[tuple[int, int]]
    """The start and end frame of each."""
    queue: str
    """What a worker must have to run the segments."""
    weights_sha256: str | None
    weights_identity: str | None = None
    options: Options | None = None
    """They replace the job's, if planning took up a suggestion."""


class Claims:
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self._lease_seconds = lease_seconds

    def claim(self, step_id: int, sent_at: float, worker: str, device: str) -> Claim | None:
        """None if the ticket is stale or has been used."""
        ticket = (steps.c.id == step_id, steps.c.sent_at == sent_at)
        with self._database.writing() as connection:
            job_id = connection.scalar(select(steps.c.job_id).where(*ticket))
            if job_id is None:
                return None
            if connection.scalar(select(fleet.c.paused)):
                raise PausedError("the queue is paused")
            transaction = JobTransaction(connection, job_id)
            return self._begin(transaction, transaction.first_step(*ticket), worker, device)

    def claim_next(self, job_id: str, worker: str, device: str, kind: StepKind | None = None) -> Claim | None:
        """The first queued step of a local job, of any kind or of one."""
        which = [steps.c.state == "queued", *([steps.c.kind == kind] if kind else [])]
        with changing_job(self._database, job_id) as transaction:
            return self._begin(transaction, transaction.first_step(*which), worker, device)

    def take_over(self, job_id: str) -> None:
        """Queue the next step of a local job. The caller holds its file lock, so no earlier run is alive."""
        with changing_job(self._database, job_id) as transaction:
            if transaction.job.live:
                transaction.hold(steps.c.state == "running")
                mounts = MountHistory(transaction.connection).columns_for(transaction.job)
                transaction.set_job(state="queued", waiting_for=None, wake_at=None, **mounts)
                transaction.advance()

    def renew(self, step: Step, frames_done: int, frames_per_second: float | None) -> None:
        with self._fenced(step) as transaction:
            progress = {"frames_done": frames_done, "frames_per_second": frames_per_second}
            transaction.set_steps(steps.c.id == step.id, **progress)
            transaction.count_frames()

    def warn(self, step: Step, warning: str) -> bool:
        """False if the job has this warning already."""
        with self._fenced(step) as transaction:
            is_new = warning not in transaction.job.warnings
            if is_new:
                transaction.set_job(warnings=(*transaction.job.warnings, warning))
            return is_new

    def settle_tile(self, step: Step, proposed: int, shrink: bool) -> tuple[int, list[Ticket]]:
        """The side of the job's feathered tiles: the first one proposed, unless a segment has to `shrink` it.

        The side shows in the picture, so after a shrink every other segment that has begun is made again.
        """
        with self._fenced(step) as transaction:
            job = transaction.job
            if job.tile is not None and not (shrink and proposed < job.tile):
                return job.tile, []
            transaction.set_job(tile=proposed)
            if job.tile is not None:
                begun = (steps.c.kind == "segment", steps.c.state.in_(("running", "done")))
                transaction.queue(*begun, steps.c.id != step.id, rank=rank_of("segment", job.priority))
                transaction.count_frames()
        return proposed, transaction.tickets

    def finish_plan(self, step: Step, planned: Planned) -> list[Ticket]:
        segments = [
            {"index": index, "start_frame": start, "end_frame": end}
            for index, (start, end) in enumerate(planned.segments)
        ]
        frames = sum(end - start for start, end in planned.segments)
        with self._fenced(step) as transaction:
            transaction.connection.execute(insert(plans).values(job_id=step.job_id, json=planned.json))
            held = insert(steps).values(
                job_id=step.job_id, state="held", attempt=transaction.job.spent_attempts
            )
            transaction.connection.execute(held.values(kind="segment", queue=planned.queue), segments)
            transaction.connection.execute(held.values(kind="assemble", queue="any"))
            transaction.set_job(
                frames_total=frames,
                options=planned.options or transaction.job.options,
                weights_sha256=planned.weights_sha256,
                weights_identity=planned.weights_identity,
                release=__version__,
                pictures_revision=PICTURES_REVISION,
            )
            _finish(transaction, step, frames)
        return transaction.tickets

    def finish_segment(self, step: Step, artifact: Artifact) -> list[Ticket]:
        assert step.start_frame is not None and step.end_frame is not None
        with self._fenced(step) as transaction:
            transaction.set_steps(steps.c.id == step.id, artifact=artifact)
            _finish(transaction, step, step.end_frame - step.start_frame)
            transaction.count_frames()
        return transaction.tickets

    def redo_segments(self, step: Step, damaged: Sequence[Step]) -> list[Ticket]:
        """Hold the assembly until these segments have been made again."""
        cause = "its file in the store was missing or damaged"
        with self._fenced(step) as transaction:
            transaction.hold(steps.c.id == step.id)
            for segment in damaged:
                transaction.hold(steps.c.id == segment.id)
                transaction.set_steps(steps.c.id == segment.id, failures=segment.failures + 1, error=cause)
            worst = max(damaged, key=lambda segment: segment.failures)
            if worst.failures + 1 >= MAX_FAILURES:
                _give_up(transaction, worst, cause)
            else:
                transaction.advance()
        return transaction.tickets

    def record_staged_output(self, step: Step, staged: Staged, review: Sequence[Note] = ()) -> None:
        """Commit to publishing verified results."""
        with self._fenced(step) as transaction:
            hashes = {"output_sha256": staged.sha256, "side_outputs": dict(staged.side_outputs)}
            transaction.set_job(staged=staged.path, review=tuple(review), **hashes)

    def withdraw_staged_output(self, step: Step) -> None:
        """The results were lost. Their hashes stay, to recognise those that had been published."""
        with self._fenced(step) as transaction:
            transaction.set_job(staged=None)

    def finish_job(self, step: Step, published: Mapping[str, Mapping[str, FileStat]]) -> None:
        with self._fenced(step) as transaction:
            _finish(transaction, step, transaction.job.frames_done)
            output_stat = published[name_of(transaction.job.outputs[0])][""]
            transaction.set_job(staged=None, output_stat=output_stat, published=published)
            transaction.end("done")

    def fail(self, step: Step, error: str) -> None:
        """End the job: trying again would not help."""
        with self._fenced(step) as transaction:
            transaction.set_steps(steps.c.id == step.id, failures=step.failures + 1, error=error)
            transaction.end("failed", error)

    def crash(self, step: Step, cause: str) -> list[Ticket]:
        """Count a failure, and try again unless there have been too many."""
        with self._fenced(step) as transaction:
            count_failure(transaction, step, cause)
        return transaction.tickets

    def hand_back(self, step: Step) -> list[Ticket]:
        """Queue the step again without counting a failure."""
        with self._fenced(step) as transaction:
            transaction.queue(steps.c.id == step.id, rank=FIRST_RANK)
            transaction.count_frames()
            _note_if_idle(transaction)
        return transaction.tickets

    def plan_again(self, step: Step, cause: str) -> list[Ticket]:
        """Start the job afresh. It counts as a failure, or workers that differ could replan it for ever."""
        with self._fenced(step) as transaction:
            plan = transaction.first_step(steps.c.kind == "plan")
            assert plan
            transaction.set_steps(steps.c.id == plan.id, failures=plan.failures + 1, error=cause)
            if plan.failures + 1 >= MAX_FAILURES:
                _give_up(transaction, plan, f"{cause}; give every machine the same upreel and weights")
            else:
                transaction.discard_plan(f"it was planned again and begun afresh, since {cause}")
                transaction.set_job(release=__version__)
                transaction.advance()
                _note_if_idle(transaction)
        return transaction.tickets

    def postpone(self, step: Step, waiting_for: str, seconds: float) -> None:
        """Hold all of the job's steps. After `seconds`, reconcile queues one of them to try again."""
        with self._fenced(step) as transaction:
            transaction.hold((steps.c.id == step.id) | (steps.c.state == "queued"))
            transaction.set_job(waiting_for=waiting_for, wake_at=transaction.now + seconds)
            _note_if_idle(transaction)

    def proceed(self, step: Step) -> list[Ticket]:
        """Release the steps that `postpone` held, now that the share or store is reachable again."""
        with self._fenced(step) as transaction:
            transaction.set_job(state="running", waiting_for=None, wake_at=None)
            transaction.advance()
        return transaction.tickets

    def _begin(
        self, transaction: JobTransaction, step: Step | None, worker: str, device: str
    ) -> Claim | None:
        if step is None:
            return None
        transaction.set_steps(
            steps.c.id == step.id,
            state="running",
            attempt=step.attempt + 1,
            sent_at=None,
            worker=worker,
            device=device,
            frames_per_second=None,
            lease_until=transaction.now + self._lease_seconds,
            started_at=transaction.now,
            finished_at=None,
        )
        if not transaction.job.waiting_for:
            transaction.set_job(state="running", started_at=transaction.job.started_at or transaction.now)
        running = transaction.first_step(steps.c.id == step.id)
        assert running
        return Claim(transaction.job, running)

    @contextmanager
    def _fenced(self, step: Step) -> Iterator[JobTransaction]:
        """Each change renews the step's lease, and counts the time since the last renewal as work."""
        with changing_job(self._database, step.job_id) as transaction:
            still_ours = (steps.c.id == step.id, steps.c.attempt == step.attempt, steps.c.state == "running")
            was_until = transaction.connection.scalar(select(steps.c.lease_until).where(*still_ours))
            if was_until is None:
                raise FencedError(f"{step.name} of job {step.job_id} was stopped or passed on")
            lease_until = transaction.now + self._lease_seconds
            transaction.set_steps(steps.c.id == step.id, lease_until=lease_until)
            transaction.set_job(work_seconds=transaction.job.work_seconds + lease_until - was_until)
            yield transaction


def count_failure(transaction: JobTransaction, step: Step, cause: str) -> None:
    transaction.set_steps(steps.c.id == step.id, failures=step.failures + 1, error=cause)
    if step.failures + 1 >= MAX_FAILURES:
        _give_up(transaction, step, cause)
    else:
        transaction.queue(steps.c.id == step.id, rank=FIRST_RANK)
        transaction.count_frames()


def _give_up(transaction: JobTransaction, step: Step, cause: str) -> None:
    source = redact(transaction.job.source)
    transaction.end("failed", f"{source}: {step.name} failed {MAX_FAILURES} times; the last time, {cause}")


def _finish(transaction: JobTransaction, step: Step, frames: int) -> None:
    assert step.started_at is not None
    rate = frames / max(transaction.now - step.started_at, 1e-3)
    transaction.set_steps(
        steps.c.id == step.id,
        state="done",
        frames_done=frames,
        frames_per_second=rate,
        finished_at=transaction.now,
    )
    transaction.advance()


def _note_if_idle(transaction: JobTransaction) -> None:
    if not transaction.first_step(steps.c.state == "running"):
        transaction.set_job(state="queued")
