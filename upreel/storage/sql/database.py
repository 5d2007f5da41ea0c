"""Connections to SQLite or PostgreSQL: transactions, the one clock, and migration on first use."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Executable, create_engine, event, exc, inspect, make_url, text

from upreel.errors import OptionError, UnreachableError
from upreel.storage.files.mounts import kind_of_disk
from upreel.storage.files.paths import redact
from upreel.version import DATABASE_REVISION, __version__

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_MIGRATION_LOCK = int.from_bytes(b"upreel")
# A full quota, or no room for the WAL's index, is reported as an I/O error.
_SQLITE_NO_ROOM = (
    "SQLITE_FULL",
    *(f"SQLITE_IOERR_{call}" for call in ("WRITE", "FSYNC", "SHMOPEN", "SHMSIZE")),
)
_REMEDIES_BY_SQLSTATE = {
    "42501": "make its user the owner, with ALTER DATABASE name OWNER TO user",
    "3F000": "create the schema that its search_path names, with its user as the owner",
}


class DatabaseDownError(UnreachableError):
    """The database does not answer, denies a right, or stays locked. A commit may have taken effect."""


class DatabaseFullError(DatabaseDownError):
    """SQLite cannot write, most likely because its disk is full."""


_pools: WeakValueDictionary[tuple[object, ...], Engine] = WeakValueDictionary()


class Database:
    def __init__(self, url: str) -> None:
        self.name = redact(url)
        self.is_sqlite = url.startswith("sqlite")
        engine = _sqlite(url) if self.is_sqlite else _postgresql(url)
        # A script may hold thousands of jobs, so all that open one database share its connections.
        file = Path(engine.url.database or "")
        inode = file.stat().st_ino if self.is_sqlite and file.exists() else None
        self._engine = _pools.setdefault((os.getpid(), engine.url, inode), engine)

    @property
    def locks(self) -> Path:
        """A folder for file locks among the processes that share an SQLite database."""
        return Path(f"{self._engine.url.database}-locks")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except exc.DBAPIError as error:
            cause = redact(str(error.orig)).partition("\n")[0]
            message = f"the database {self.name} cannot be used: {cause}"
            if remedy := _REMEDIES_BY_SQLSTATE.get(getattr(error.orig, "sqlstate", "")):
                raise DatabaseDownError(f"{message}; {remedy}") from None
            if isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.DataError):
                raise
            if getattr(error.orig, "sqlite_errorname", None) in _SQLITE_NO_ROOM:
                raise DatabaseFullError(f"{message}; if its disk is full, try `upreel gc --failed`") from None
            raise DatabaseDownError(message) from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.reading() as connection, connection.begin():
            if self.is_sqlite:
                # A deferred transaction that reads before it writes fails instead of waiting for the lock.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def rows(self, query: Executable) -> Sequence[Any]:
        with self.reading() as connection:
            return connection.execute(query).all()

    def scalar(self, query: Executable) -> Any:
        with self.reading() as connection:
            return connection.scalar(query)

    def write(self, statement: Executable) -> None:
        with self.writing() as connection:
            connection.execute(statement)

    def job_states_on_a_full_disk(self) -> dict[str, str]:
        """Each job's state by id, read without creating the index file that SQLite's WAL mode needs."""
        query = "SELECT id, state FROM jobs"
        with suppress(DatabaseFullError):
            return {row.id: row.state for row in self.rows(text(query))}
        file = Path(str(self._engine.url.database))
        with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as snapshot:
            return dict(snapshot.execute(query))

    def close(self) -> None:
        self._engine.dispose()

    def migrate(self) -> None:
        """Bring the tables up to date. Any number of processes may do so at once."""
        if self.is_sqlite:
            self._choose_journal()
        with self.reading() as connection:
            if inspect(connection).has_table("alembic_version"):
                found = connection.scalar(text("SELECT version_num FROM alembic_version"))
                if found > DATABASE_REVISION:
                    raise OptionError(
                        f"the database {self.name} was upgraded by a later release; "
                        f"upgrade this upreel, {__version__}"
                    )
                if found == DATABASE_REVISION:
                    return
        self._upgrade()

    def _choose_journal(self) -> None:
        """WAL needs memory that all its users share, so a database on a share gets a rollback journal.

        Only a new database is put in WAL mode, because the machine that serves a share sees it as local.
        """
        file = Path(str(self._engine.url.database))
        if (disk := kind_of_disk(file)) == "share without locks":
            raise OptionError(
                f"{file}: is on a share whose locks other machines do not see, where it could be damaged; "
                "move it to a local disk and set UPREEL_HOME to that folder, or mount the share with locks"
            )
        with self.reading() as connection:
            mode = connection.exec_driver_sql("PRAGMA journal_mode").scalar()
            is_new = not connection.exec_driver_sql("PRAGMA page_count").scalar()
            wanted = "delete" if disk == "share" else "wal" if is_new else mode
            if wanted != mode:
                # Switching ignores SQLite's busy timeout, so processes take turns by a file lock.
                with FileLock(self.locks / "migration"):
                    connection.exec_driver_sql(f"PRAGMA journal_mode={wanted}")

    def _upgrade(self) -> None:
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "upreel.storage:migrations")
        with self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            config.attributes["connection"] = connection
            command.upgrade(config, DATABASE_REVISION)


def retry_while_down(
    call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Repeat a call until the database answers. A failed call may have committed, so make it idempotent.

    Without this, finished work would be lost because its commit failed.
    """
    tries = count()
    while True:
        try:
            return call(*args, **kwargs)
        except DatabaseDownError as error:
            if next(tries) % 60 == 0:
                log.warning("%s; waiting for it", error)
            time.sleep(1)


def now(connection: Connection) -> float:
    """The time by the database's clock, so that the workers' own clocks need not agree."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())


def _sqlite(url: str) -> Engine:
    name = url.partition(":///")[2]
    if name in ("", ":memory:"):
        raise OptionError(f"UPREEL_DATABASE_URL {url}: name a file, as in sqlite:////srv/upreel/upreel.db")
    file = Path(name).expanduser().absolute()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OptionError(f"{file.parent}: {error.strerror}; set UPREEL_HOME to a writable folder") from None
    engine = create_engine(
        URL.create("sqlite", database=str(file)), connect_args={"timeout": 30, "isolation_level": None}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA synchronous=FULL")

    return engine


def _postgresql(url: str) -> Engine:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise OptionError(
            f"UPREEL_DATABASE_URL {redact(url)}: write sqlite:////PATH or postgresql://USER:PASSWORD@HOST/NAME"
        )
    timeouts = {"connect_timeout": "3", "tcp_user_timeout": "15000"}
    try:
        engine = create_engine(
            parsed.set(drivername="postgresql+psycopg", query={**timeouts, **parsed.query}),
            pool_pre_ping=True,
            pool_size=2,
            # A pooler such as PgBouncer keeps nothing from one transaction to the next.
            connect_args={"prepare_threshold": None},
        )
    except ImportError:
        raise OptionError("PostgreSQL needs a driver: pip install 'upreel[postgres]'") from None

    @event.listens_for(engine, "begin")
    def limit(connection: Connection) -> None:
        # Without the idle timeout, a worker frozen inside a transaction would hold its job's row for ever.
        connection.exec_driver_sql(
            "SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL lock_timeout = '10s'"
        )

    return engine
