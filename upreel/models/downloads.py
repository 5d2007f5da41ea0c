"""Downloading published weights. A file appears under its name only when it is whole and checked."""

import hashlib
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import requests
from filelock import FileLock
from tqdm import tqdm

from upreel.errors import ModelError
from upreel.machine.locks import holding
from upreel.models.published import Download
from upreel.models.weight_files import checkpoint_format, file_sha256
from upreel.settings import home

log = logging.getLogger(__name__)

_SILENCE_SECONDS = 30
_REPORT_SECONDS = 3
_RETRY_SECONDS = (0, 1, 4)
"""The wait before each further try. A try that brings new bytes starts the list again."""
_TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)


class _Origin(NamedTuple):
    name: str
    url: str
    headers: dict[str, str]
    content_id: str | None
    """A hash of the file, of any kind."""


def fetch(
    download: Download, target: Path, on_progress: Callable[[], None] = lambda: None, remedy: str = ""
) -> Path:
    """Make sure that `target` is the published file. Of processes that ask at once, one downloads it.

    `on_progress` is called every few seconds while the file arrives, here or in another process. `remedy`
    says what to do with a file fetched by hand, if not to save it as `target`.
    """
    if _is_at(download, target):
        return target
    try:
        with _workspace(target, on_progress) as folder:
            if not _is_at(download, target):
                over = ", in place of the file there, which has another hash" if target.exists() else ""
                arrived = _transfer(download, folder, on_progress, remedy or f"save it as {target}{over}")
                _check(download, arrived)
                target.parent.mkdir(parents=True, exist_ok=True)
                arrived.replace(target)
            shutil.rmtree(folder)
    except OSError as error:
        raise ModelError(
            f"{target}: cannot be written ({error.strerror}); make room, or set UPREEL_HOME to another folder"
        ) from None
    return target


def _is_at(download: Download, path: Path) -> bool:
    return path.is_file() and download.sha256 in (None, file_sha256(path))


@contextmanager
def _workspace(target: Path, on_wait: Callable[[], None]) -> Iterator[Path]:
    """The locked folder for this target's partial file. It outlives a failure, for the next try to resume."""
    folder = home() / "downloads" / f"{target.parent.name}-{target.name}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with holding(FileLock(folder.with_name(f"{folder.name}.lock")), on_wait):
        folder.mkdir(exist_ok=True)
        yield folder


def _transfer(download: Download, folder: Path, on_progress: Callable[[], None], remedy: str) -> Path:
    download.show_terms()
    log.info("downloading %s", download.url)
    try:
        return _download(_origin(download), folder, on_progress)
    except Exception as error:  # requests and the hub's client share no narrower class.
        on_progress()  # If the callback stopped the transfer, it raises its own error again.
        raise ModelError(
            f"{download.url}: cannot be downloaded ({_cause(error)}); try again, or fetch it and {remedy}"
        ) from None


def _cause(error: BaseException) -> str:
    """The innermost error, without the client's wrappers."""
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP status {response.status_code}"
    if inner := error.__cause__ or error.__context__:
        return _cause(inner)
    return getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__


def _origin(download: Download) -> _Origin:
    """The hub's client only locates a file, since it discards a download of its own that is stopped."""
    if not download.hub:
        return _Origin(download.name, download.url, {}, download.sha256 or download.git_blob)
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, is_offline_mode
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    if is_offline_mode():
        raise ConnectionError("HF_HUB_OFFLINE is set")
    url = hf_hub_url(download.hub.repository, download.name, revision=download.hub.revision)
    content_id = download.sha256 or get_hf_file_metadata(url, timeout=_SILENCE_SECONDS).etag
    return _Origin(download.name, url, build_hf_headers(), content_id)


def _download(origin: _Origin, folder: Path, on_progress: Callable[[], None]) -> Path:
    # Named by its content, so that the start of one file is never continued with the rest of another.
    partial = folder / f"{quote(origin.content_id or 'unknown', safe='')}.part"
    waits, most_bytes = list(_RETRY_SECONDS), 0
    if origin.content_id is None:
        partial.unlink(missing_ok=True)
    while True:
        try:
            _resume(origin, partial, on_progress)
            return partial
        except requests.RequestException as error:
            if partial.stat().st_size > most_bytes:
                waits, most_bytes = list(_RETRY_SECONDS), partial.stat().st_size
            is_lasting = error.response is not None and error.response.status_code not in _TEMPORARY_STATUSES
            if is_lasting or not waits:
                raise
        time.sleep(waits.pop(0))


def _resume(origin: _Origin, partial: Path, on_progress: Callable[[], None]) -> None:
    """Append the bytes that `partial` lacks, or start again if the server does not serve ranges."""
    with partial.open("ab") as file:
        headers = origin.headers | {"Accept-Encoding": "identity"}
        if file.tell():
            headers["Range"] = f"bytes={file.tell()}-"
        with requests.get(origin.url, headers=headers, stream=True, timeout=_SILENCE_SECONDS) as response:
            if response.status_code == 416:  # Nothing is left to send. The hash decides if the file is whole.
                return
            response.raise_for_status()
            if response.status_code != 206:
                file.truncate(file.seek(0))
            total = file.tell() + int(response.headers.get("Content-Length", 0))
            with _meter(origin.name, file.tell(), total) as meter:
                for chunk in response.iter_content(2**16):
                    if meter.update(file.write(chunk)):
                        log.info("%s", meter)
                        on_progress()


def _meter(name: str, done: int, total: int) -> tqdm:
    """It draws nothing, and is logged every few seconds, which suits a terminal and a worker alike."""
    line = "{desc}: {n_fmt}B of {total_fmt}B, {remaining} left"
    pace = {"mininterval": _REPORT_SECONDS, "miniters": 1, "disable": False}
    return tqdm(
        desc=name, initial=done, total=total, unit_scale=True, bar_format=line, file=StringIO(), **pace
    )


def _check(download: Download, arrived: Path) -> None:
    """Delete and refuse a file that is not the published one."""
    try:
        if download.git_blob:
            content = arrived.read_bytes()
            if hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() != download.git_blob:
                raise ModelError(f"{arrived}: is not the published file, so it was discarded; try again")
        elif download.sha256 is None:
            checkpoint_format(arrived)
            log.warning("%s has no known hash, so it is used unchecked", download.url)
        elif (found := file_sha256(arrived)) != download.sha256:
            raise ModelError(
                f"{arrived}: has the SHA-256 {found} instead of {download.sha256}, so it was discarded; "
                "try again, and check for a proxy in the way"
            )
    except ModelError as error:
        arrived.unlink()
        raise ModelError(str(error).replace(str(arrived), download.url)) from None
