"""The DiT's blocks through torch.compile: fused norms and RoPE, and block-sparse attention."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

import torch
from torch.nn.attention.flex_attention import flex_attention

from upreel.engines.flashvsr.network.attention import attend_by_flex
from upreel.engines.flashvsr.network.dit import Kernels

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# A size of tile takes two shapes, the first step's and the others', and a worker meets many sizes.
_MOST_SHAPES = 128


def compiled_kernels(on_failure: Callable[[str], None]) -> Kernels:
    """Kernels that compile on first use, which needs Triton and a C compiler.

    If one fails, `on_failure` is told the cause, and from then on all three run uncompiled.
    """
    plain, failed = Kernels(), False

    def or_else(
        fast: Callable[_Arguments, _Result], slow: Callable[_Arguments, _Result]
    ) -> Callable[_Arguments, _Result]:
        def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
            nonlocal failed
            if not failed:
                try:
                    return fast(*args, **kwargs)
                except torch.OutOfMemoryError:
                    raise
                except Exception as error:  # Compilers fail in many ways; a bug of ours recurs in `slow`.
                    failed = True
                    on_failure(str(error).strip().partition("\n")[0])
            return slow(*args, **kwargs)

        return run

    return Kernels(
        or_else(_compile(plain.before_attention), plain.before_attention),
        or_else(partial(attend_by_flex, kernel=_compile(flex_attention)), plain.attend),
        or_else(_compile(plain.after_attention), plain.after_attention),
    )


def _compile(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    # With `fullgraph`, a failure raises. Without, it would run FlexAttention on a dense matrix of scores.
    compiled = torch.compile(function, fullgraph=True, dynamic=False)

    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with torch._dynamo.config.patch(recompile_limit=_MOST_SHAPES):
            return compiled(*args, **kwargs)

    return run
