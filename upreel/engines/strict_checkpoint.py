"""Filling a network with exactly one file's tensors, or naming the first that does not fit."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn

from upreel.errors import ModelError

_Network = TypeVar("_Network", bound=nn.Module)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    tensors: dict[str, Tensor]
    advice: str
    """What a refusal of the file tells the user to try."""

    def length(self, *names: str, axis: int = 0) -> int:
        """The length that most of these tensors have, so that `fill` reports only the odd one out."""
        shapes = [self.tensors[name].shape for name in names if name in self.tensors]
        if not shapes:
            raise self.refusal(f"tensor {names[0]} is missing")
        return statistics.mode(max(shape[axis], 1) if len(shape) > axis else 1 for shape in shapes)

    def fill(self, build: Callable[[], _Network]) -> _Network:
        """Build a network on the meta device, and assign these tensors to it without copying them."""
        with torch.device("meta"):
            network = build()
        if faults := self._faults(network.state_dict()):
            others = f", and {len(faults) - 1} more do not fit" if len(faults) > 1 else ""
            raise self.refusal(f"tensor {faults[0]}{others}")
        network.requires_grad_(False).eval().load_state_dict(self.tensors, assign=True)
        return network

    def refusal(self, cause: str) -> ModelError:
        return ModelError(f"{self.path}: {cause}; {self.advice}")

    def _faults(self, expected: dict[str, Tensor]) -> list[str]:
        faults = [f"{name} is missing" for name in expected if name not in self.tensors]
        for name, tensor in self.tensors.items():
            if name not in expected:
                faults.append(f"{name!r} is not part of the model")
            elif tensor.shape != expected[name].shape:
                faults.append(f"{name} has shape {list(tensor.shape)}, not {list(expected[name].shape)}")
            elif not tensor.is_floating_point():
                faults.append(f"{name} is {tensor.dtype}, not floating point")
        return faults
