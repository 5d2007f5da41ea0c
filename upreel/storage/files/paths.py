"""Places: absolute paths and URLs, of a file or of a folder of files, handled alike through fsspec."""

import errno
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upreel.errors import OptionError, UnreachableError, UpreelError

Tick = Callable[[], None]
"""Called as long work advances. It may raise, to stop that work."""

_STRAY = re.compile(r"|\..*|.*/.*|.*\.(db|ini|toml|txt)", re.IGNORECASE | re.DOTALL)
_BLOCK_BYTES = 8 << 20
_SAMPLE_BYTES = 64 << 10
_SAMPLES = 16
_SECRETS = re.compile(
    r"(?i)^(://[^/:@]*:).*(?=@)|([?&][\w-]*(?:password|secret|token|signature|sig|key)=)[^&]+"
)


@dataclass(frozen=True)
class FileStat:
    """Enough to tell, without reading it, that a file or a folder of stills has changed."""

    size: int
    mtime_ms: int


def is_url(path: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", path) is not None


def absolute(typed: str) -> str:
    """A path as the record keeps it: with forward slashes on Windows too, so that it splits like a URL."""
    typed = typed.removeprefix("file://")
    if is_url(typed):
        return typed.rstrip("/")
    return Path(os.path.abspath(Path(typed).expanduser())).as_posix()  # noqa: PTH100


def redact(words: str) -> str:
    """The same words, without the passwords and signatures of any URL among them."""
    return re.sub(r"://\S+", lambda url: _SECRETS.sub(r"\1\2***", url[0]), words)


@contextmanager
def reaching(path: str) -> Iterator[tuple[Any, str]]:
    """The place's filesystem and its path there. A server that does not answer is an UnreachableError."""
    import fsspec

    if not is_url(path):
        yield fsspec.filesystem("file"), path
        return
    try:
        # Other machines write there too, so a remembered listing would soon be wrong.
        # To fsspec, "::" chains two filesystems. Here it is part of a name.
        filesystem, _ = fsspec.url_to_fs(path.partition("::")[0], use_listings_cache=False)
    except (ImportError, ValueError) as error:
        cause = "pip install 'upreel[s3]'" if path.startswith("s3:") else error
        raise OptionError(redact(f"{path}: this kind of URL cannot be opened; {cause}")) from None
    try:
        yield filesystem, filesystem._strip_protocol(path)
    except (UpreelError, FileNotFoundError):
        raise
    except PermissionError as error:
        raise OptionError(redact(f"{path}: {error}; check this machine's credentials")) from None
    except Exception as error:
        # Each backend has its own errors for a lost connection, with no common root.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UnreachableError(redact(f"{path} cannot be reached: {error}")) from error


def exists(path: str) -> bool:
    if not is_url(path):
        return os.path.lexists(path)
    with reaching(path) as (filesystem, fs_path):
        return bool(filesystem.exists(fs_path))


def files_below(path: str) -> dict[str, FileStat]:
    """Every file at any depth, by its path from the place. A file lists itself as ""."""
    with reaching(path) as (filesystem, fs_path):
        if filesystem.isfile(fs_path):
            return {"": _stat_of(filesystem.info(fs_path))}
        found = filesystem.find(fs_path, detail=True)
        return {name[len(fs_path) :].lstrip("/"): _stat_of(found[name]) for name in sorted(found)}


def stat(path: str) -> FileStat:
    """Raises FileNotFoundError if nothing is there."""
    parts = _parts(path).values()
    return FileStat(sum(part.size for part in parts), max((part.mtime_ms for part in parts), default=0))


def fingerprint(path: str) -> str:
    """A quick hash that a moved or renamed source keeps: all of a small file, and samples of a large one."""
    digest = hashlib.sha256()
    parts = _parts(path)
    samples = max(2, _SAMPLES // max(1, len(parts)))
    for name, part in parts.items():
        digest.update(b"%d," % part.size)
        with _opened(below(path, name)) as file:
            if part.size <= 4 * samples * _SAMPLE_BYTES:
                digest.update(file.read())
                continue
            for sample in range(samples):
                file.seek((part.size - _SAMPLE_BYTES) * sample // (samples - 1))
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def sha256(path: str, tick: Tick = lambda: None) -> str:
    """The hash of a file, or of a folder's names and files. Raises FileNotFoundError if nothing is there."""
    names = files_below(path)
    if not names:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    digest = hashlib.sha256()
    for name in names:
        digest.update(os.fsencode(name))
        with _opened(below(path, name)) as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
                tick()
    return digest.hexdigest()


def copy(source: str, destination: str, tick: Tick = lambda: None) -> None:
    """Copy a file or a folder. On an object store, a file appears only once all of it has been sent."""
    for name in files_below(source) or [""]:
        with _opened(below(source, name)) as file, _created(below(destination, name)) as target:
            while block := file.read(_BLOCK_BYTES):
                target.write(block)
                tick()


def remove(path: str) -> None:
    """Remove a file or a folder, if it is there."""
    if is_url(path):
        names = files_below(path)
        with reaching(path) as (filesystem, fs_path):
            for name in names:
                filesystem.rm_file(below(fs_path, name))
    elif Path(path).is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        Path(path).unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Make a local file or folder, and its name, survive a power cut."""
    for each in [*(path.rglob("*") if path.is_dir() else ()), path]:
        if each.is_dir():
            flush_names(each)
        else:
            _fsync(each, os.O_RDWR)  # Windows flushes only what is open for writing.
    flush_names(path.parent)


def flush_names(folder: Path) -> None:
    try:
        _fsync(folder, os.O_RDONLY)
    except OSError as error:
        # Windows and some shares cannot flush a folder.
        if error.errno not in (errno.EINVAL, errno.EACCES, errno.ENOTSUP):
            raise


def below(path: str, name: str) -> str:
    """The root of a drive ends in a slash already."""
    return f"{path.removesuffix('/')}/{name}" if name else path


def _fsync(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _parts(path: str) -> dict[str, FileStat]:
    """A file, or the files directly in a folder, less the strays that come and go beside stills."""
    if not is_url(path):
        local = Path(path)
        if not local.is_dir():
            return {"": _stat_of_local(local)}
        return {
            file.name: _stat_of_local(file)
            for file in sorted(local.iterdir())
            if file.is_file() and not _STRAY.fullmatch(file.name)
        }
    with reaching(path) as (filesystem, remote):
        if (info := filesystem.info(remote))["type"] == "file":
            return {"": _stat_of(info)}
    return {name: part for name, part in files_below(path).items() if not _STRAY.fullmatch(name)}


def _stat_of_local(file: Path) -> FileStat:
    status = file.stat()
    return FileStat(status.st_size, status.st_mtime_ns // 10**6)


def _stat_of(info: dict[str, Any]) -> FileStat:
    changed = info.get("LastModified") or info.get("mtime") or 0
    # An object store lists times more finely than it reports them for one file.
    seconds = int(changed.timestamp()) if hasattr(changed, "timestamp") else changed
    return FileStat(info["size"] or 0, int(seconds * 1000) if isinstance(seconds, int | float) else 0)


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    if not is_url(path):
        with Path(path).open("rb") as file:
            yield file
        return
    with reaching(path) as (filesystem, fs_path), filesystem.open(fs_path, "rb", cache_type="none") as file:
        yield file


@contextmanager
def _created(path: str) -> Iterator[Any]:
    if not is_url(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with Path(path).open("wb") as file:
            yield file
        return
    with reaching(path) as (filesystem, fs_path):
        file = filesystem.open(fs_path, "wb", autocommit=False)
        try:
            with file:
                yield file
        except BaseException:
            file.discard()
            raise
        file.commit()
