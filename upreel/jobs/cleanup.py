"""Removing what finished jobs left behind, and never what a live job needs."""

import time
from contextlib import suppress
from dataclasses import dataclass

from upreel.jobs.cache import Cache
from upreel.jobs.publish import remove_staging
from upreel.states import LIVE, JobState
from upreel.storage.files import paths
from upreel.storage.files.store import job_key, weights_folder_key, weights_receipt_key
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job

_NEW_WEIGHTS_SECONDS = 3600


@dataclass(frozen=True)
class Collected:
    jobs: int
    weights: int
    bytes: int
    failed_jobs_kept: int


def collect_garbage(fleet: Fleet, *, failed_too: bool) -> Collected:
    """A failed job's segments are kept for its retry, unless `failed_too`."""
    kept: tuple[JobState, ...] = LIVE if failed_too else (*LIVE, "failed")
    stored = fleet.record.get_many(fleet.store.names("jobs")).values()
    job_bytes = [
        discard(fleet, job) for job in stored if job.state not in kept and not job.needs_newer_upreel
    ]
    last_used = fleet.record.weights_of("done", "failed", "cancelled")
    unused = fleet.store.names("weights") - fleet.record.weights_of(*kept).keys()
    freed = (_discard_weights(fleet, sha256, last_used.get(sha256, 0)) for sha256 in unused)
    weights_bytes = [size for size in freed if size]
    Cache(fleet).clean()
    failed = 0 if failed_too else sum(job.state == "failed" for job in stored)
    return Collected(len(job_bytes), len(weights_bytes), sum(job_bytes) + sum(weights_bytes), failed)


def discard(fleet: Fleet, job: Job) -> int:
    """Remove the segments and the unpublished result of a job that is not live. Returns their bytes."""
    # Listed first: if the job is retried meanwhile, its new files have other names.
    folder = fleet.store.path(job_key(job.id))
    files = paths.files_below(folder)
    last_step = fleet.record.steps(job.id)[-1]
    if not fleet.record.forget_segments(job.id):
        return 0
    for name in files:
        paths.remove(paths.below(folder, name))
    fleet.store.remove_if_empty(job_key(job.id))
    with suppress(OSError):
        remove_staging(job, last_step.attempt)
    return sum(file.size for file in files.values())


def _discard_weights(fleet: Fleet, sha256: str, last_job_at: float) -> int:
    files = paths.files_below(fleet.store.path(weights_folder_key(sha256))).values()
    stored_at = max((file.mtime_ms / 1000 for file in files), default=0)
    if stored_at > max(last_job_at, time.time() - _NEW_WEIGHTS_SECONDS):
        return 0  # `submit` stores weights first, so their job may be about to appear.
    fleet.store.remove(weights_receipt_key(sha256))
    fleet.store.remove(weights_folder_key(sha256))
    return sum(file.size for file in files)
