"""The stacks of convolutions that the built-in networks are made of. Planes are N x C x H x W."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from upreel.imaging.loops import compiling, fixed_point, vectors

_LEAK = 0.1
_LARGEST = 128  # no value in `Layers` exceeds this, except on contrived pictures


class Layer(NamedTuple):
    weight: Tensor
    bias: Tensor
    padding: tuple[int, int]
    dilation: tuple[int, int]
    leak: float = 1.0
    """The slope of the leaky ReLU that follows: 0 is a ReLU, and 1 is none."""
    skips: bool = False
    """Whether its input is added to its result."""

    @classmethod
    def of(cls, module: nn.Module, leak: float = 1.0, *, skips: bool = False) -> "Layer":
        assert isinstance(module, nn.Conv2d) and module.bias is not None
        padding, dilation = (cast(tuple[int, int], each) for each in (module.padding, module.dilation))
        return cls(module.weight, module.bias, padding, dilation, leak, skips)

    def __call__(self, planes: Tensor) -> Tensor:
        result = functional.conv2d(planes, self.weight, self.bias, 1, self.padding, self.dilation)
        if self.leak != 1:
            result = functional.leaky_relu_(result, self.leak)
        return result + planes if self.skips else result


class Convolutions:
    """Layers that run in turn. The last must have no ReLU, and their weights must not change.

    A processor with AVX2 runs them in fixed point, which divides the range from `-largest` to `largest` into
    65,536 steps. A picture that leaves that range is done again in floats.
    """

    def __init__(self, layers: Sequence[Layer], largest: float) -> None:
        self.layers, self._unit = layers, np.float32(2**15 / largest)

    def __call__(self, planes: Tensor) -> Tensor:
        tensors = planes, *(layer.weight for layer in self.layers)
        if vectors.HAS_AVX2 and all(map(compiling.is_plain, tensors)):
            result, fits = self.in_fixed_point(planes)
            if fits:
                return result
        planes = planes.contiguous(memory_format=torch.channels_last)
        for layer in self.layers:
            planes = layer(planes)
        return planes

    def in_fixed_point(self, planes: Tensor) -> tuple[Tensor, bool]:
        """The result, and whether every value stayed in range."""
        records, weights, scales, biases = self._packed
        records, (rows, columns) = records.copy(), planes.shape[2:]
        for record in records:
            rows += 2 * record["above"] - (record["tall"] - 1) * record["step_down"]
            columns += 2 * record["left"] - (record["wide"] - 1) * record["step_across"]
            record["rows"], record["columns"] = rows, columns
        result = torch.empty(len(planes), len(self.layers[-1].weight), rows, columns)
        return result, all(
            fixed_point.run(
                each.contiguous().numpy(), self._unit, records, weights, scales, biases, into.numpy()
            )
            for each, into in zip(planes, result, strict=True)
        )

    @cached_property
    def _packed(self) -> tuple[NDArray[Any], ...]:
        """The layers' records, and all their weights, scales and biases."""
        paired = [each.weight.shape[2] == 2 and each.dilation[0] == 1 for each in self.layers]
        arrays = (each.weight.numpy() for each in self.layers)
        weights, scales = zip(*map(fixed_point.packed, arrays, paired), strict=True)
        biases = np.zeros(sum(map(len, scales)), np.float32)
        records, first_weight, first_output = np.empty(len(self.layers), fixed_point.LAYER), 0, 0
        for number, layer in enumerate(self.layers):
            outputs, inputs, tall, wide = layer.weight.shape
            kernel = -(-inputs // 2), len(scales[number]), tall, wide, *layer.padding, *layer.dilation
            records[number] = (
                *kernel,
                0,
                0,
                first_weight,
                first_output,
                layer.leak,
                layer.skips,
                paired[number],
            )
            biases[first_output : first_output + outputs] = layer.bias.numpy()
            first_weight, first_output = (
                first_weight + len(weights[number]),
                first_output + len(scales[number]),
            )
        return records, np.concatenate(weights), np.concatenate(scales), biases * self._unit


class Layers(nn.ModuleList):
    """Convolutions, with a leaky ReLU between each and the next."""

    def forward(self, features: Tensor) -> Tensor:
        is_learning = next(self.parameters()).requires_grad
        return (self._convolutions() if is_learning else self._frozen)(features).contiguous()

    @cached_property
    def _frozen(self) -> Convolutions:
        return self._convolutions()

    def _convolutions(self) -> Convolutions:
        *hidden, last = self
        return Convolutions([*(Layer.of(each, _LEAK) for each in hidden), Layer.of(last)], _LARGEST)
