"""The tiny conditional decoder, which reads the source frames beside each latent.

Features are frames x C x h x w, channels last in memory. Layers are numbered as in the official checkpoint.
"""

from itertools import pairwise

import torch
from einops import rearrange
from torch import Tensor, nn

from upreel.engines.flashvsr.network.decoder import Decoder, DecoderCost, DecoderPast
from upreel.engines.flashvsr.network.dit import LATENT_CHANNELS
from upreel.engines.flashvsr.network.windows import LATENT_PIXELS
from upreel.imaging.clip import CLIP_FRAMES

_INPUT_CHANNELS = 3 * CLIP_FRAMES * LATENT_PIXELS**2 + LATENT_CHANNELS
_BLOCKS_PER_LEVEL = 3
_GROWTH_BY_LEVEL = (1, 2, 2)
_FULL_SIZE_FROM_LAYER = 21


def _conv(inputs: int, outputs: int, bias: bool = True) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=bias)


def _relu() -> nn.ReLU:
    return nn.ReLU(inplace=True)


class SoftClamp(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return 3 * torch.tanh(x / 3)


class MemoryBlock(nn.Module):
    """A residual block that sees each frame beside the one before it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.conv = nn.Sequential(
            _conv(2 * width, width), _relu(), _conv(width, width), _relu(), _conv(width, width)
        )

    def forward(self, x: Tensor, last: Tensor | None) -> tuple[Tensor, Tensor]:
        earlier = torch.cat([torch.zeros_like(x[:1]) if last is None else last, x[:-1]])
        return self.conv(torch.cat([x, earlier], 1)).add_(x).relu_(), x[-1:].clone()


class GrowTime(nn.Module):
    """Temporal upsampling: each input frame becomes `frames` frames."""

    def __init__(self, width: int, frames: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, frames * width, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        grown: Tensor = rearrange(self.conv(x), "t (later c) h w -> (t later) h w c", c=x.shape[1])
        return grown.contiguous().permute(0, 3, 1, 2)


class TinyDecoder(Decoder):
    def __init__(self, widths: tuple[int, ...]) -> None:
        """`widths` are the channels at an eighth, a quarter, half and all of the output's size."""
        super().__init__()
        first, last = widths[0], widths[-1]
        layers = [
            SoftClamp(),
            _conv(_INPUT_CHANNELS, first),
            _relu(),
            _conv(first, first, bias=False),
            _relu(),
        ]
        for (width, next_width), growth in zip(pairwise(widths), _GROWTH_BY_LEVEL, strict=True):
            layers += [MemoryBlock(width) for _ in range(_BLOCKS_PER_LEVEL)]
            layers += [
                nn.Upsample(scale_factor=2),
                GrowTime(width, growth),
                _conv(width, next_width, bias=False),
            ]
        layers += [_relu(), _conv(last, last, bias=False), _relu(), _conv(last, 3)]
        self.decoder = nn.Sequential(*layers)
        self.cost = self._measure_cost(widths)

        # A 1 x 1 convolution gives the same before an enlargement as after it, for a quarter of the work.
        for place in [place for place, layer in enumerate(layers) if isinstance(layer, GrowTime)]:
            layers[place - 1], layers[place] = layers[place], layers[place - 1]
        self._together, self._frame_by_frame = layers[:_FULL_SIZE_FROM_LAYER], layers[_FULL_SIZE_FROM_LAYER:]

    def forward(self, latent: Tensor, clip: Tensor, past: DecoderPast | None) -> tuple[Tensor, DecoderPast]:
        folded = rearrange(clip, "t c (h y) (w x) -> (c t y x) h w", y=LATENT_PIXELS, x=LATENT_PIXELS)
        x = torch.cat([folded, latent])[None].contiguous(memory_format=torch.channels_last)
        memories: DecoderPast = []
        for layer in self._together:
            if isinstance(layer, MemoryBlock):
                x, memory = layer(x, past[len(memories)] if past else None)
                memories.append(memory)
            else:
                x = layer(x)
        # A stream's first three frames only feed the memories.
        wanted = x if past else x[-1:]
        return torch.cat([self._finish(frame) for frame in wanted.split(1)]), memories

    def _finish(self, frame: Tensor) -> Tensor:
        """The layers at full size. They run frame by frame, which lowers the peak of memory."""
        for layer in self._frame_by_frame:
            frame = layer(frame)
        return frame

    def _measure_cost(self, widths: tuple[int, ...]) -> DecoderCost:
        area, frames = 1 / LATENT_PIXELS**2, 1.0
        state = multiply_adds = 0.0
        for layer in self.decoder:
            weights = sum(weight.numel() for weight in layer.parameters() if weight.ndim > 1)
            multiply_adds += weights * area * frames / CLIP_FRAMES
            if isinstance(layer, nn.Upsample):
                area *= 4
            elif isinstance(layer, GrowTime):
                frames *= layer.conv.out_channels / layer.conv.in_channels
            elif isinstance(layer, MemoryBlock):
                state += layer.width * area
        # The peak is in a memory block at half size or in the last layers, with the old memories still alive.
        return DecoderCost(state, state + 3 * max(widths[2:]) + _INPUT_CHANNELS / 16, multiply_adds)
