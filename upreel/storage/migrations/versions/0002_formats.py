"""Release 0.2: jobs' formats, side files and side outputs, workers' queues, and the oldest release."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("fleet", Column("oldest_release", Text))
    op.add_column("jobs", Column("format", Integer))
    op.add_column("jobs", Column("release", Text))
    op.add_column("jobs", Column("side_files", Text))
    op.add_column("jobs", Column("side_outputs", Text))
    op.add_column("workers", Column("queues", Text))
    op.execute("UPDATE fleet SET oldest_release = '0.2'")
    # Release 0.1 checks the revision only at its start, and cannot read later formats. Its running workers
    # obey this request: each finishes its step and exits, printing the reason.
    op.execute(
        "UPDATE workers SET state = 'draining', error = 'its database was upgraded; upgrade upreel here too' "
        "WHERE state != 'stopped'"
    )
