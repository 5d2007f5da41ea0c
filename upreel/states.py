"""The states and priorities of a job, as the record, the command line and the Python API all spell them."""

from typing import Literal, get_args

JobState = Literal["queued", "running", "done", "failed", "cancelled"]
JOB_STATES: tuple[JobState, ...] = get_args(JobState)
LIVE: tuple[JobState, ...] = ("queued", "running")

Priority = Literal["urgent", "normal", "background"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)
