"""Putting a verified result at the output's name, all at once or not at all.

SQL cannot fence a rename. So the assembly first records where its result is and what it hashes to, and
whoever holds the step after a crash can tell from the files whether the rename was made.
"""

import re
from pathlib import Path

from upreel.errors import OutputError
from upreel.storage.files import paths
from upreel.storage.files.mounts import nearest_existing
from upreel.storage.files.paths import Tick
from upreel.storage.sql.values import Job

_OWN_STILL = re.compile(r"frame\d{6,}\.png")


def staging_path(job: Job, attempt: int, scratch: Path) -> Path:
    """A name for the result on the output's own filesystem. No folder of the output's is made yet."""
    if paths.is_url(job.output):
        scratch.mkdir(parents=True, exist_ok=True)
        parent = scratch
    else:
        parent = nearest_existing(Path(job.output).parent)
    folder = parent / f".upreel-{job.id}-{attempt}"
    folder.mkdir()
    return folder / ("result" if job.options.container == "png" else f"result{Path(job.output).suffix}")


def remove_staging(job: Job, up_to_attempt: int) -> None:
    """Later attempts are left alone, since the caller may be a worker that has woken late."""
    if paths.is_url(job.output):
        return
    for parent in Path(job.output).parents:
        for attempt in range(1, up_to_attempt + 1):
            if (folder := parent / f".upreel-{job.id}-{attempt}").is_dir():
                paths.remove(str(folder))
        if job.output_mount and str(parent) == job.output_mount.folder:
            break


def check_only_own_stills(output: str) -> None:
    """Refuse a folder that holds anything but the frames of an earlier output: publishing replaces it."""
    if others := [name for name in paths.files_below(output) if name and not _OWN_STILL.fullmatch(name)]:
        raise OutputError(
            f"{paths.redact(output)}: this folder holds files that upreel did not write, such as "
            f"{others[0]}; choose another output with -o"
        )


def check_vacant(job: Job) -> None:
    if job.options.container == "png":
        check_only_own_stills(job.output)
    if not job.overwrite and paths.exists(job.output) and paths.stat(job.output) != job.replaces:
        output = paths.redact(job.output)
        raise OutputError(f"{output}: appeared or changed during its job; move it, or retry with --overwrite")


def holds(path: str, sha256: str | None, tick: Tick) -> bool:
    try:
        return paths.sha256(path, tick) == sha256
    except FileNotFoundError:
        return False


def publish(job: Job, staged: Path, sha256: str, tick: Tick) -> None:
    try:
        if paths.is_url(job.output):
            _upload(staged, job, tick)
        else:
            check_vacant(job)
            _rename(staged, Path(job.output))
    except (OSError, OutputError):
        # An earlier attempt may have woken just in time to do it.
        if not holds(job.output, sha256, tick):
            raise


def _rename(staged: Path, output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    if staged.is_dir() and output.is_dir():
        output.rename(staged.with_name("replaced"))
    staged.replace(output)
    paths.flush_names(output.parent)


def _upload(staged: Path, job: Job, tick: Tick) -> None:
    # A folder of stills cannot appear all at once, so what an earlier attempt sent is no obstacle.
    if not (staged.is_dir() and job.staged):
        check_vacant(job)
    paths.copy(str(staged), job.output, tick)
    if staged.is_dir():
        for name in paths.files_below(job.output).keys() - paths.files_below(str(staged)).keys():
            if _OWN_STILL.fullmatch(name):
                paths.remove(paths.below(job.output, name))
