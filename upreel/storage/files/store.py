"""The artifact store: a folder or a bucket through which machines pass segments, thumbnails and weights.

upreel-fleet                        the id of the fleet that the store belongs to
jobs/JOB/INDEX-ATTEMPT.segment      a segment, as a file or a folder; no two attempts share a name
jobs/JOB/thumbnail.jpg              a running job's latest frame
weights/SHA256/files/NAME           a user's own checkpoint, model folder or LoRA
weights/SHA256/whole/NAME           empty: the receipt for a finished copy of it
"""

import errno
import secrets
from contextlib import suppress
from pathlib import Path

from upreel.errors import UnreachableError, WorkerError
from upreel.storage.files import buckets, paths
from upreel.storage.files.paths import Tick
from upreel.storage.files.server_errors import CredentialsError, RefusedError

MARKER = "upreel-fleet"


class Store:
    def __init__(self, root: str, fleet_id: str | None = None) -> None:
        """With a `fleet_id`, write only if the marker file holds it, and so never into a bare mount point."""
        self.root = paths.absolute(root)
        self.name = paths.redact(self.root)
        self.is_remote = paths.is_url(self.root)
        self._fleet_id = fleet_id

    def path(self, key: str) -> str:
        return paths.below(self.root, key)

    def owner(self) -> str | None:
        """The id of the fleet whose store this is."""
        marker = self.read(MARKER)
        return marker.decode(errors="replace").strip() if marker else None

    def check(self) -> None:
        if self._fleet_id and self.owner() != self._fleet_id:
            raise UnreachableError(f"the store {self.name} cannot be reached: its {MARKER} file is not there")

    def check_writable(self) -> None:
        """Raise WorkerError if this machine may not write here. A full disk is no fault of one machine."""
        probe = f"jobs/probe-{secrets.token_hex(4)}"
        try:
            self.write(probe, b"")
            self.remove(probe)
        except (CredentialsError, RefusedError) as error:
            raise WorkerError(f"the store refuses this machine: {error}") from None
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise WorkerError(f"the store {self.name} cannot be written: {error.strerror}") from None

    def read(self, key: str) -> bytes | None:
        try:
            return paths.read(self.path(key))
        except FileNotFoundError:
            return None
        except (CredentialsError, RefusedError) as error:
            raise WorkerError(f"the store refuses this machine: {error}") from None
        except OSError as error:
            raise UnreachableError(f"the store {self.name} cannot be reached: {error.strerror}") from None

    def write(self, key: str, content: bytes) -> None:
        """Replace a small file atomically."""
        if self.is_remote:
            buckets.write(self.path(key), content)
            return
        partial = self.path_to_write(f"{key}.{secrets.token_hex(4)}")
        partial.write_bytes(content)
        partial.replace(self.path(key))

    def path_to_write(self, key: str) -> Path:
        """Where to make a file in a store that is a folder."""
        self.check()
        path = Path(self.path(key))
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def put(self, source: Path, key: str, tick: Tick = lambda: None) -> None:
        """Copy a file or folder into the store. It is complete and flushed to disk when this returns."""
        if self.is_remote:
            paths.copy(str(source), self.path(key), tick)
            return
        destination = self.path_to_write(key)
        if source != destination:
            paths.copy(str(source), str(destination), tick)
        paths.flush(destination)

    def names(self, folder: str) -> list[str]:
        """What lies directly in a folder of the store."""
        try:
            path = self.path(folder)
            return buckets.names_in(path) if self.is_remote else [each.name for each in Path(path).iterdir()]
        except FileNotFoundError:
            return []

    def remove(self, key: str) -> None:
        paths.remove(self.path(key))

    def prune(self, folder: str) -> None:
        """Remove what is left of a folder whose files are gone: empty folders, or parts of killed uploads."""
        if self.is_remote:
            buckets.abort_uploads(self.path(folder))
            return
        for each in [*Path(self.path(folder)).glob("*/"), Path(self.path(folder))]:
            with suppress(OSError):
                each.rmdir()


def job_key(job_id: str) -> str:
    return f"jobs/{job_id}"


def segment_key(job_id: str, index: int, attempt: int) -> str:
    return f"{job_key(job_id)}/{index:06}-{attempt}.segment"


def thumbnail_key(job_id: str) -> str:
    return f"{job_key(job_id)}/thumbnail.jpg"


def weights_folder_key(sha256: str) -> str:
    return f"weights/{sha256}"


def weights_key(sha256: str, name: str) -> str:
    return f"{weights_folder_key(sha256)}/files/{name}"


def weights_receipt_key(sha256: str, name: str = "") -> str:
    return paths.below(f"{weights_folder_key(sha256)}/whole", name)
