"""Noting where a job's source and output folders are, so that its steps can tell when a share is lost."""

from pathlib import Path

from sqlalchemy import Connection, select

from upreel.storage.files.mounts import Anchor
from upreel.storage.files.paths import is_url
from upreel.storage.sql.tables import jobs
from upreel.storage.sql.values import NewJob


class Anchors:
    """Looks at each folder once, however many jobs it has."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._found: dict[Path, Anchor] = {}

    def columns_for(self, job: NewJob) -> dict[str, Anchor | None]:
        return {"source_anchor": self.of(job.source), "output_anchor": self.of(job.output)}

    def of(self, place: str) -> Anchor | None:
        if is_url(place):
            return None
        folder = Path(place).parent
        if folder not in self._found:
            anchor = Anchor.at(folder)
            self._found[folder] = Anchor.unmounted(anchor.folder) if self._is_bare(anchor) else anchor
        return self._found[folder]

    def _is_bare(self, anchor: Anchor) -> bool:
        """A job may be made while its share is away. Only an earlier job knows that one belongs there."""
        if not anchor.could_be_bare():
            return False
        below = jobs.c.output.startswith(f"{anchor.folder}/", autoescape=True)
        latest = select(jobs.c.output_anchor).where(below).order_by(jobs.c.number.desc()).limit(1)
        earlier = self._connection.scalar(latest)
        return earlier is not None and earlier.mount_point == anchor.folder
