"""Review notes, notices, time worked, workers' releases, and paths that can be searched by folder."""

import json

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, Text, false, text

revision = "0004"
down_revision = "0003"
# The repairs that `vhs` and `film` named, and the options that they name now.
_PRESETS_NOW = {
    "auto,tape": {"repair": "auto,tape,hiss", "origin": "tape"},
    "auto,dust,shake,fade": {"repair": "auto,shake,fade,clicks", "origin": "film"},
}


def upgrade() -> None:
    op.add_column("workers", Column("release", Text))
    op.add_column("jobs", Column("review", Text))
    op.add_column("jobs", Column("folders", Text))
    op.add_column("jobs", Column("unannounced", Boolean, nullable=False, server_default=false()))
    op.add_column("jobs", Column("work_seconds", Double, nullable=False, server_default="0"))
    op.execute(
        "UPDATE jobs SET work_seconds = "
        "(SELECT coalesce(sum(steps.finished_at - steps.started_at), 0) FROM steps WHERE job_id = jobs.id)"
    )
    for path in ("source", "output") if op.get_bind().dialect.name == "postgresql" else ():
        op.alter_column("jobs", path, type_=Text(collation="C"))
    for column in ("source", "unannounced"):
        op.create_index(f"ix_jobs_{column}", "jobs", [column])
    op.create_table(
        "events",
        Column("number", Integer, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("id", "kind", "path", "text")),
        Column("job_id", Text),
        Column("created_at", Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "receivers",
        Column("key", Text, primary_key=True),
        Column("last_event", Integer, nullable=False),
        Column("held_until", Double, nullable=False),
    )
    _keep_jobs_of_presets()


def _keep_jobs_of_presets() -> None:
    """A job is found by the options that its command names, so it must answer to the new ones too."""
    connection = op.get_bind()
    for job in connection.execute(text("SELECT id, requests FROM jobs WHERE requests LIKE '%auto,%'")).all():
        requests = json.loads(job.requests)
        now = [each | _PRESETS_NOW[each["repair"]] for each in requests if each.get("repair") in _PRESETS_NOW]
        update = text("UPDATE jobs SET requests = :requests WHERE id = :id")
        connection.execute(update, {"id": job.id, "requests": json.dumps(requests + now)})
