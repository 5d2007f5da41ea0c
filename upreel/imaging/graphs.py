"""Replaying a function as a CUDA graph, which launches all of its kernels for the cost of one."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakSet

import torch
from torch import Tensor

log = logging.getLogger(__name__)

# The first call also fills caches, which may not happen during a capture. A short shot would not repay one.
_PLAIN_CALLS = 2
_living: WeakSet[Any] = WeakSet()


class _Captured(NamedTuple):
    replay: Callable[[], object]
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]


class Graphed:
    """A function of tensors alone. It may not change them, read them on the host, or upload anything.

    The first shapes to come several times in a row are captured. Other shapes, and other devices, take the
    plain path, as does everything if the capture fails.
    """

    def __init__(self, function: Callable[..., Sequence[Tensor]]) -> None:
        self._function, self._calls = function, 0
        self._shapes: list[torch.Size] = []
        self._captured: _Captured | None = None

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if not _can_capture(inputs[0].device):
            return self._function(*inputs)
        shapes = [each.shape for each in inputs]
        if self._calls <= _PLAIN_CALLS:
            self._calls, self._shapes = 1 + self._calls * (shapes == self._shapes), shapes
            if self._calls > _PLAIN_CALLS:
                self._captured = _captured(self._function, [each.clone() for each in inputs])
        if not self._captured or shapes != self._shapes:
            return self._function(*inputs)
        for held, given in zip(self._captured.inputs, inputs, strict=True):
            held.copy_(given)
        self._captured.replay()
        # Graphs share their memory, so the next replay of any of them may overwrite these.
        return [each.clone() for each in self._captured.outputs]


def _can_capture(device: torch.device) -> bool:
    return device.type == "cuda" and not torch.is_grad_enabled()


def _captured(function: Callable[..., Sequence[Tensor]], inputs: Sequence[Tensor]) -> _Captured | None:
    """Not with `torch.cuda.graph`, which would wait for the device, collect garbage and empty its cache."""
    try:
        graph, other = torch.cuda.CUDAGraph(), next(iter(_living), None)
        with torch.cuda.stream(_capture_stream(inputs[0].device)):
            graph.capture_begin(other.pool() if other else None, capture_error_mode="thread_local")
            try:
                outputs = function(*inputs)
            finally:
                graph.capture_end()
    except RuntimeError as error:
        log.debug("no CUDA graph: %s", error)
        return None
    _living.add(graph)
    return _Captured(graph.replay, inputs, outputs)


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
