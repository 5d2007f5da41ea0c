"""Making a community network faster without changing what it computes."""

from functools import partial
from typing import Any

import torch
from spandrel import ImageModelDescriptor
from spandrel.architectures.Compact import Compact
from torch import Tensor, nn

from upreel.engines.community.winograd import Stack, is_stack

# A clip keeps four cores busy with stacks. With many more, direct convolutions on all of them are faster.
_MOST_THREADS_FOR_STACKS = 6


def stacks_are_faster() -> bool:
    """On AMD's processors, torch's convolutions use AVX-512 but its matrix products do not."""
    cpu = torch.cpu.get_capabilities()
    has_slow_products = "AMD" in cpu["cpu_name"] and cpu.get("avx512_f")
    return torch.get_num_threads() <= _MOST_THREADS_FOR_STACKS and not has_slow_products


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


class Tuned:
    """A network made ready for the device and precision that it is in. It takes and gives float32."""

    def __init__(self, network: ImageModelDescriptor[nn.Module]) -> None:
        self._network, self.dtype = network, network.dtype
        may_stack = network.device.type == "cpu" and self.dtype == torch.float32 and stacks_are_faster()
        # Channels last spares every convolution two reorderings, but a network may assume the usual order.
        self._lay_out(torch.channels_last)
        try:
            self(torch.zeros(1, network.input_channels, 16, 16, device=network.device))
        except RuntimeError:
            self._lay_out(torch.contiguous_format)
        self.has_stacks = may_stack and _install_stacks(network.model)
        if self.has_stacks:
            self._layout = torch.contiguous_format

    def _lay_out(self, layout: torch.memory_format) -> None:
        self._layout = layout
        for weight in self._network.model.parameters():
            if weight.ndim == 4:
                weight.data = weight.to(memory_format=layout)

    def __call__(self, picture: Tensor) -> Tensor:
        # A copy, since some networks change their input in place.
        return self._network(picture.to(self.dtype, memory_format=self._layout, copy=True)).float()


def _install_stacks(model: nn.Module) -> bool:
    """Put a `Stack` in place of each run of plain layers, as in Compact and DnCNN. True if there were any."""
    if isinstance(model, Compact) and is_stack(list(model.body)):
        model.forward = partial(_run_compact, Stack(list(model.body), model.upscale))  # type: ignore[method-assign]
        return True
    runs = [run for run in model.modules() if type(run) is nn.Sequential and is_stack(list(run))]
    for run in runs:
        stack = Stack(list(run))
        del run[:]
        run.append(stack)
    return bool(runs)


def _run_compact(stack: Stack, pictures: Tensor) -> Tensor:
    """Compact adds its input, enlarged by repeating pixels. Only one pass here is at the output's size."""
    result: Tensor = stack(pictures)
    height, width = pictures.shape[2:]
    rows = pictures.repeat_interleave(result.shape[3] // width, dim=3)
    result.unflatten(2, (height, -1)).add_(rows[:, :, :, None])
    return result
