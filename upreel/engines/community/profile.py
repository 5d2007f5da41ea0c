"""A network's arithmetic and memory per pixel, measured by tracing the operations of one small run."""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

# Convolution libraries reorder their operands in buffers that torch does not see.
_UNSEEN_MEMORY = 1.5


class Cost(NamedTuple):
    multiply_adds: int
    peak_bytes: int
    attends: bool
    """Whether it compares parts of the picture with each other, as transformers do."""


def measure_cost(network: Callable[[Tensor], Tensor], picture: Tensor) -> Cost:
    """Run `network` on one picture (1 x C x H x W), and give its cost for each of that picture's pixels."""
    with _Meter() as meter:
        network(picture)
    pixels = picture[0, 0].numel()
    return Cost(meter.multiply_adds // pixels, int(meter.peak_bytes * _UNSEEN_MEMORY / pixels), meter.attends)


class _Meter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.multiply_adds = self.peak_bytes = 0
        self.attends = False
        self._live = weakref.WeakSet[torch.UntypedStorage]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self._count(func.overloadpacket.__name__, args, result)
        operands = [value.untyped_storage() for value in args if isinstance(value, Tensor)]
        for value in result if isinstance(result, tuple | list) else [result]:
            # Views and results in place, such as a view of a weight, take no new memory.
            if isinstance(value, Tensor) and value.untyped_storage() not in operands:
                self._live.add(value.untyped_storage())
        self.peak_bytes = max(self.peak_bytes, sum(storage.nbytes() for storage in self._live))
        return result

    def _count(self, operation: str, operands: Any, result: Any) -> None:
        match operation:
            case "conv2d" | "linear":
                self.multiply_adds += result.numel() * operands[1][0].numel()
            case "conv_transpose2d":
                self.multiply_adds += operands[0].numel() * operands[1][0].numel()
            case "matmul" | "bmm":
                self.multiply_adds += result.numel() * operands[0].shape[-1]
                self.attends = True
            case "scaled_dot_product_attention":
                self.multiply_adds += 2 * result.numel() * operands[1].shape[-2]
                self.attends = True
            case "einsum":
                self.attends = True
