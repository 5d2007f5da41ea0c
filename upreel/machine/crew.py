"""Pieces of work that run side by side, each with a helper process, and report to the thread that began them.

Ctrl-C can land between any two instructions, and can leave the lock of a `Queue` or a `Future` held. So only
`SimpleQueue` and daemon threads are used.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Generic, NamedTuple, Self, TypeVar

from upreel.callbacks import OnFrames
from upreel.machine.helper import Helper

Result = TypeVar("Result")

# The caller hears at least this often, so that it can stop during a slow clip.
_REPORT_SECONDS = 0.25


@dataclass(eq=False)
class _Member:
    helper: Helper = field(default_factory=Helper)
    may_go_on: SimpleQueue[bool] = field(default_factory=SimpleQueue)


class _Report(NamedTuple):
    member: _Member
    piece: int
    frames: int


class Crew(Generic[Result]):
    """Leaving its block interrupts any work under way, and ends the helpers."""

    def __init__(self) -> None:
        self._idle: list[_Member] = []
        self._busy: dict[_Member, Thread] = {}
        self._frames: dict[int, int] = {}
        self._news: SimpleQueue[_Report | tuple[_Member, Result | BaseException]] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        members = [*self._busy, *self._idle]
        for member in members:
            member.helper.interrupt()
            member.may_go_on.put(False)
        for thread in filter(Thread.is_alive, self._busy.values()):
            thread.join()
        for member in members:
            member.helper.close()

    @property
    def under_way(self) -> int:
        return len(self._busy)

    def start(self, piece: int, work: Callable[[Helper, OnFrames], Result]) -> None:
        """Run `work` in a thread, with an idle helper or a new one. A piece begun again counts once."""
        member = self._idle.pop() if self._idle else _Member()

        def report(frames: int) -> None:
            self._news.put(_Report(member, piece, frames))
            if not member.may_go_on.get():
                raise KeyboardInterrupt

        def run() -> None:
            try:
                self._news.put((member, work(member.helper, report)))
            except BaseException as error:
                self._news.put((member, error))

        self._busy[member] = Thread(target=run, name="crew", daemon=True)
        self._busy[member].start()

    def next_result(self, on_frames: OnFrames) -> Result:
        """Wait for a piece to end. `on_frames` hears the sum of all pieces, and can hold them up."""
        while True:
            news = None
            with suppress(Empty):
                news = self._news.get(timeout=_REPORT_SECONDS)
            if news is None:
                on_frames(sum(self._frames.values()))
            elif isinstance(news, _Report):
                self._frames[news.piece] = news.frames
                on_frames(sum(self._frames.values()))
                news.member.may_go_on.put(True)
            else:
                member, result = news
                self._idle.append(member)
                del self._busy[member]
                if isinstance(result, BaseException):
                    raise result
                return result
