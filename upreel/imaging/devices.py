"""Choosing a device, measuring its memory, and moving frames to and from it."""

import ctypes
import platform
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import torch
from numpy.typing import NDArray
from torch import Tensor

from upreel.errors import OptionError

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def list_devices() -> list[str]:
    """Every GPU, or else the one best device that there is."""
    if torch.cuda.is_available():
        return [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return ["mps" if torch.backends.mps.is_available() else "cpu"]


def choose_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    present = list_devices()
    chosen = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if chosen not in present:
        choices = ", ".join(dict.fromkeys([*present, "cpu"]))
        raise OptionError(f"device {name!r} is not on this machine; choose from {choices}")
    return torch.device(chosen)


def spare_bytes(device: torch.device, limit_bytes: int | None, weights_bytes: int) -> int:
    """What streams may use on a device that already holds their weights."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + cached
    elif device.type == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    else:
        # Half, since running out here ends the process, with no error to catch.
        free = min(psutil.virtual_memory().available, _container_limit_bytes()) // 2
    return int(free if limit_bytes is None else min(free, limit_bytes - weights_bytes))


def _container_limit_bytes() -> int:
    file = Path("/sys/fs/cgroup/memory.max")
    limit = file.read_text().strip() if file.exists() else "max"
    return sys.maxsize if limit == "max" else int(limit)


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception class for it.
    said = isinstance(error, RuntimeError) and any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    )
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)


def keep_freed_memory() -> None:
    """Stop glibc handing each large tensor's pages back, only to fault them in again for the next frame."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        _GLIBC.mallopt(_M_ARENA_MAX, 1)  # the arenas of other threads would ignore both


def release_memory(device: torch.device) -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
    if device.type != "cpu":
        torch.accelerator.empty_cache()


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


@cache
def _copy_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


class HostCopy:
    """Tensors on their way to the host. A CUDA device copies them into pinned memory while it computes on."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        device = tensors[0].device
        self._arrived: torch.cuda.Event | None = None
        if device.type != "cuda":
            self._tensors = [tensor.cpu() for tensor in tensors]
            return
        stream = _copy_stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(stream):
            self._tensors = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
        for tensor in tensors:
            tensor.record_stream(stream)
        self._arrived = stream.record_event()

    def result(self) -> list[NDArray[Any]]:
        if self._arrived:
            self._arrived.synchronize()
        return [tensor.numpy() for tensor in self._tensors]
