"""Fetching published weights. A file appears under its name only when it is whole and checked."""

import io
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from tqdm import tqdm

from upreel.errors import ModelError
from upreel.models.catalog import Download
from upreel.models.weight_files import check_checkpoint, file_sha256
from upreel.settings import home

log = logging.getLogger(__name__)

_SILENCE_SECONDS = 30
_REPORT_SECONDS = 3


def fetch(download: Download, target: Path, *, remedy: str | None = None) -> Path:
    """Make sure that `target` is the published file. Of processes that ask at once, one downloads it.

    `remedy` says what to do with a file fetched by hand, if not to save it as `target`.
    """
    if _is_at(download, target):
        return target
    try:
        with _workspace(target) as folder:
            if not _is_at(download, target):
                over = ", in place of the file there, which has another hash" if target.exists() else ""
                arrived = _transfer(download, folder, remedy or f"save it as {target}{over}")
                _check(download, arrived)
                target.parent.mkdir(parents=True, exist_ok=True)
                arrived.replace(target)
    except OSError as error:
        raise ModelError(
            f"{target}: cannot be written ({error.strerror}); make room, or set UPREEL_HOME to another folder"
        ) from None
    return target


def _is_at(download: Download, path: Path) -> bool:
    return path.is_file() and download.sha256 in (None, file_sha256(path))


@contextmanager
def _workspace(target: Path) -> Iterator[Path]:
    """An empty folder that no other process is using for this target."""
    downloads = home() / "downloads"
    folder = downloads / f"{target.parent.name}-{target.name}"
    downloads.mkdir(parents=True, exist_ok=True)
    with FileLock(downloads / f"{folder.name}.lock"):
        shutil.rmtree(folder, ignore_errors=True)  # what a killed process left
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


def _transfer(download: Download, folder: Path, remedy: str) -> Path:
    log.info("downloading %s", download.url)
    try:
        return _from_hub(download, folder) if download.hub else _from_web(download, folder)
    except Exception as error:  # the two clients and their transports share no narrower class
        raise ModelError(
            f"{download.url}: cannot be downloaded ({_cause(error)}); try again, or fetch it and {remedy}"
        ) from None


def _cause(error: BaseException) -> str:
    """The first thing that went wrong, without the layers of client around it."""
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP status {response.status_code}"
    if inner := error.__cause__ or error.__context__:
        return _cause(inner)
    return getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__


def _from_web(download: Download, folder: Path) -> Path:
    import pooch

    with _Progress(desc=download.name, total=1, unit="B", unit_scale=True) as progress:
        downloader = pooch.HTTPDownloader(progress, chunk_size=2**16, timeout=_SILENCE_SECONDS)
        downloader(download.url, folder / download.name, None)
    return folder / download.name


def _from_hub(download: Download, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    assert download.hub
    repository, revision = download.hub
    return Path(
        hf_hub_download(repository, download.name, revision=revision, local_dir=folder, tqdm_class=_Progress)
    )


def _check(download: Download, arrived: Path) -> None:
    if download.sha256 is None:
        try:
            check_checkpoint(arrived)
        except ModelError as error:
            raise ModelError(str(error).replace(str(arrived), download.url)) from None
        log.warning("%s has no known hash, so it is used unchecked", download.url)
    elif (found := file_sha256(arrived)) != download.sha256:
        raise ModelError(
            f"{download.url}: has the SHA-256 {found} instead of {download.sha256}, so it was discarded; "
            "try again, and check for a proxy in the way"
        )


class _Progress(tqdm):  # type: ignore[misc]
    """Progress as a log line every few seconds, which suits a terminal and a worker's log alike."""

    def __init__(self, **settings: Any) -> None:
        line = "{desc}: {n_fmt}B of {total_fmt}B, {remaining} left"
        pace = {"mininterval": _REPORT_SECONDS, "miniters": 1, "leave": False}
        super().__init__(**settings | pace | {"bar_format": line, "file": io.StringIO()})

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and self.n:
            log.info("%s", self)
        return False
