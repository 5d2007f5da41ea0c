"""Removing ended jobs from the record, with everything else in it that names their files."""

from collections.abc import Sequence

from sqlalchemy import delete, exists, select

from upreel.states import LIVE
from upreel.storage.sql.database import Database
from upreel.storage.sql.record import batches
from upreel.storage.sql.tables import events, jobs, notices, plans, steps, under
from upreel.storage.sql.values import Job


def forget_jobs(database: Database, ended: Sequence[Job], folders: Sequence[str]) -> None:
    """Problems that scans found in these `folders` go too, though they never became jobs."""
    for some in batches([job.id for job in ended]):
        with database.writing() as connection:
            still_ended = select(jobs.c.id).where(jobs.c.id.in_(some), jobs.c.state.not_in(LIVE))
            ids = connection.scalars(still_ended.with_for_update()).all()
            for job_id in (events.c.job_id, steps.c.job_id, plans.c.job_id, jobs.c.id):
                connection.execute(delete(job_id.table).where(job_id.in_(ids)))
    names = {path for job in ended for path in (job.source, job.output)} | {f"{each}/" for each in folders}
    with database.writing() as connection:
        for row in connection.execute(select(notices)).all():
            if any(name in row.message for name in names):
                connection.execute(delete(notices).filter_by(number=row.number))
        for folder in connection.scalars(select(events.c.path).filter_by(kind="finished").distinct()).all():
            has_jobs = exists().where(under(folder, jobs.c.source))
            connection.execute(delete(events).where(events.c.path == folder, ~has_jobs))
    if database.is_sqlite:
        # Deleted rows stay legible in the file's free pages, and in its write-ahead log.
        with database.reading() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
