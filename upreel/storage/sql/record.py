"""The record of jobs, as their owners see it: add, find, cancel and retry."""

import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any

from sqlalchemy import ColumnElement, Connection, Insert, delete, exc, exists, func, insert, select, update

from upreel.errors import JobError
from upreel.states import JobState, Priority
from upreel.storage.files.paths import FileStat, redact
from upreel.storage.queues import FIRST_RANK, Ticket, queue_for, rank_of
from upreel.storage.sql.database import Database, now
from upreel.storage.sql.mount_history import MountHistory
from upreel.storage.sql.tables import jobs, notices, plans, receivers, steps, under
from upreel.storage.sql.transaction import JOB_COLUMNS, STEP_COLUMNS, JobTransaction, changing_job
from upreel.storage.sql.values import Job, NewJob, Step

_BATCH = 500


class Record:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, new_jobs: Sequence[NewJob]) -> list[Job | None]:
        """Record each job and queue its plan. None stands for one whose output a live job already has."""
        added: list[Job | None] = []
        for batch in batches(new_jobs):
            with self._database.reading() as connection:
                mounts = MountHistory(connection)
                rows = [_row_for(new) | mounts.columns_for(new) for new in batch]
            with self._database.writing() as connection:
                added += _insert(connection, rows)
        return added

    def get(self, prefix: str) -> Job:
        """The job whose id is, or alone starts with, `prefix`."""
        start = prefix.strip().lower()
        is_id = re.fullmatch("[0-9a-f]+", start)
        found = self._select(jobs.c.id.between(start, start.ljust(12, "f")), limit=2) if is_id else []
        if not found:
            raise JobError(f"{prefix}: there is no such job; `upreel status --all` lists them")
        if len(found) > 1:
            raise JobError(f"{prefix}: more than one job matches, such as {found[0].id} and {found[1].id}")
        return found[0]

    def get_many(self, job_ids: Iterable[str]) -> dict[str, Job]:
        """By whole id. Unknown ids are left out."""
        return {job.id: job for ids in batches(list(job_ids)) for job in self._select(jobs.c.id.in_(ids))}

    def in_state(self, *states: JobState) -> list[Job]:
        return self._select(jobs.c.state.in_(states))

    def latest_for(self, outputs: Iterable[str]) -> dict[str, Job]:
        """For each output that has had a job, the one last added or retried."""
        return {output: history[-1] for output, history in self.history_of(outputs).items() if history}

    def history_of(self, outputs: Iterable[str]) -> dict[str, list[Job]]:
        """Every job for each output. The last added or retried comes last."""
        history: dict[str, list[Job]] = {output: [] for output in outputs}
        for some in batches(list(history)):
            for job in self._select(jobs.c.output.in_(some)):
                history[job.output].append(job)
        return history

    def with_output_below(self, folder: str) -> list[Job]:
        """Every job whose output is in this folder. The last added or retried comes last."""
        return self._select(under(folder, jobs.c.output))

    def under(self, path: str) -> list[Job]:
        """Every job whose source or output is this file, or is in this folder."""
        return self._select(under(path, jobs.c.source, jobs.c.output))

    def relocate(self, job_id: str, source: str, stat: FileStat) -> Job:
        """Follow a source that was moved, renamed or touched, and whose content is unchanged."""
        with self._database.writing() as connection:
            mount = MountHistory(connection).of(source)
            transaction = JobTransaction(connection, job_id)
            transaction.set_job(source=source, source_stat=stat, source_mount=mount, source_gone=False)
            # A running step would fail on the old path. It is queued again, for reconcile to send at once.
            transaction.queue(steps.c.state == "running", rank=FIRST_RANK)
            transaction.set_steps(steps.c.id.in_(each.step_id for each in transaction.tickets), sent_at=0)
            transaction.count_frames()
        return self.get(job_id)

    def note_sources_gone(self, job_ids: Sequence[str]) -> None:
        for some in batches(job_ids):
            self._database.write(update(jobs).where(jobs.c.id.in_(some)).values(source_gone=True))

    def note_problems(self, folder: str, problems: Mapping[str, str]) -> list[str]:
        """Keep these messages, by key, as all that is wrong with a drop folder now. Returns the new ones."""
        here = notices.c.folder == folder
        with self._database.writing() as connection:
            known = set(connection.scalars(select(notices.c.key).where(here)))
            for mended in batches(list(known - problems.keys())):
                connection.execute(delete(notices).where(here, notices.c.key.in_(mended)))
            new = [{"key": key, "message": message} for key, message in problems.items() if key not in known]
            if new:
                connection.execute(insert(notices).values(folder=folder), new)
        return [row["message"] for row in new]

    def amend(self, job_id: str, *, overwrite: bool, priority: Priority) -> None:
        """Change a live job. Its queued steps get new tickets, in the lane of the new priority."""
        with changing_job(self._database, job_id) as transaction:
            transaction.set_job(overwrite=overwrite, priority=priority)
            for kind in ("plan", "segment") if priority != transaction.job.priority else ():
                queued = steps.c.state == "queued", steps.c.kind == kind
                transaction.queue(*queued, rank=rank_of(kind, priority))

    def make_local(self, job_id: str) -> None:
        """Take a live job from the workers. Its tickets become void, and its finished segments stay."""
        with changing_job(self._database, job_id) as transaction:
            if transaction.job.live and not transaction.job.local:
                transaction.hold(steps.c.state.in_(("queued", "running")))
                transaction.set_job(local=True, state="queued")

    def still_failed(self) -> list[Job]:
        """Failed jobs whose output no later job has taken on."""
        return [job for job in self.in_state("failed") if not job.replaced_by]

    def weights_of(self, *states: JobState) -> dict[str, float]:
        """The hashes of the weights that jobs in these states name, each with its newest job's time."""
        latest = func.max(jobs.c.created_at)
        named = select(jobs.c.weights, latest).where(jobs.c.state.in_(states)).group_by(jobs.c.weights)
        rows = self._database.rows(named.order_by(latest))
        return {sha256: made_at for weights, made_at in rows for sha256 in weights.values()}

    def steps(self, job_id: str) -> list[Step]:
        """In order: the plan, the segments, the assembly."""
        own = select(*STEP_COLUMNS).where(steps.c.job_id == job_id).order_by(steps.c.id)
        return [Step(**row._mapping) for row in self._database.rows(own)]

    def plan_json(self, job_id: str) -> str | None:
        stored: str | None = self._database.scalar(select(plans.c.json).where(plans.c.job_id == job_id))
        return stored

    def cancel(self, job_id: str) -> None:
        with changing_job(self._database, job_id) as transaction:
            job = transaction.job
            if job.state == "cancelled":
                return
            if not job.live:
                raise JobError(f"{job_id}: cannot be cancelled, since it has ended as {job.state}")
            assembling = (steps.c.kind == "assemble", steps.c.state == "running")
            if job.staged and transaction.first_step(*assembling, steps.c.lease_until > transaction.now):
                raise JobError(f"{job_id}: too late to cancel, since its output is being published")
            transaction.end("cancelled")

    def cancel_unstarted(self, job_ids: Sequence[str]) -> set[str]:
        """As `cancel`, but hundreds at a time, for those jobs that have not begun. Returns their ids."""
        cancelled: set[str] = set()
        for some in batches(job_ids):
            with self._database.writing() as connection:
                idle = (jobs.c.state == "queued", jobs.c.started_at.is_(None), jobs.c.waiting_for.is_(None))
                ids = connection.scalars(
                    select(jobs.c.id).where(jobs.c.id.in_(some), *idle).with_for_update()
                ).all()
                connection.execute(
                    update(steps).where(steps.c.job_id.in_(ids)).values(state="held", sent_at=None)
                )
                ended = {"finished_at": now(connection), "unannounced": exists(receivers.select())}
                connection.execute(update(jobs).where(jobs.c.id.in_(ids)).values(state="cancelled", **ended))
            cancelled.update(ids)
        return cancelled

    def retry(self, job_id: str, *, overwrite: bool = False, **changed: Any) -> list[Ticket]:
        """Queue a failed or cancelled job again. Given new values for what it reads, it starts afresh."""
        with changing_job(self._database, job_id) as transaction:
            job = transaction.job
            if job.state not in ("failed", "cancelled"):
                raise JobError(f"{job_id}: is {job.state}, and only a failed or cancelled job can be retried")
            try:
                transaction.set_job(state="queued", error=None, finished_at=None, queued_at=transaction.now)
            except exc.IntegrityError:
                raise JobError(f"{job_id}: another job is now making {redact(job.output)}") from None
            transaction.set_job(overwrite=job.overwrite or overwrite)
            if changed:
                mount = MountHistory(transaction.connection).of(job.source)
                transaction.set_job(**changed, source_mount=mount, source_gone=False)
                transaction.discard_plan("it was begun afresh, since a file that it reads had changed")
            transaction.set_steps(failures=0)
            transaction.advance()
        return transaction.tickets

    def forget_segments(self, job_id: str) -> bool:
        """Give up a stopped job's segments, so that a retry redoes them. False if the job is live."""
        with changing_job(self._database, job_id) as transaction:
            if transaction.job.state in ("failed", "cancelled"):
                transaction.hold(steps.c.kind == "segment")
            return not transaction.job.live

    def _select(self, which: ColumnElement[bool], limit: int | None = None) -> list[Job]:
        statement = select(*JOB_COLUMNS).where(which).order_by(jobs.c.queued_at, jobs.c.number).limit(limit)
        return [Job(**row._mapping) for row in self._database.rows(statement)]


