"""What a step checks before and after its work: that its paths are reachable and its source unchanged."""

import shutil
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from upreel.errors import SourceError
from upreel.plan.video import VideoPlan
from upreel.storage.files import paths
from upreel.storage.files.mounts import nearest_existing
from upreel.storage.files.store import Store
from upreel.storage.sql.values import Job, Step


def check_paths(job: Job, step: Step, store: Store) -> None:
    """Raises UnreachableError for what may come back, and SourceError for what will not."""
    store.check()
    if job.output_mount:
        job.output_mount.check()
    if job.staged and step.kind == "assemble":
        return  # The result is made, whatever has become of its source.
    if job.source_mount:
        job.source_mount.check()
    # A LUT that went through the store need not exist on this machine.
    watched = {path: stat for path, stat in job.reads.items() if path not in job.weights}
    for path, stat in watched.items():
        shown = paths.redact(path)
        try:
            found = paths.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            raise SourceError(
                f"{shown}: was moved or deleted during its job; put it back and retry"
            ) from None
        if found != stat:
            raise SourceError(f"{shown}: changed during its job; retry once it is complete")


def space_warnings(job: Job, store: Store, video: VideoPlan) -> Iterator[str]:
    """Segments, the output and its mended sound exist together for a while, perhaps on one disk."""
    # These warnings go into the report, which names no folder.
    places = {"the store": store.root, "the output": job.output}
    folders = {name: nearest_existing(Path(path)) for name, path in places.items() if not paths.is_url(path)}
    for _, on_one_disk in groupby(folders, lambda name: folders[name].stat().st_dev):
        names = list(on_one_disk)
        needed = video.estimated_bytes * len(names) + video.mended_sound_bytes * ("the output" in names)
        if needed > (free := shutil.disk_usage(folders[names[0]]).free):
            yield (
                f"this job may need {needed / 1e9:.1f} GB on the disk of {' and '.join(names)}, "
                f"and {free / 1e9:.1f} GB is free"
            )
