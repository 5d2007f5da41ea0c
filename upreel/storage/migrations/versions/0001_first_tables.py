"""The first tables."""

import secrets

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, Text, UniqueConstraint, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    fleet = op.create_table(
        "fleet",
        Column("id", Text, primary_key=True),
        Column("paused", Boolean, nullable=False),
        Column("store", Text),
    )
    op.bulk_insert(fleet, [{"id": secrets.token_hex(8), "paused": False}])

    is_live = text("state IN ('queued', 'running')")
    op.create_table(
        "jobs",
        Column("number", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("state", Text, nullable=False, index=True),
        Column("priority", Text, nullable=False),
        Column("local", Boolean, nullable=False),
        Column("source", Text, nullable=False),
        Column("source_facts", Text, nullable=False),
        Column("source_anchor", Text),
        Column("source_gone", Boolean, nullable=False),
        Column("fingerprint", Text, index=True),
        Column("output", Text, nullable=False, index=True),
        Column("output_anchor", Text),
        Column("overwrite", Boolean, nullable=False),
        Column("replaces", Text),
        Column("options", Text, nullable=False),
        Column("weights", Text, nullable=False),
        Column("weights_identity", Text),
        Column("weights_sha256", Text),
        Column("tile", Integer),
        Column("frames_done", Integer, nullable=False),
        Column("frames_total", Integer),
        Column("warnings", Text, nullable=False),
        Column("error", Text),
        Column("waiting_for", Text),
        Column("wake_at", Double, index=True),
        Column("staged", Text),
        Column("output_sha256", Text),
        Column("output_facts", Text),
        Column("created_at", Double, nullable=False),
        Column("queued_at", Double, nullable=False),
        Column("started_at", Double),
        Column("finished_at", Double),
        Index(
            "one_live_job_per_output", "output", unique=True, sqlite_where=is_live, postgresql_where=is_live
        ),
    )
    op.create_table(
        "plans",
        Column("job_id", Text, ForeignKey("jobs.id"), primary_key=True),
        Column("json", Text, nullable=False),
    )
    op.create_table(
        "steps",
        Column("id", Integer, primary_key=True),
        Column("job_id", Text, ForeignKey("jobs.id"), nullable=False),
        Column("kind", Text, nullable=False),
        Column("index", Integer, nullable=False),
        Column("state", Text, nullable=False),
        Column("queue", Text, nullable=False),
        Column("rank", Integer),
        Column("sent_at", Double),
        Column("attempt", Integer, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("error", Text),
        Column("worker", Text),
        Column("device", Text),
        Column("lease_until", Double),
        Column("start_frame", Integer),
        Column("end_frame", Integer),
        Column("frames_done", Integer, nullable=False),
        Column("frames_per_second", Double),
        Column("artifact", Text),
        Column("started_at", Double),
        Column("finished_at", Double, index=True),
        UniqueConstraint("job_id", "kind", "index"),
        Index("steps_by_lane", "state", "queue", "rank", "sent_at"),
        Index("steps_by_job", "job_id", "state"),
    )
    op.create_table(
        "workers",
        Column("name", Text, primary_key=True),
        Column("host", Text, nullable=False),
        Column("pid", Integer, nullable=False),
        Column("device", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("error", Text),
        Column("unfinished_self_tests", Integer, nullable=False),
        Column("started_at", Double, nullable=False),
        Column("seen_at", Double, nullable=False),
        Column("lease_until", Double, nullable=False),
    )
    op.create_table(
        "notices",
        Column("number", Integer, primary_key=True),
        Column("folder", Text, nullable=False, index=True),
        Column("key", Text, nullable=False),
        Column("message", Text, nullable=False),
    )
