"""FlashVSR as an engine: its traits, its modes on each device, and its streams."""

import logging
from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn

from upreel.engines.flashvsr import cost
from upreel.engines.flashvsr.bicubic import resize_as_pillow
from upreel.engines.flashvsr.network.compiled import compiled_kernels
from upreel.engines.flashvsr.network.dit import Kernels
from upreel.engines.flashvsr.network.windows import WINDOW_PIXELS
from upreel.engines.flashvsr.stream import FIRST_STEP_FRAMES, STEP_FRAMES, FlashVsrStream, Networks
from upreel.engines.protocol import Engine, Memory, Mode, Stream, TileContext, Traits
from upreel.frames import Size
from upreel.imaging.devices import precisions
from upreel.models.flashvsr_options import FlashVsrOptions

log = logging.getLogger(__name__)

_TRIAL_BLOCKS = 2


class FlashVsrEngine(Engine):
    def __init__(self, networks: Networks, options: FlashVsrOptions) -> None:
        self._networks, self._options = networks, options
        self.kernels = Kernels()
        self.traits = Traits(
            name=f"flashvsr-{options.version}",
            scales=(),
            # Enough to fill the cache. Older frames still count a little, through each block's cached keys.
            lead_in=max(options.cached_slabs * STEP_FRAMES, FIRST_STEP_FRAMES),
            exact_lead_in=False,
            delay=FIRST_STEP_FRAMES,
            # A segment then has the slabs and the noise that the whole shot would.
            frame_alignment=STEP_FRAMES,
            # Each of two neighbours reaches half a window into the other, which wastes little on padding.
            tile_alignment=WINDOW_PIXELS // 2,
            overlap=WINDOW_PIXELS,
            bit_depth=8,
            color_fix=options.color_fix,
            multiply_adds=cost.multiply_adds(networks, options),
            invents_detail=True,
        )

    def networks(self) -> Mapping[str, nn.Module]:
        networks = self._networks
        return {"dit": networks.dit, "projector": networks.projector, "decoder": networks.decoder}

    def modes(self, device: torch.device) -> list[Mode]:
        dtypes = precisions(device, [torch.bfloat16, torch.float16], self._options.precision)
        compiled = [Mode(dtypes[0], compiled=True)] if device.type == "cuda" else []
        return [*compiled, *map(Mode, dtypes)]

    def trial_copy(self) -> Self:
        """Only the first blocks, which run the same kernels as the rest: all would take minutes on a CPU."""
        trial = super().trial_copy()
        trial._networks.dit.keep_blocks(_TRIAL_BLOCKS)
        return trial

    def place(self, device: torch.device, mode: Mode | None = None) -> None:
        super().place(device, mode)
        for network in self.networks().values():
            network.to(device, self.mode.dtype)
        for layer in self._networks.decoder.modules():
            if isinstance(layer, nn.Conv2d):
                layer.weight.data = layer.weight.contiguous(memory_format=torch.channels_last)
        self._networks.dit.condition(self._networks.prompt)
        if self.mode.compiled:
            self.kernels = compiled_kernels(self._stop_compiling)

    def _stop_compiling(self, cause: str) -> None:
        self.mode = self.mode._replace(compiled=False)
        log.warning("FlashVSR runs slower, uncompiled, since torch.compile failed: %s", cause)

    def prepare(self, clip: Tensor, output: Size) -> Tensor:
        return resize_as_pillow(clip, output)

    def memory(self, tile: Size, scale: int) -> Memory:
        return cost.stream_memory(self._networks, self._options, tile, self.mode.dtype)

    def open(self, context: TileContext) -> Stream:
        return FlashVsrStream(self._networks, self.kernels, self._options, context)
