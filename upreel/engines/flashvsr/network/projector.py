"""The causal projector, which turns a clip of four frames into one grid of tokens."""

import math
from typing import NamedTuple

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from upreel.engines.flashvsr.network.windows import TOKEN_PIXELS

FOLDED_CHANNELS = 3 * TOKEN_PIXELS**2
_KERNEL = (4, 3, 3)


class ProjectorPast(NamedTuple):
    """The last two frames that each stage was given, 2 x C x h x w."""

    folded: Tensor
    hidden: Tensor


class ChannelNorm(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(channels, 1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        """... x C"""
        unit = functional.normalize(x.float(), dim=-1) * math.sqrt(len(self.gamma))
        return unit.to(x.dtype) * self.gamma.flatten()


class Projector(nn.Module):
    def __init__(self, first_width: int, second_width: int, token_width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv3d(FOLDED_CHANNELS, first_width, _KERNEL)
        self.norm1 = ChannelNorm(first_width)
        self.conv2 = nn.Conv3d(first_width, second_width, _KERNEL)
        self.norm2 = ChannelNorm(second_width)
        self.linear_layers = nn.Sequential(nn.Linear(second_width, token_width))

    def forward(self, clip: Tensor, past: ProjectorPast | None) -> tuple[Tensor, ProjectorPast]:
        """4 x 3 x H x W in [-1, 1] -> H/16 x W/16 x D. A clip that is given no past serves as its own."""
        folded = functional.pixel_unshuffle(clip, TOKEN_PIXELS)
        frames = torch.cat([past.folded if past else folded[2:], folded])
        # The kernel moves two frames at a time.
        pair = [_stage(self.conv1, self.norm1, frames[first : first + 4]) for first in (0, 2)]
        hidden = rearrange(pair, "t h w c -> t c h w")
        features = _stage(self.conv2, self.norm2, torch.cat([past.hidden if past else hidden, hidden]))
        return self.linear_layers(features), ProjectorPast(folded[2:].clone(), hidden)


def _stage(conv: nn.Conv3d, norm: ChannelNorm, frames: Tensor) -> Tensor:
    """4 x C x h x w -> h x w x C'.

    The convolution is written as one matrix product, which GPUs run far faster than a 3-D kernel this wide.
    """
    stacked = functional.pad(rearrange(frames, "t c h w -> (c t) h w"), [1] * 4, mode="replicate")
    convolved = functional.linear(functional.unfold(stacked, 3).T, conv.weight.flatten(1), conv.bias)
    return functional.silu(norm(convolved)).view(*frames.shape[2:], -1)
