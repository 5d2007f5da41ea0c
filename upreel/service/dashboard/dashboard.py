"""One server's folders, queue, previews and, where there are no workers, the thread that runs its jobs."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Self

from upreel.errors import UnreachableError
from upreel.jobs.notifier import notifying
from upreel.presets import save_preset
from upreel.service.dashboard.folders import Folders
from upreel.service.dashboard.library import Library
from upreel.service.dashboard.queue import Queue
from upreel.service.dashboard.results import Results
from upreel.service.dashboard.runner import Runner
from upreel.service.dashboard.studio import Studio
from upreel.service.dashboard.timeline import Timelines
from upreel.service.dashboard.turns import Turns
from upreel.service.resources import Device, open_fleet
from upreel.workers.broker import Broker


class Dashboard:
    """Use it as a context manager, which starts and stops its threads."""

    def __init__(self, folders: Folders, device: Device, *, local: bool | None = None) -> None:
        """With `local` None, jobs go to the workers if there is a fleet, and otherwise run here."""
        device.check()
        self.local = not _has_fleet() if local is None else local
        fleet, self._folders, self._turns = open_fleet(local=self.local), folders, Turns()
        self._runner = Runner(fleet, folders, replace(device), self._turns.give_way) if self.local else None
        self.library = Library(fleet, folders)
        self.queue = Queue(fleet, folders, self._runner)
        self.studio = Studio(folders, device, self._turns)
        self.timelines = Timelines(folders, self._turns)
        self.results = Results(fleet, folders, self._turns)
        self._threads = ExitStack()
        self._threads.enter_context(notifying(fleet))

    def __enter__(self) -> Self:
        if self._runner:
            self._runner.start()
            self._threads.callback(self._runner.stop)
        return self

    def __exit__(self, *_: object) -> None:
        self._turns.close()
        self.timelines.turns.close()
        self._threads.close()

    def abandon(self, client: str) -> None:
        """Stop what a page that has been left had asked for, since jobs give way to it."""
        self._turns.stop(client)
        self.timelines.turns.stop(client)

    def save_preset(self, name: str, given: Mapping[str, Any]) -> None:
        self._folders.check_options(given)
        save_preset(name, given)


def _has_fleet() -> bool:
    """Whether Redis answers. With a database server there is a fleet even while its Redis is down."""
    fleet = open_fleet()
    try:
        Broker(fleet).check()
    except UnreachableError:
        return not fleet.database.is_sqlite
    return True
