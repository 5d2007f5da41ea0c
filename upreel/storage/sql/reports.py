"""Sums and lists from the record, for people and monitors. They stay quick with tens of thousands of jobs."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Executable, case, exists, func, or_, select, true

from upreel.states import JOB_STATES, LIVE, PRIORITIES, JobState
from upreel.storage.files.paths import redact
from upreel.storage.queues import describe_worker_for
from upreel.storage.sql.database import Database
from upreel.storage.sql.tables import jobs, notices, steps, under
from upreel.storage.sql.transaction import JOB_COLUMNS, STEP_COLUMNS
from upreel.storage.sql.values import Job, Step, Worker

_RECENT_SEGMENTS = 50
_JOBS = select(*JOB_COLUMNS)
_URGENCY = case({name: place for place, name in enumerate(PRIORITIES)}, value=jobs.c.priority)
_TURN = (
    case((jobs.c.state.in_(LIVE), _URGENCY), else_=len(PRIORITIES)),
    jobs.c.state != "running",
    case((jobs.c.state.in_(LIVE), jobs.c.queued_at), else_=-jobs.c.finished_at),
    jobs.c.number,
)
"""Live jobs by priority, those that have begun first; then the others, the last to end first."""
_FEWEST_ID_DIGITS = 7
"""A shorter word, such as 1994 or cafe, is meant as a word."""
_STROKED = str.maketrans("øłđħ\u0131", "oldhi")
"""Unicode does not take these apart."""


@dataclass(frozen=True)
class Totals:
    jobs: dict[JobState, int]
    frames_done: int
    frames_left: int
    """In live jobs. A job that is not planned yet counts as the average of the planned ones."""
    unplanned_jobs: int
    waiting_steps: dict[str, int]
    """By what they need of a worker: `any`, `gpu` or a GPU encoder."""
    step_failures: int
    recent_frames_per_second: float | None
    """One worker's rate, over the last segments finished."""


