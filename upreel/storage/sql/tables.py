"""The record's tables. A change to them, or to the meaning of their JSON, needs a migration."""

import json
import re
from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    or_,
    select,
    text,
)

from upreel.options import Options
from upreel.review import Note
from upreel.storage.files.mounts import Mount
from upreel.storage.files.paths import FileStat
from upreel.storage.sql.values import Artifact, UnreadableOptions


class AnyText(TypeDecorator[str]):
    """Text that may hold a file name. What databases refuse (NUL, bytes that are not UTF-8) is escaped."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and re.sub("[\0\ud800-\udfff\ufffd]", lambda odd: f"\ufffd{ord(odd[0]):04x}", value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and re.sub("\ufffd(....)", lambda code: chr(int(code[1], 16)), value)


class Json(TypeDecorator[Any]):
    """A value of the given type, kept as JSON in ASCII."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: Any, if_null: Callable[[], Any] = lambda: None) -> None:
        super().__init__()
        self.kind, self.if_null = kind, if_null
        self._adapter: TypeAdapter[Any] = TypeAdapter(kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(self._adapter.dump_python(value))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return self.if_null() if value is None else self._adapter.validate_python(json.loads(value))


class StoredOptions(Json):
    """A job's options. One job's that cannot be read must not keep the other jobs from being listed."""

    cache_ok = True

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        try:
            return super().process_result_value(value, dialect)
        except ValueError:
            return UnreadableOptions()


metadata = MetaData()

IS_LIVE = text("state IN ('queued', 'running')")
# Sorted by their bytes, a folder's paths are one range of an index.
_PATH = AnyText().with_variant(AnyText(collation="C"), "postgresql")

# This table has exactly one row.
fleet = Table(
    "fleet",
    metadata,
    Column("id", Text, primary_key=True),
    Column("paused", Boolean, nullable=False),
    Column("store", AnyText),
    # Release 0.2 reads this, to learn that it may not open the database.
    Column("oldest_release", Text),
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False, index=True),
    Column("priority", Text, nullable=False),
    Column("local", Boolean, nullable=False),
    Column("source", _PATH, nullable=False, index=True),
    Column("source_facts", Json(FileStat), key="source_stat", nullable=False),
    Column("source_anchor", Json(Mount), key="source_mount"),
    Column("source_gone", Boolean, nullable=False, default=False),
    Column("fingerprint", Text, index=True),
    Column("output", _PATH, nullable=False, index=True),
    Column("output_anchor", Json(Mount), key="output_mount"),
    Column("overwrite", Boolean, nullable=False),
    Column("replaces", Json(FileStat)),
    Column("options", StoredOptions(Options), nullable=False),
    Column("weights", Json(dict[str, str]), nullable=False),
    Column("weights_identity", Text),
    Column("weights_sha256", Text),
    Column("tile", Integer),
    Column("frames_done", Integer, nullable=False, default=0),
    Column("frames_total", Integer),
    Column("warnings", Json(tuple[str, ...]), nullable=False, default=()),
    Column("error", AnyText),
    Column("waiting_for", AnyText),
    Column("wake_at", Double, index=True),
    Column("staged", AnyText),
    Column("output_sha256", Text),
    Column("output_facts", Json(FileStat), key="output_stat"),
    Column("created_at", Double, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("release", Text),
    Column("side_files", Json(dict[str, FileStat], if_null=dict)),
    Column("side_outputs", Json(dict[str, str], if_null=dict)),
    Column("requests", Json(tuple[dict[str, Any], ...], if_null=tuple)),
    Column("pictures_revision", Integer),
    Column("spent_attempts", Integer, nullable=False, server_default="0"),
    Column("published", Json(dict[str, dict[str, FileStat]], if_null=dict)),
    Column("ignored_options_files", Boolean, nullable=False, server_default=false()),
    Column("review", Json(tuple[Note, ...], if_null=tuple)),
    Column("folders", Json(tuple[str, ...], if_null=tuple)),
    # It has ended, and its events are yet to be made.
    Column("unannounced", Boolean, nullable=False, server_default=false(), index=True),
    Column("work_seconds", Double, nullable=False, server_default="0"),
    Index("one_live_job_per_output", "output", unique=True, sqlite_where=IS_LIVE, postgresql_where=IS_LIVE),
)

# A plan lists every timestamp of a film, so it is kept apart from the rows that are read and written often.
plans = Table(
    "plans",
    metadata,
    Column("job_id", Text, ForeignKey("jobs.id"), primary_key=True),
    Column("json", Text, nullable=False),
)

steps = Table(
    "steps",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job_id", Text, ForeignKey("jobs.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("index", Integer, nullable=False, default=0),
    Column("state", Text, nullable=False),
    Column("queue", Text, nullable=False, default="any"),
    Column("rank", Integer),
    # Set only while the step is queued for workers: never for a local job's steps.
    Column("sent_at", Double),
    Column("attempt", Integer, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    Column("error", AnyText),
    Column("worker", Text),
    Column("device", Text),
    Column("lease_until", Double),
    Column("start_frame", Integer),
    Column("end_frame", Integer),
    Column("frames_done", Integer, nullable=False, default=0),
    Column("frames_per_second", Double),
    Column("artifact", Json(Artifact)),
    Column("started_at", Double),
    Column("finished_at", Double, index=True),
    UniqueConstraint("job_id", "kind", "index"),
    Index("steps_by_lane", "state", "queue", "rank", "sent_at"),
    Index("steps_by_job", "job_id", "state"),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("device", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("error", AnyText),
    Column("unfinished_self_tests", Integer, nullable=False, default=0),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("lease_until", Double, nullable=False),
    Column("queues", Json(tuple[str, ...], if_null=tuple)),
    Column("release", Text),
)

# The problems that scans of drop folders have reported, kept so that each is reported only once.
notices = Table(
    "notices",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("folder", AnyText, nullable=False, index=True),
    Column("key", Text, nullable=False),
    Column("message", AnyText, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("number", Integer, primary_key=True),
    *(Column(name, AnyText, nullable=False) for name in ("id", "kind", "path", "text")),
    Column("job_id", Text),
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,
)

receivers = Table(
    "receivers",
    metadata,
    Column("key", Text, primary_key=True),
    Column("last_event", Integer, nullable=False),
    Column("held_until", Double, nullable=False),
)

_newer = jobs.alias("newer")
REPLACED_BY = (
    select(_newer.c.id)
    .where(_newer.c.output == jobs.c.output, _newer.c.queued_at > jobs.c.queued_at)
    .where((jobs.c.state != "done") | (_newer.c.state == "done"))
    .order_by(_newer.c.queued_at.desc())
    .limit(1)
    .correlate(jobs)
    .scalar_subquery()
)
"""The id of a later job for the same output. A job that is done stands until such a one is done too."""


def under(path: str, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    """Whether one of the columns holds this path, or one inside it. "0" is the character after "/"."""
    stem = path.removesuffix("/")
    return or_(*((each == stem) | (each > f"{stem}/") & (each < f"{stem}0") for each in columns))
