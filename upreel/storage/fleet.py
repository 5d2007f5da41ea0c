"""A fleet is one record, one store and one Redis. This opens the first two and checks that they match."""

import errno

from filelock import FileLock
from sqlalchemy import select, update

from upreel.errors import OptionError
from upreel.machine.locks import is_free
from upreel.settings import Settings, default_database_url, default_storage_url, load_settings
from upreel.storage.files import paths
from upreel.storage.files.store import MARKER, Store
from upreel.storage.sql import tables
from upreel.storage.sql.backlog import Backlog
from upreel.storage.sql.claims import Claims
from upreel.storage.sql.database import Database
from upreel.storage.sql.record import Record
from upreel.storage.sql.roster import Roster


class StoreFullError(OptionError):
    """The store has no room even for its marker file."""


class Fleet:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url)
        self.database.migrate()
        self.id: str = self.database.scalar(select(tables.fleet.c.id))
        self.record = Record(self.database)
        self.claims = Claims(self.database, settings.lease_seconds)
        self.backlog = Backlog(self.database)
        self.roster = Roster(self.database, settings.lease_seconds)
        self.store = Store(settings.storage_url)

    def join_store(self) -> None:
        """Refuse a store that is not this record's. A new record adopts the first store that it is given."""
        owner = self.store.owner()
        # Nobody else can be using a store in the home of a record on this machine.
        is_private = self.database.is_sqlite and self.store.root == paths.absolute(default_storage_url())
        with self.database.writing() as connection:
            known = connection.scalar(select(tables.fleet.c.store).with_for_update())
            if known is None and (owner in (None, self.id) or is_private):
                connection.execute(update(tables.fleet).values(store=self.store.name))
                known = self.store.name
                self._mark_store()
            elif owner != self.id and is_private and known == self.store.name:
                self._mark_store()
            elif (owner := owner or self.store.owner()) != self.id:
                raise OptionError(self._mismatch(owner, known))
        self.require_store()

    def require_store(self) -> None:
        """From now on, write nothing to a store that lacks this fleet's marker file."""
        self.store = Store(self.settings.storage_url, self.id)

    def lock_of(self, job_id: str) -> FileLock:
        """A local job's stand-in for a lease. It ends with its process, so a killed job resumes at once."""
        return FileLock(self.database.locks / job_id)

    def is_running(self, job_id: str) -> bool:
        """Whether some process is running this local job."""
        return not is_free(self.lock_of(job_id))

    def _mark_store(self) -> None:
        try:
            self.store.write(MARKER, f"{self.id}\n".encode())
        except OSError as error:
            cause = error.strerror or error
            kind = StoreFullError if error.errno in (errno.ENOSPC, errno.EDQUOT) else OptionError
            raise kind(f"the store {self.store.name}: {cause}; check UPREEL_STORAGE_URL") from None

    def _mismatch(self, owner: str | None, known: str | None) -> str:
        if owner:
            return (
                f"the store {self.store.name} belongs to another fleet than the database "
                f"{self.database.name}; check UPREEL_DATABASE_URL and UPREEL_STORAGE_URL, or if that fleet "
                f"is gone, remove the store's {MARKER} file"
            )
        return (
            f"{self.store.name} is not this fleet's store, which was made at {known}; mount it or set "
            f"UPREEL_STORAGE_URL, or to move the store, put a file {MARKER} holding {self.id} in the new one"
        )


def open_fleet(*, local: bool = False) -> Fleet:
    """The configured record and store. Whoever writes to the store calls `join_store` first.

    With `local`, the home's are used in place of any that need a server.
    """
    settings = load_settings()
    if local and not settings.database_url.startswith("sqlite"):
        defaults = {"database_url": default_database_url(), "storage_url": default_storage_url()}
        settings = settings.model_copy(update=defaults)
    elif local and paths.is_url(paths.absolute(settings.storage_url)):
        settings = settings.model_copy(update={"storage_url": default_storage_url()})
    return Fleet(settings)
