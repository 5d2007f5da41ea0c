"""FlashVSR as an engine: its traits, its precision on each device, and its streams."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from upreel.engines.flashvsr import cost
from upreel.engines.flashvsr.bicubic import resize_as_pillow
from upreel.engines.flashvsr.network.compiled import compiled_kernels
from upreel.engines.flashvsr.network.dit import Kernels
from upreel.engines.flashvsr.network.windows import WINDOW_PIXELS
from upreel.engines.flashvsr.stream import FIRST_STEP_FRAMES, STEP_FRAMES, FlashVsrStream, Networks
from upreel.engines.protocol import Engine, Memory, Stream, TileContext, Traits
from upreel.frames import Size
from upreel.models.flashvsr_options import FlashVsrOptions


class FlashVsrEngine(Engine):
    def __init__(self, networks: Networks, options: FlashVsrOptions) -> None:
        self._networks, self._options = networks, options
        self._dtype = torch.float32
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
        )

    def networks(self) -> Mapping[str, nn.Module]:
        networks = self._networks
        return {"dit": networks.dit, "projector": networks.projector, "decoder": networks.decoder}

    def place(self, device: torch.device, dtype: torch.dtype | None = None) -> None:
        """The precision is float32 on a CPU and bfloat16 elsewhere, unless `dtype` is given."""
        super().place(device)
        self._dtype = dtype or (torch.float32 if device.type == "cpu" else torch.bfloat16)
        for network in self.networks().values():
            network.to(device, self._dtype)
        for layer in self._networks.decoder.modules():
            if isinstance(layer, nn.Conv2d):
                layer.weight.data = layer.weight.contiguous(memory_format=torch.channels_last)
        self._networks.dit.condition(self._networks.prompt)
        if device.type == "cuda":
            self.kernels = compiled_kernels()

    def prepare(self, clip: Tensor, output: Size) -> Tensor:
        return resize_as_pillow(clip, output)

    def memory(self, tile: Size, scale: int) -> Memory:
        return cost.stream_memory(self._networks, self._options, tile, self._dtype)

    def open(self, context: TileContext) -> Stream:
        return FlashVsrStream(self._networks, self.kernels, self._options, context)
