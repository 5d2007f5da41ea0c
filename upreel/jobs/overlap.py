"""Threads on either side of a slow loop, joined to it by bounded queues, so that all three run at once."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from queue import Queue
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def read_ahead(items: Generator[Item, None, None], depth: int) -> Iterator[Iterator[Item]]:
    """Give the same items, made by another thread up to `depth` ahead."""

    def take() -> Item | None:
        return next(items, None)

    def arrivals() -> Iterator[Item]:
        coming = deque(thread.submit(take) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(take))
            yield item

    with closing(items), ThreadPoolExecutor(1, "read-ahead") as thread:
        yield arrivals()


@contextmanager
def write_behind(consume: Callable[[Iterator[Item]], None], depth: int) -> Iterator[Callable[[Item], None]]:
    """Give a function that hands items to `consume`, which runs in another thread up to `depth` behind."""
    queue: Queue[Item | None] = Queue(depth)

    def arrivals() -> Iterator[Item]:
        while (item := queue.get()) is not None:
            yield item

    def give(item: Item) -> None:
        if outcome.done():
            outcome.result()  # the consumer's own error says most
            raise RuntimeError("the consumer stopped before its last item")
        queue.put(item)

    items = arrivals()
    with ThreadPoolExecutor(1, "write-behind") as thread:
        outcome = thread.submit(consume, items)
        # If it stops early the rest is thrown away, or the giver would wait for room for ever.
        thread.submit(deque, items, maxlen=0)
        try:
            yield give
        finally:
            queue.put(None)
    outcome.result()
