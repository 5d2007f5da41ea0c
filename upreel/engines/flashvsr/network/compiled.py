"""The DiT's blocks through torch.compile: fused norms and RoPE, and block-sparse attention."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import ParamSpec, TypeVar

import torch
from torch.nn.attention.flex_attention import flex_attention

from upreel.engines.flashvsr.network.attention import attend_by_flex
from upreel.engines.flashvsr.network.dit import Kernels

log = logging.getLogger(__name__)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# A size of tile takes two shapes, the first step's and the others', and a worker meets many sizes.
_MOST_SHAPES = 128


def compiled_kernels() -> Kernels:
    """Kernels that compile on first use. One that cannot, for want of Triton or a C compiler, gives way."""
    plain = Kernels()
    warn = cache(_warn)
    return Kernels(
        _or_else(_compile(plain.before_attention), plain.before_attention, warn),
        _or_else(partial(attend_by_flex, kernel=_compile(flex_attention)), plain.attend, warn),
        _or_else(_compile(plain.after_attention), plain.after_attention, warn),
    )


def _compile(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    # With `fullgraph`, a failure raises. Without, it would run FlexAttention on a dense matrix of scores.
    compiled = torch.compile(function, fullgraph=True, dynamic=False)

    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with torch._dynamo.config.patch(recompile_limit=_MOST_SHAPES):
            return compiled(*args, **kwargs)

    return run


def _or_else(
    fast: Callable[_Arguments, _Result], plain: Callable[_Arguments, _Result], warn: Callable[[str], None]
) -> Callable[_Arguments, _Result]:
    failed = False

    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        nonlocal failed
        if not failed:
            try:
                return fast(*args, **kwargs)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # Compilers fail in many ways; a fault of ours recurs in `plain`.
                failed = True
                warn(str(error).strip().partition("\n")[0])
        return plain(*args, **kwargs)

    return run


def _warn(cause: str) -> None:
    log.warning("FlashVSR runs slower, uncompiled, since torch.compile failed: %s", cause)
