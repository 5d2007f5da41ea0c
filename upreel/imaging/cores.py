"""Sharing a processor's cores among the frames of a clip, and with the encoder.

Threads that split one short operation spend much of it waiting for each other, above all when the encoder has
taken a core. With a frame each, they never do.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar
from weakref import WeakValueDictionary

import torch
from threadpoolctl import threadpool_limits

from upreel.imaging.clip import CLIP_FRAMES
from upreel.machine.capacity import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")
_ALL_THREADS = min(torch.get_num_threads(), usable_cores())
_SPANS_PER_THREAD = 4  # so that the others can make up for a thread whose core the encoder has taken
_most_frames = ContextVar("most_frames", default=CLIP_FRAMES)
_pools = WeakValueDictionary[tuple[int, int], ThreadPoolExecutor]()


def frames_at_once(device: torch.device) -> int:
    return min(torch.get_num_threads(), _most_frames.get()) if device.type == "cpu" else 1


@contextmanager
def at_most_frames(count: int) -> Iterator[None]:
    """Work on no more frames side by side than this, since each takes memory."""
    token = _most_frames.set(min(count, CLIP_FRAMES))
    try:
        yield
    finally:
        _most_frames.reset(token)


def mapped(work: Callable[[Item], Result], frames: Iterable[Item], device: torch.device) -> Iterator[Result]:
    """A parallel `map` over a stream. It reads ahead by an item for each thread, so none runs out of work."""
    if (at_once := frames_at_once(device)) == 1:
        yield from map(work, frames)
        return
    pool, pending = _pool(at_once, torch.get_num_threads() // at_once), deque[Future[Result]]()
    # Work that waited for more work in its own pool would never end.
    work = at_most_frames(1)(torch.inference_mode(torch.is_inference_mode_enabled())(work))
    try:
        for frame in frames:
            pending.append(pool.submit(copy_context().run, work, frame))
            if len(pending) > at_once:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def in_spans(loop: Callable[[int, int], None], count: int) -> None:
    """Share `range(count)` among as many threads as torch would use. `loop` takes a start and a stop."""
    threads = torch.get_num_threads()
    spans = _SPANS_PER_THREAD * threads
    edges = [count * number // spans for number in range(spans + 1)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(loop, edges, edges[1:]))


def _pool(frames: int, threads_each: int) -> ThreadPoolExecutor:
    """Stages share one, so that no more frames than this are worked on in all. It ends with its last user."""

    def take_share() -> None:
        torch.get_num_threads()  # A thread's first call sets its count, and would undo the limit.
        threadpool_limits(threads_each, "openmp")  # Unlike torch's own setting, this is for one thread.

    return _pools.setdefault((frames, threads_each), ThreadPoolExecutor(frames, initializer=take_share))


@contextmanager
def share_of_threads(parts: int) -> Iterator[None]:
    """Divide torch's threads by `parts`, in this thread and in any that start meanwhile."""
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(max(1, threads // parts))
        yield
    finally:
        torch.set_num_threads(threads)


def share_cores(processes: int) -> None:
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, _ALL_THREADS // processes))


# torch counts the host's cores, of which a container's quota may allow only a few.
if torch.get_num_threads() > _ALL_THREADS:
    share_cores(1)
