"""Compiling a loop, and running it in place of its torch twin."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
import torch
from numba import extending
from numpy.typing import NDArray
from torch import Tensor

from upreel.imaging.loops.internals import NO_REFERENCE_COUNTS, cache_on_disk

Floats = NDArray[np.float32]
Loop = TypeVar("Loop", bound=Callable[..., Any])
Arguments = ParamSpec("Arguments")

# No fast-math flag may be on. A loop is optimised anew inside each caller, and a process runs the copy
# that it loaded first. If the copies could round differently, so could two workers.
_ARITHMETIC: dict[str, Any] = {"error_model": "numpy"}
_allowed = ContextVar("loops_allowed", default=True)


def compiled(loop: Loop) -> Loop:
    """Compile a loop on first use. It runs on one core without the GIL, and nothing checks its indices."""
    dispatcher = numba.njit(nogil=True, **_ARITHMETIC)(loop)
    cache_on_disk(dispatcher)
    return cast(Loop, dispatcher)


def inlined(loop: Loop) -> Loop:
    """Inline a function into the loops that call it, so that its values stay in registers.

    It may not make an array, or a view of one.
    """
    return cast(Loop, numba.njit(forceinline=True, **_ARITHMETIC, **NO_REFERENCE_COUNTS)(loop))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Replace each call, in a loop, by the instructions that it emits. Its first argument is Numba's own."""
    return extending.intrinsic(definition)


def on_cpu(
    loop: Callable[..., NDArray[Any]],
) -> Callable[[Callable[Arguments, Tensor]], Callable[Arguments, Tensor]]:
    """Run `loop` in place of a torch function, with the same arguments, wherever its tensors allow."""

    def decorate(twin: Callable[Arguments, Tensor]) -> Callable[Arguments, Tensor]:
        @wraps(twin)
        def either(*arguments: Arguments.args, **named: Arguments.kwargs) -> Tensor:
            if not all(is_plain(each) for each in arguments if isinstance(each, Tensor)):
                return twin(*arguments, **named)
            arrays = (each.contiguous().numpy() if isinstance(each, Tensor) else each for each in arguments)
            return torch.from_numpy(loop(*arrays, **named))

        return either

    return decorate


def is_plain(tensor: Tensor) -> bool:
    """Whether a loop can take it: float32 on the CPU, with no gradient to record."""
    return tensor.is_cpu and tensor.dtype == torch.float32 and not tensor.requires_grad and _allowed.get()


@contextmanager
def without_loops() -> Iterator[None]:
    """Run the torch twins, for work so small that compiling its loops would take longer."""
    token = _allowed.set(False)
    try:
        yield
    finally:
        _allowed.reset(token)
