"""Sharing a processor's cores among the frames of a clip, and with the encoder.

Threads that split one short operation spend much of it waiting for each other, above all when the encoder has
taken a core. With a frame each, they synchronize only once for each clip.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

import torch

from upreel.imaging.clip import CLIP_FRAMES, in_groups
from upreel.machine.capacity import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")
_ALL_THREADS = min(torch.get_num_threads(), usable_cores())
_most_frames = ContextVar("most_frames", default=CLIP_FRAMES)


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


def side_by_side(work: Callable[[Item], Result], frames: Iterable[Item], at_once: int) -> list[Result]:
    """Do `work` for each of `frames`, `at_once` at a time, with an even share of torch's threads for each."""
    if at_once == 1:
        return list(map(work, frames))
    work, context = torch.inference_mode(torch.is_inference_mode_enabled())(work), copy_context()
    with share_of_threads(at_once), ThreadPoolExecutor(at_once, initializer=torch.init_num_threads) as pool:
        return list(pool.map(lambda frame: context.copy().run(work, frame), frames))


def mapped(
    work: Callable[[Item], Result], frames: Iterable[Item], device: torch.device, each: int = 1
) -> Iterator[Result]:
    """A parallel `map` over a stream, which reads ahead by only `each` items for every thread."""
    at_once = frames_at_once(device)
    for batch in in_groups(iter(frames), at_once * each):
        yield from side_by_side(work, batch, at_once)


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