def batches(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Slices that fit in one statement, and keep each transaction short."""
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


def _row_for(new: NewJob) -> dict[str, Any]:
    named = new.options.model_dump(mode="json", include=new.options.model_fields_set)
    return vars(new) | {"id": secrets.token_hex(6), "requests": (named,)}


def _insert(connection: Connection, rows: list[dict[str, Any]]) -> list[Job | None]:
    stamp = now(connection)
    statement = _insert_unless_taken(connection).values(state="queued", created_at=stamp, queued_at=stamp)
    connection.execute(statement, rows)
    inserted = connection.execute(select(*JOB_COLUMNS).where(jobs.c.id.in_(row["id"] for row in rows)))
    made = {row.id: Job(**row._mapping) for row in inserted}
    added = [made.get(row["id"]) for row in rows]
    first_steps = [
        {
            "job_id": job.id,
            "queue": queue_for(job.options),  # Planning opens the encoder.
            "rank": rank_of("plan", job.priority),
            "sent_at": None if job.local else stamp,
        }
        for job in added
        if job
    ]
    if first_steps:
        connection.execute(insert(steps).values(kind="plan", state="queued"), first_steps)
    return added


def _insert_unless_taken(connection: Connection) -> Insert:
    dialect = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
    statement: Insert = dialect.insert(jobs).on_conflict_do_nothing()
    return statement
