"""Making a community network faster without changing what it computes."""

from typing import Any

import torch
from spandrel import ImageModelDescriptor
from torch import nn


def _foldable(model: nn.Module) -> list[tuple[str, Any]]:
    """SPAN's blocks. Each folds its training branches into one convolution, `eval_conv`, at every call."""
    return [(name, block) for name, block in model.named_modules() if type(block).__name__ == "Conv3XC"]


def clear_folded_layers(model: nn.Module) -> None:
    """Zero the stale folded weights that a checkpoint holds, so that they collect only a LoRA's changes."""
    for _, block in _foldable(model):
        block.eval_conv.weight.zero_()


def fold_layers(model: nn.Module) -> None:
    """Fold the training branches once and for all."""
    for name, block in _foldable(model):
        changes = block.eval_conv.weight.clone()
        block.update_params()
        block.eval_conv.weight.add_(changes)
        model.set_submodule(name, block.eval_conv)


def tune(network: ImageModelDescriptor[nn.Module]) -> torch.memory_format:
    """Prepare a network for the device that it is on, and return the layout that its input should have."""
    network.model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return torch.channels_last
