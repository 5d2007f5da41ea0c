"""Which jobs a word on the command line means: one by the start of its id, or those under a path."""

import os
import re
from collections.abc import Callable, Sequence

from upreel.errors import JobError, UpreelError
from upreel.states import JobState
from upreel.storage.files.urls import absolute, folder_of, redact
from upreel.storage.fleet import Fleet
from upreel.storage.sql.reports import Reports
from upreel.storage.sql.values import Job


def path_meant(fleet: Fleet, typed: str) -> str | None:
    """None for an id. A word such as 1994 could be either, and is a path if it exists or has had jobs."""
    if not typed.strip():
        return None
    if Reports(fleet.database, folder=(path := absolute(typed))).has_jobs():
        return path
    if re.fullmatch(r"\s*[0-9a-fA-F]+\s*", typed) and not os.path.lexists(path):
        return None
    for job in reversed(fleet.record.under(folder_of(path))):
        if path in job.writes:  # A part, or a further output.
            return job.output
    raise JobError(
        f"{redact(typed)}: no job has its source or output there; `upreel status --all` lists them"
    )


def jobs_meant(
    fleet: Fleet, words: Sequence[str], states: Sequence[JobState], on_error: Callable[[UpreelError], None]
) -> list[Job]:
    """An id means its job in any state. A path means each output's latest job, if it is in one of these."""
    whole, found = fleet.record.get_many(filter(str.isalnum, words)), []
    for typed in words:
        try:
            if typed not in whole and (path := path_meant(fleet, typed)):
                latest = {job.output: job for job in fleet.record.under(path)}
                found += [job for job in latest.values() if job.state in states and not job.replaced_by]
            else:
                found.append(whole.get(typed) or fleet.record.get(typed))
        except JobError as error:
            on_error(error)
    return list({job.id: job for job in found}.values())
