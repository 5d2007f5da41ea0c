"""Making a community network faster without changing what it computes."""

from functools import partial
from typing import Any

import torch
from spandrel import ImageModelDescriptor
from torch import Tensor, nn

_WIDE_CHANNELS = 48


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
        if network.device.type == "cpu" and self._dtype == torch.float32 and _use_nnpack(network.model):
            return
        # Channels last spares every convolution two reorderings, but a network may assume the usual layout.
        self._lay_out(torch.channels_last)
        try:
            self(torch.zeros(1, network.input_channels, 16, 16, device=network.device))
        except RuntimeError:
            self._lay_out(torch.contiguous_format)

    def _lay_out(self, layout: torch.memory_format) -> None:
        self._layout = layout
        for weight in self._network.model.parameters():
            if weight.ndim == 4:
                weight.data = weight.to(memory_format=layout)

    def __call__(self, picture: Tensor) -> Tensor:
        # A copy, since some networks change their input in place.
        return self._network(picture.to(self._dtype, memory_format=self._layout, copy=True)).float()


def _use_nnpack(model: nn.Module) -> bool:
    """Give a network that is nearly all wide 3x3 convolutions to NNPACK, and return whether it was one.

    With AVX2, torch's copy of NNPACK runs such a layer in two thirds of the time, but torch picks it only for
    large batches. It has no AVX-512 kernels, so there the default is faster.
    """
    if torch.backends.cpu.get_cpu_capability() != "AVX2" or not torch.backends.nnpack.is_available():
        return False
    wide = [layer for layer in model.modules() if type(layer) is nn.Conv2d and _is_wide_and_plain(layer)]
    if sum(layer.weight.numel() for layer in wide) < 0.9 * sum(map(torch.numel, model.parameters())):
        return False
    for layer in wide:
        layer.forward = partial(_convolve_by_nnpack, layer)  # type: ignore[method-assign]
    return True


def _is_wide_and_plain(layer: nn.Conv2d) -> bool:
    geometry = layer.kernel_size, layer.padding, layer.stride, layer.dilation, layer.groups
    is_plain = geometry == ((3, 3), (1, 1), (1, 1), (1, 1), 1) and layer.padding_mode == "zeros"
    return is_plain and min(layer.in_channels, layer.out_channels) >= _WIDE_CHANNELS


def _convolve_by_nnpack(layer: nn.Conv2d, features: Tensor) -> Tensor:
    return torch._nnpack_spatial_convolution(features, layer.weight, layer.bias, [1, 1])
