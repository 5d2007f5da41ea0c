"""Operations on a file or a folder of files, given by an absolute path, a bucket's URL or a web address.

A local error is an OSError. For a server's errors, see `server_errors`.
"""

import errno
import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from upreel.file_kinds import SOUND_SUFFIXES, SUBTITLE_SUFFIXES
from upreel.storage.files import buckets, web
from upreel.storage.files.file_stat import FileStat as FileStat
from upreel.storage.files.urls import absolute as absolute
from upreel.storage.files.urls import below as below
from upreel.storage.files.urls import is_url as is_url
from upreel.storage.files.urls import is_web
from upreel.storage.files.urls import redact as redact

Tick = Callable[[], None]
"""Called as long work advances. It may raise, to stop that work."""

_STRAY = re.compile(r"|\..*|.*/.*|.*\.(db|ini|toml|txt|upreel(\..*)?)", re.IGNORECASE | re.DOTALL)
_BLOCK_BYTES = 8 << 20
_SAMPLE_BYTES = 64 << 10
_SAMPLES = 16


def exists(path: str) -> bool:
    if not is_url(path):
        return os.path.lexists(path)
    try:
        _file_stat(path)
    except FileNotFoundError:
        return False
    return True


def is_folder(path: str) -> bool:
    """Raises FileNotFoundError if nothing is there."""
    return _file_stat(path) is None


def files_below(path: str) -> dict[str, FileStat]:
    """Every file at any depth, by its path from this one. A file lists itself as ""."""
    try:
        if file := _file_stat(path):
            return {"": file}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    if is_url(path):
        return {name: FileStat.of_object(info) for name, info in buckets.find(path).items()}
    files = {each.relative_to(path).as_posix(): each for each in Path(path).rglob("*") if each.is_file()}
    return {name: FileStat.of_local(files[name].stat()) for name in sorted(files)}


def stat(path: str) -> FileStat:
    """Raises FileNotFoundError if nothing is there."""
    if file := _file_stat(path):
        return file
    parts = _parts(path)
    entries = [(name, part.size, part.mtime_ms) for name, part in parts.items()]
    listing = hashlib.sha256(ascii(entries).encode())
    # Uncompressed scans all have one size, and a copy may give them one time, so some are sampled too.
    for name in list(parts)[:: len(parts) // 4 + 1]:
        size = parts[name].size
        with suppress(OSError):  # Planning reports a picture that cannot be read.
            listing.update(read(below(path, name), size // 2, min(size // 2 + 4096, size)) if size else b"")
    return FileStat(
        sum(part.size for part in parts.values()),
        max((part.mtime_ms for part in parts.values()), default=0),
        listing.hexdigest()[:32],
    )


def read(path: str, start: int = 0, end: int | None = None) -> bytes:
    """All or part of a file that is local or in a bucket."""
    if is_url(path):
        return buckets.read(path, start or None, end)
    with Path(path).open("rb") as file:
        file.seek(start)
        return file.read(None if end is None else end - start)


def fingerprint(path: str) -> str:
    """A quick hash that a moved or renamed source keeps: all of a small file, and samples of a large one."""
    digest = hashlib.sha256()
    parts = _parts(path)
    samples = max(2, _SAMPLES // max(1, len(parts)))
    for name, part in parts.items():
        digest.update(b"%d," % part.size)
        if part.size <= 4 * samples * _SAMPLE_BYTES:
            digest.update(read(below(path, name)))
            continue
        for sample in range(samples):
            start = (part.size - _SAMPLE_BYTES) * sample // (samples - 1)
            digest.update(read(below(path, name), start, start + _SAMPLE_BYTES))
    return digest.hexdigest()


def sha256(path: str, tick: Tick = lambda: None) -> str:
    """The hash of a file, or of a folder's names and files. Raises FileNotFoundError if nothing is there."""
    names = files_below(path)
    if not names:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), redact(path))
    digest = hashlib.sha256()
    for name in names:
        digest.update(os.fsencode(name))
        for block in _blocks(below(path, name), tick):
            digest.update(block)
    return digest.hexdigest()


def copy(source: str, destination: str, tick: Tick = lambda: None) -> None:
    """Copy a file or a folder. In a bucket, each file appears only once all of it has been sent."""
    for name, part in (files_below(source) or {"": FileStat(0, 0)}).items():
        content, target = _blocks(below(source, name), tick), below(destination, name)
        if is_url(target):
            buckets.upload(target, content, part.size)
            continue
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        try:
            with Path(target).open("wb") as file:
                file.writelines(content)
        except OSError as error:
            error.filename = error.filename or target  # A failed write names no file.
            raise


def remove(path: str) -> None:
    """Remove a file or a folder, if it is there."""
    if is_url(path):
        buckets.remove(path, files_below(path))
    elif Path(path).is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        Path(path).unlink(missing_ok=True)


def check_writable(path: str) -> None:
    """Raise what writing at this path would, and leave nothing behind.

    Only trying tells: permission bits reveal neither a read-only mount nor a forbidden name.
    """
    if is_url(path):
        buckets.check_writable(path)
        return
    folder = next((each for each in Path(path).parents if os.path.lexists(each)), Path(Path(path).anchor))
    trial = folder / f".upreel-{secrets.token_hex(8)}"
    try:
        trial.mkdir()
        (trial / Path(path).relative_to(folder)).mkdir(parents=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None
    finally:
        shutil.rmtree(trial, ignore_errors=True)


def flush(path: Path) -> None:
    """Make a local file or folder, and its name, survive a power cut."""
    for each in [*(path.rglob("*") if path.is_dir() else ()), path]:
        if each.is_dir():
            flush_names(each)
        else:
            # Windows flushes only what is open for writing, and in text mode would cut off a last Ctrl-Z.
            with each.open("r+b") as file:
                os.fsync(file.fileno())
    flush_names(path.parent)


def flush_names(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Windows and some shares cannot flush a folder.
        if error.errno not in (errno.EINVAL, errno.EACCES, errno.ENOTSUP):
            raise


def _file_stat(path: str) -> FileStat | None:
    """None for a folder."""
    if is_web(path):
        return FileStat(web.size(path), 0)
    if is_url(path):
        info = buckets.info(path)
        return FileStat.of_object(info) if info["type"] == "file" else None
    return None if Path(path).is_dir() else FileStat.of_local(Path(path).stat())


def _parts(path: str) -> dict[str, FileStat]:
    """A file, or the files directly in a folder, without the strays that come and go beside stills."""
    if file_stat := _file_stat(path):
        return {"": file_stat}
    if is_url(path):
        return {name: part for name, part in files_below(path).items() if not _is_stray(name)}
    files = (file for file in sorted(Path(path).iterdir()) if file.is_file())
    return {file.name: FileStat.of_local(file.stat()) for file in files if not _is_stray(file.name)}


def _is_stray(name: str) -> bool:
    """A reel's sound and subtitles are not among its parts: its job watches them as side files."""
    return bool(_STRAY.fullmatch(name)) or Path(name).suffix.lower() in SOUND_SUFFIXES | SUBTITLE_SUFFIXES


def _blocks(path: str, tick: Tick) -> Iterator[bytes]:
    for block in (web.blocks if is_web(path) else buckets.blocks if is_url(path) else _local_blocks)(path):
        yield block
        tick()


def _local_blocks(path: str) -> Iterator[bytes]:
    with Path(path).open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            yield block
