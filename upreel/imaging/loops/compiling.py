"""Compiling a loop, and running it in place of its torch twin."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray
from torch import Tensor

Floats = NDArray[np.float32]
Loop = TypeVar("Loop", bound=Callable[..., Any])
Arguments = ParamSpec("Arguments")

_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_NO_REFERENCE_COUNTS: dict[str, Any] = {"_nrt": False}


def compiled(loop: Loop) -> Loop:
    """It runs on one core, and lets other threads run. Nothing checks its indices.

    Of the fast-math flags only fused multiply-add is on, since loops must still be able to test for NaN.
    The machine code is cached until the loop's own file changes, even if it calls a loop in another file.
    """
    jit = numba.njit(nogil=True, **_ARITHMETIC)(loop)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles for itself.
        jit.enable_caching()
    return cast(Loop, jit)


def inlined(loop: Loop) -> Loop:
    """A part of other loops, whose values then stay in registers."""
    return cast(Loop, numba.njit(inline="always")(loop))


def merged(loop: Loop) -> Loop:
    """Likewise, but compiled once for all its callers. It may not make an array, or a view of one."""
    return cast(Loop, numba.njit(forceinline=True, **_ARITHMETIC, **_NO_REFERENCE_COUNTS)(loop))


def instructions(writer: Callable[..., Any]) -> Callable[..., Any]:
    """A call to it, in a loop, becomes the instructions that it writes. Its first argument is Numba's own."""
    return intrinsic(writer)


def splat(builder: Any, number: Any, width: int) -> Any:
    """Write the instructions that put a number in every lane of a register."""
    first = builder.insert_element(ir.VectorType(number.type, width)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))


def llvm_call(builder: Any, name: str, result: ir.VectorType, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def on_cpu(
    loop: Callable[..., NDArray[Any]],
) -> Callable[[Callable[Arguments, Tensor]], Callable[Arguments, Tensor]]:
    """Use `loop` for float32 on the host, where no gradient is needed. It takes the same arguments."""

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
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.int64) and not tensor.requires_grad
