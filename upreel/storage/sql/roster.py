"""The record of workers: their devices, states and running steps."""

import os
import socket
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from upreel.errors import JobError
from upreel.storage.sql.database import Database, now
from upreel.storage.sql.tables import steps, workers
from upreel.storage.sql.transaction import STEP_COLUMNS
from upreel.storage.sql.values import Step, Worker
from upreel.version import __version__

_REMEMBERED_SECONDS = 24 * 3600
_WORKER_COLUMNS = [workers.c[field.name] for field in fields(Worker) if field.name in workers.c]


class Roster:
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self._lease_seconds = lease_seconds

    def all(self) -> list[Worker]:
        """Every worker seen within a day of the newest one's start, alive or not."""
        with self._database.reading() as connection:
            running = connection.execute(select(*STEP_COLUMNS).where(steps.c.state == "running"))
            step_of = {row.worker: Step(**row._mapping) for row in running}
            alive = is_alive(connection).label("alive")
            rows = connection.execute(select(*_WORKER_COLUMNS, alive).order_by(workers.c.name))
            return [Worker(**row._mapping, step=step_of.get(row.name)) for row in rows]

    def get(self, name: str) -> Worker | None:
        return next((worker for worker in self.all() if worker.name == name), None)

    def has_live_workers(self) -> bool:
        return any(worker.alive for worker in self.all())

    def is_draining(self, name: str) -> bool:
        state: str | None = self._database.scalar(select(workers.c.state).where(workers.c.name == name))
        return state == "draining"

    def count_cpu_workers_here(self) -> int:
        here = (workers.c.host == socket.gethostname(), workers.c.device == "cpu")
        with self._database.reading() as connection:
            return connection.scalar(select(func.count()).where(*here, is_alive(connection))) or 1

    def check_in(self, name: str, device: str, queues: Sequence[str] = ()) -> bool:
        """Note that this process's worker is alive. Returns whether it has been asked to drain."""
        with self._database.writing() as connection:
            time = now(connection)
            seen = {"seen_at": time, "lease_until": time + self._lease_seconds}
            mine = update(workers).where(workers.c.name == name)
            state: str | None = connection.scalar(mine.values(seen).returning(workers.c.state))
            if state is None:
                connection.execute(delete(workers).where(workers.c.seen_at < time - _REMEMBERED_SECONDS))
                who = {"name": name, "host": socket.gethostname(), "pid": os.getpid(), "device": device}
                new = {"queues": tuple(queues), "state": "starting", "release": __version__}
                connection.execute(insert(workers).values(**who, **seen, **new, started_at=time))
        return state == "draining"

    def begin_self_test(self, name: str) -> int:
        """Returns how many self-tests in a row the worker began before this one and never finished."""
        count = workers.c.unfinished_self_tests
        with self._database.writing() as connection:
            raised = update(workers).where(workers.c.name == name).values({count: count + 1})
            return int(connection.execute(raised.returning(count)).scalar_one()) - 1

    def pass_self_test(self, name: str) -> None:
        self._set(workers.c.name == name, unfinished_self_tests=0)
        self._set(workers.c.name == name, workers.c.state == "starting", state="ready")

    def drain(self, name: str, error: str | None = None) -> None:
        """Ask a worker to finish its step and stop."""
        why = {"error": error} if error else {}
        self._set(workers.c.name == name, workers.c.state != "stopped", state="draining", **why)

    def check_out(self, name: str) -> None:
        self._set(workers.c.name == name, state="stopped")

    def named(self, typed: str) -> list[Worker]:
        """The live workers on the host called `typed`, or else the one whose name starts with it."""
        alive = [worker for worker in self.all() if worker.alive]
        if on_host := [worker for worker in alive if worker.host == typed]:
            return on_host
        found = [worker for worker in alive if typed and worker.name.startswith(typed)]
        if not found:
            raise JobError(f"{typed}: no such worker or host is running; see `upreel status --workers`")
        if len(found) > 1:
            raise JobError(f"{typed}: could be any of {', '.join(worker.name for worker in found)}")
        return found

    def _set(self, *which: ColumnElement[bool], **values: Any) -> None:
        self._database.write(update(workers).where(*which).values(values))


def is_alive(connection: Connection) -> ColumnElement[bool]:
    return (workers.c.state != "stopped") & (workers.c.lease_until > now(connection))