class Reports:
    def __init__(self, database: Database, running: Collection[str] = (), folder: str | None = None) -> None:
        """A live job counts as running if its id is among `running`. `folder` leaves out all other jobs."""
        self._database = database
        self._scope = under(folder, jobs.c.source, jobs.c.output) if folder else true()
        self._is_running = jobs.c.state.in_(LIVE) & jobs.c.id.in_(running)

    def has_jobs(self) -> bool:
        return self._database.scalar(select(jobs.c.id).where(self._scope).limit(1)) is not None

    def totals(self) -> Totals:
        by_state = select(
            jobs.c.state,
            func.count().label("jobs"),
            func.count(jobs.c.frames_total).label("planned"),
            func.coalesce(func.sum(jobs.c.frames_total), 0).label("total"),
            func.sum(jobs.c.frames_done).label("done"),
        )
        waiting = select(steps.c.queue, func.count()).where(steps.c.state == "queued").group_by(steps.c.queue)
        recent = (
            select(steps.c.frames_done, steps.c.finished_at - steps.c.started_at)
            .where(steps.c.finished_at.is_not(None), steps.c.kind == "segment")
            .order_by(steps.c.finished_at.desc())
            .limit(_RECENT_SEGMENTS)
        )
        states = self._database.rows(by_state.where(self._scope).group_by(jobs.c.state))
        timed, running = self._database.rows(recent), self.count(["running"])
        live = [row for row in states if row.state in LIVE]
        unplanned = sum(row.jobs - row.planned for row in live)
        usual_frames = sum(row.total for row in states) // max(1, sum(row.planned for row in states))
        counts = dict.fromkeys(JOB_STATES, 0) | {row.state: row.jobs for row in states}
        seconds = sum(taken for _, taken in timed)
        return Totals(
            jobs=counts | {"queued": sum(row.jobs for row in live) - running, "running": running},
            frames_done=sum(row.done for row in states),
            frames_left=sum(row.total - row.done for row in live) + unplanned * usual_frames,
            unplanned_jobs=unplanned,
            waiting_steps={"any": 0, "gpu": 0} | dict(self._database.rows(waiting)),
            step_failures=self._database.scalar(select(func.sum(steps.c.failures))) or 0,
            recent_frames_per_second=sum(frames for frames, _ in timed) / seconds if seconds > 0 else None,
        )

    def jobs(
        self, states: Sequence[JobState], *, limit: int | None = None, newest: bool = False
    ) -> list[Job]:
        """In the order they were added or, with `newest`, the last to end first."""
        order = jobs.c.finished_at.desc() if newest else jobs.c.number
        return self._jobs(_JOBS.where(*self._matching(states)).order_by(order).limit(limit))

    def local_in_turn(self, page: slice) -> list[Job]:
        live = _JOBS.where(*self._matching(LIVE), jobs.c.local)
        return self._jobs(live.order_by(*_TURN).slice(page.start, page.stop))

    def search(self, words: str) -> dict[str, JobState]:
        """By id and in turn, the state of each job with every word in its source's path or starting its id.

        The databases know the case of few scripts, and no accents, so the words are compared here.
        """
        wanted = _folded(words).split()
        state = case((self._is_running, "running"), (jobs.c.state.in_(LIVE), "queued"), else_=jobs.c.state)
        listed = select(jobs.c.id, state, jobs.c.source).where(self._scope).order_by(*_TURN)

        def matches(job_id: str, source: str) -> bool:
            shown = _folded(redact(source))
            return all(
                word in shown or (word[_FEWEST_ID_DIGITS - 1 :] and job_id.startswith(word))
                for word in wanted
            )

        return {
            job_id: state
            for job_id, state, source in self._database.rows(listed)
            if not wanted or matches(job_id, source)
        }

    def count(self, states: Sequence[JobState]) -> int:
        return int(self._database.scalar(select(func.count()).where(*self._matching(states))))

    def latest_from(self, sources: Sequence[str]) -> dict[str, Job]:
        """For each of a few sources that has had a job, the one last added or retried."""
        found = self._jobs(_JOBS.where(jobs.c.source.in_(sources)).order_by(jobs.c.queued_at))
        return {job.source: job for job in found}

    def running_steps(self, now: float) -> list[Step]:
        """The running steps whose leases have not run out."""
        statement = select(*STEP_COLUMNS).where(steps.c.state == "running", steps.c.lease_until > now)
        return [Step(**row._mapping) for row in self._database.rows(statement)]

    def has_work_for_workers(self) -> bool:
        return bool(self._database.scalar(select(exists().where(jobs.c.state.in_(LIVE), ~jobs.c.local))))

    def unserved_jobs(self, live_workers: Sequence[Worker]) -> dict[str, str]:
        """The jobs on a queue that none of these workers serves, and the worker that each needs."""
        served = {"any", *(queue for worker in live_workers for queue in worker.queues)}
        waiting = select(steps.c.job_id, steps.c.queue).where(steps.c.state == "queued").distinct()
        unserved = self._database.rows(waiting.where(steps.c.queue.not_in(served)))
        return {job_id: describe_worker_for(queue) for job_id, queue in unserved}

    def out_of_reach(self) -> list[str]:
        """The shares and stores that jobs are waiting for, in words."""
        statement = select(jobs.c.waiting_for).where(jobs.c.waiting_for.is_not(None)).distinct()
        return [row.waiting_for for row in self._database.rows(statement)]

    def drop_folder_problems(self) -> list[str]:
        return [row.message for row in self._database.rows(select(notices).order_by(notices.c.number))]

    def last_done_with(self, weights_identity: str | None) -> Job | None:
        alike = _JOBS.where(jobs.c.state == "done", jobs.c.weights_identity == weights_identity)
        return next(iter(self._jobs(alike.order_by(jobs.c.finished_at.desc()).limit(1))), None)

    def _jobs(self, query: Executable) -> list[Job]:
        return [Job(**row._mapping) for row in self._database.rows(query)]

    def _matching(self, states: Sequence[JobState]) -> list[ColumnElement[bool]]:
        live = {"running": self._is_running, "queued": jobs.c.state.in_(LIVE) & ~self._is_running}
        return [self._scope, or_(*(live.get(state, jobs.c.state == state) for state in states))]


def _folded(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_STROKED)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
