"""Choosing a device and a precision for it, measuring its memory, and copying to and from it."""

import ctypes
import logging
import platform
import re
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from upreel.errors import OptionError
from upreel.machine.capacity import CARDS, spare_host_bytes

log = logging.getLogger(__name__)

# Before these, a card has no tensor cores for the type, and torch emulates bfloat16 and will not compile it.
_FIRST_FAST_CAPABILITY = {torch.float16: (7, 0), torch.bfloat16: (8, 0)}

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -3, -4, -8


def list_devices() -> list[str]:
    """Every GPU that torch can use, or else the CPU. A warning names each GPU that it cannot."""
    problems = gpus()
    for name, problem in problems.items():
        if problem:
            log.warning("%s is not used: %s", name, problem)
    return [name for name, problem in problems.items() if not problem] or ["cpu"]


def choose_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    chosen = f"{name}:0" if name in CARDS else name
    if problem := gpus().get(chosen):
        raise OptionError(f"device {chosen}: {problem}")
    present = list_devices()
    if chosen not in ("auto", *present):
        choices = ", ".join(dict.fromkeys([*present, "cpu"]))
        raise OptionError(f"device {name!r} is not on this machine; choose from {choices}")
    return torch.device(present[0] if chosen == "auto" else chosen)


def gpus() -> dict[str, str | None]:
    """Each GPU of the kind that torch was built for, with any reason that it cannot be used."""
    kind = (torch.accelerator.current_accelerator() or torch.device("cpu")).type
    if kind not in CARDS:
        return {"mps": None} if torch.backends.mps.is_available() else {}
    with warnings.catch_warnings(action="ignore"):  # torch's own warnings about this run to many lines.
        indices = range(torch.accelerator.device_count())
        return {f"{kind}:{index}": _cuda_problem(index) if kind == "cuda" else None for index in indices}


def _cuda_problem(index: int) -> str | None:
    remedy = "install a build of torch for an older CUDA, from pytorch.org"
    # torch counts cards through the driver's management library, which answers even if CUDA will not start.
    if not torch.cuda.is_available():
        return f"its driver cannot start CUDA {torch.version.cuda}; update the driver, or {remedy}"
    if torch.version.hip:
        return None
    card = torch.cuda.get_device_capability(index)
    builds = [
        (kind, divmod(int(number), 10))
        for kind, number in re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    ]
    # Machine code runs on later cards of its own major version, and PTX on all later cards.
    if any(built <= card and (kind == "compute" or built[0] == card[0]) for kind, built in builds):
        return None
    if any(built < card for _, built in builds):
        remedy = "upgrade torch"
    name = torch.cuda.get_device_name(index)
    return f"torch {torch.__version__} has no code for the {name} (sm_{card[0]}{card[1]}); {remedy}"


def precisions(device: torch.device, safe: Sequence[torch.dtype], chosen: str = "auto") -> list[torch.dtype]:
    """The precisions to try: the user's choice or the first safe one that is fast here, and then float32."""
    if chosen == "auto":
        first = next((dtype for dtype in safe if _is_fast(dtype, device)), torch.float32)
    else:
        first = getattr(torch, chosen)
    return list(dict.fromkeys([first, torch.float32]))


def _is_fast(dtype: torch.dtype, device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= _FIRST_FAST_CAPABILITY[dtype]
    return device.type != "cpu"


def spare_bytes(device: torch.device, limit_bytes: int | None, weights_bytes: int) -> int:
    """The memory that streams may use on a device that already holds their weights."""
    if device.type in CARDS:
        module = torch.get_device_module(device)
        free = module.memory_reserved(device) - module.memory_allocated(device)
        try:
            free += module.mem_get_info(device)[0]
        except RuntimeError:  # An Intel GPU that shares the host's memory cannot tell.
            free += spare_host_bytes()
    elif device.type == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    else:
        free = spare_host_bytes()
    return int(free if limit_bytes is None else min(free, limit_bytes - weights_bytes))


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA raises a class of its own for this.
    said = isinstance(error, RuntimeError) and any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    )
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)


def keep_freed_memory(keep: bool = True) -> None:
    """Stop glibc handing each large tensor's pages back, only to fault them in again for the next frame.

    That is quicker, but the holes in the heap add a third to the memory that is in use.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, 0 if keep else 2**16)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 2**22)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1 if keep else 2**24)
        _GLIBC.mallopt(_M_ARENA_MAX, 1)  # Other threads' arenas would ignore these settings.


def release_memory(device: torch.device) -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
    if device.type != "cpu":
        # Not `torch.accelerator.empty_cache`, which raises on Apple's GPUs before torch 2.13.
        torch.get_device_module(device).empty_cache()


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type in CARDS else tensor.to(device)


@cache
def _copy_stream(device: torch.device) -> Any:
    return torch.get_device_module(device).Stream(device)


class HostCopy:
    """Tensors on their way to the host. A card copies them into pinned memory while it computes on."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        device = tensors[0].device
        self._arrived: Any = None
        if device.type not in CARDS:
            self._tensors = [tensor.cpu() for tensor in tensors]
            return
        module, stream = torch.get_device_module(device), _copy_stream(device)
        stream.wait_stream(module.current_stream(device))
        with module.stream(stream):
            self._tensors = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
        for tensor in tensors:
            tensor.record_stream(stream)
        # A blocking event sleeps. The default kind spins, on a core that the encoder needs.
        self._arrived = stream.record_event(module.Event(blocking=True) if device.type == "cuda" else None)

    def result(self) -> list[NDArray[Any]]:
        if self._arrived:
            self._arrived.synchronize()
        return [tensor.numpy() for tensor in self._tensors]
