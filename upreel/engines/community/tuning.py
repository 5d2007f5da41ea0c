"""Making a community network faster, with no change to its result but in rounding."""

from functools import partial
from typing import Any

import torch
from spandrel import ImageModelDescriptor
from torch import Tensor, nn
from torch.nn import functional

from upreel.imaging.cores import in_spans
from upreel.imaging.loops import vectors, winograd
from upreel.imaging.loops.compiling import is_plain

# Outside these limits, the transforms and the threads cost as much as Winograd's method saves.
_FEWEST_CHANNELS, _MOST_KERNELS, _FEWEST_PIXELS = 32, 2**15, 2**14


def _foldable(model: nn.Module) -> list[tuple[str, Any]]:
    """SPAN's blocks. Each folds its training branches into one convolution, `eval_conv`, at every call."""
    return [(name, block) for name, block in model.named_modules() if type(block).__name__ == "Conv3XC"]


def clear_folded_layers(model: nn.Module) -> None:
    """Zero the stale folded weights that a checkpoint holds, so that they collect only a LoRA's changes."""
    for _, block in _foldable(model):
        block.eval_conv.weight.zero_()


def fold_layers(model: nn.Module) -> None:
    """Fold the training branches once, instead of at every call."""
    for name, block in _foldable(model):
        changes = block.eval_conv.weight.clone()
        block.update_params()
        block.eval_conv.weight.add_(changes)
        model.set_submodule(name, block.eval_conv)


class Tuned:
    """A network laid out for the device and precision that it is in. It takes and gives float32."""

    def __init__(self, network: ImageModelDescriptor[nn.Module]) -> None:
        self._network, self._dtype = network, network.dtype
        self._layout = torch.contiguous_format
        # Channels last spares every convolution two reorderings, but a network may assume the usual layout.
        self._lay_out(torch.channels_last)
        try:
            self(torch.zeros(1, network.input_channels, 16, 16, device=network.device))
        except RuntimeError:
            self._lay_out(torch.contiguous_format)
            return
        if network.device.type == "cpu" and vectors.HAS_AVX2:
            for layer in network.model.modules():
                if type(layer) is nn.Conv2d and _suits_winograd(layer):
                    layer.forward = partial(_by_winograd, layer)  # type: ignore[method-assign]

    def _lay_out(self, layout: torch.memory_format) -> None:
        self._layout = layout
        for weight in self._network.model.parameters():
            if weight.ndim == 4:
                weight.data = weight.to(memory_format=layout)

    def __call__(self, picture: Tensor) -> Tensor:
        # A copy, since some networks change their input in place.
        return self._network(picture.to(self._dtype, memory_format=self._layout, copy=True)).float()


def _suits_winograd(layer: nn.Conv2d) -> bool:
    geometry = layer.kernel_size, layer.padding, layer.stride, layer.dilation, layer.groups
    return (
        geometry == ((3, 3), (1, 1), (1, 1), (1, 1), 1)
        and layer.padding_mode == "zeros"
        and min(layer.in_channels, layer.out_channels) >= _FEWEST_CHANNELS
        and layer.in_channels * layer.out_channels <= _MOST_KERNELS
    )


def _by_winograd(layer: nn.Conv2d, features: Tensor) -> Tensor:
    """What the layer gives, in the channels-last layout."""
    outputs, (count, inputs, height, width) = layer.out_channels, features.shape
    if height * width < _FEWEST_PIXELS or not is_plain(features):
        return nn.Conv2d.forward(layer, features)
    # Transformed weights are four times as large, and cost less to make again than to keep.
    kernels = functional.pad(layer.weight.permute(2, 3, 1, 0), (0, -outputs % vectors.WIDTH)).reshape(9, -1)
    weights = (torch.from_numpy(winograd.KERNEL_TO_POINTS) @ kernels).unflatten(1, (inputs, -1)).numpy()
    bias = (torch.zeros(outputs) if layer.bias is None else layer.bias).numpy()
    result = torch.empty(count, height, width, outputs)
    blocks = winograd.count_blocks(height) * winograd.count_blocks(width)
    for picture, into in zip(features.permute(0, 2, 3, 1).contiguous().numpy(), result.numpy(), strict=True):
        in_spans(partial(winograd.convolve, picture, weights, bias, into), blocks)
    return result.permute(0, 3, 1, 2)
