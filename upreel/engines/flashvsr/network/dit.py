"""The diffusion transformer, which predicts latents from noise and the projector's tokens in one pass.

Tokens are windows x 128 x D throughout. Layers are named as in the official checkpoint.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from upreel.engines.flashvsr.network.attention import Attend, attend_by_gathering
from upreel.engines.flashvsr.network.cache import SlabCache
from upreel.engines.flashvsr.network.rope import Rope, Rotation
from upreel.engines.flashvsr.network.windows import HEAD_WIDTH, SLAB_LATENTS, WindowGrid

LATENT_CHANNELS = 16
_TIMESTEP = 1000
_EPSILON = 1e-6


class DitSizes(NamedTuple):
    width: int
    blocks: int
    feed_forward_width: int
    time_features: int
    prompt_width: int


@dataclass
class DitPast:
    """The DiT's state for one stream. A step updates it in place."""

    grid: WindowGrid
    rope: Rope
    keys: SlabCache
    values: SlabCache
    slabs_done: int = 0


def _modulate(x: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, functional.layer_norm(x, x.shape[-1:], eps=_EPSILON), 1 + scale)


def _split_heads(x: Tensor) -> Tensor:
    return torch.unflatten(x, -1, (-1, HEAD_WIDTH))


def _two_layers(inputs: int, hidden: int, outputs: int, activation: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), activation, nn.Linear(hidden, outputs))


class Attention(nn.Module):
    """The layers around an attention. Queries and keys are normalised over all heads together."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.q, self.k, self.v, self.o = (nn.Linear(width, width) for _ in range(4))
        self.norm_q, self.norm_k = (nn.RMSNorm(width, eps=_EPSILON) for _ in range(2))

    def queries(self, x: Tensor) -> Tensor:
        return _split_heads(self.norm_q(self.q(x)))

    def keys(self, x: Tensor) -> Tensor:
        return _split_heads(self.norm_k(self.k(x)))

    def values(self, x: Tensor) -> Tensor:
        return _split_heads(self.v(x))


class PromptAttention(Attention):
    """Attention to the prompt, which never changes."""

    def condition(self, context: Tensor) -> None:
        self.prompt_keys = nn.Buffer(self.keys(context).transpose(1, 2), persistent=False)
        self.prompt_values = nn.Buffer(self.values(context).transpose(1, 2), persistent=False)
        del self.k, self.norm_k, self.v

    def forward(self, x: Tensor) -> Tensor:
        queries = self.queries(x).flatten(0, 1).transpose(0, 1)[None]
        attended = functional.scaled_dot_product_attention(queries, self.prompt_keys, self.prompt_values)
        output: Tensor = self.o(attended.transpose(1, 2).reshape(x.shape))
        return output


class Block(nn.Module):
    """One layer, in two halves that can each be compiled whole. Self-attention comes between them."""

    def __init__(self, sizes: DitSizes) -> None:
        super().__init__()
        self.modulation = nn.Parameter(torch.zeros(1, 6, sizes.width))
        self.self_attn = Attention(sizes.width)
        self.norm3 = nn.LayerNorm(sizes.width, eps=_EPSILON)
        self.cross_attn = PromptAttention(sizes.width)
        self.ffn = _two_layers(sizes.width, sizes.feed_forward_width, sizes.width, nn.GELU("tanh"))

    def condition(self, time_modulation: Tensor, context: Tensor) -> None:
        self.timed_modulation = nn.Buffer(self.modulation[0] + time_modulation, persistent=False)
        self.cross_attn.condition(context)

    def before_attention(self, x: Tensor, rotation: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        shift, scale = self.timed_modulation[:2].unbind()
        x, layers = _modulate(x, shift, scale), self.self_attn
        return rotation.apply(layers.queries(x)), rotation.apply(layers.keys(x)), layers.values(x)

    def after_attention(self, x: Tensor, attended: Tensor) -> Tensor:
        attention_gate, shift, scale, gate = self.timed_modulation[2:].unbind()
        x = torch.addcmul(x, attention_gate, self.self_attn.o(attended.flatten(-2)))
        x = x + self.cross_attn(self.norm3(x))
        return torch.addcmul(x, gate, self.ffn(_modulate(x, shift, scale)))


class Kernels(NamedTuple):
    """The three parts of a block. The defaults need no compiler and run on any device."""

    before_attention: Callable[[Block, Tensor, Rotation], tuple[Tensor, ...]] = Block.before_attention
    attend: Attend = attend_by_gathering
    after_attention: Callable[[Block, Tensor, Tensor], Tensor] = Block.after_attention


class Head(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulation = nn.Parameter(torch.zeros(1, 2, width))
        self.head = nn.Linear(width, 4 * LATENT_CHANNELS)

    def condition(self, time_embedding: Tensor) -> None:
        self.timed_modulation = nn.Buffer(self.modulation[0] + time_embedding, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.head(_modulate(x, *self.timed_modulation))
        return output


class Dit(nn.Module):
    def __init__(self, sizes: DitSizes) -> None:
        super().__init__()
        self.sizes, width = sizes, sizes.width
        self.patch_embedding = nn.Conv3d(LATENT_CHANNELS, width, (1, 2, 2))
        self.text_embedding = _two_layers(sizes.prompt_width, width, width, nn.GELU("tanh"))
        self.time_embedding = _two_layers(sizes.time_features, width, width, nn.SiLU())
        self.time_projection = nn.Sequential(nn.SiLU(), nn.Linear(width, 6 * width))
        self.blocks = cast(Sequence[Block], nn.ModuleList(Block(sizes) for _ in range(sizes.blocks)))
        self.head = Head(width)

    def condition(self, prompt: Tensor) -> None:
        """Precompute everything that depends only on the timestep and the prompt (1 x rows x prompt width).

        The layers that serve nothing else are then dropped, which frees a tenth of the weights.
        """
        like = self.patch_embedding.weight
        time = self.time_embedding(_time_features(self.sizes.time_features).to(like))
        time_modulation = self.time_projection(time).view(6, -1)
        context = self.text_embedding(prompt.to(like))
        for block in self.blocks:
            block.condition(time_modulation, context)
        self.head.condition(time)
        del self.text_embedding, self.time_embedding, self.time_projection

    def keep_blocks(self, count: int) -> None:
        self.blocks = self.blocks[:count]
        self.sizes = self.sizes._replace(blocks=len(self.blocks))

    def start(self, grid: WindowGrid, cached_slabs: int) -> DitPast:
        keys, values = (SlabCache(self.sizes.blocks, cached_slabs) for _ in range(2))
        return DitPast(grid, Rope(grid, self.patch_embedding.weight.device), keys, values)

    def forward(self, noise: Tensor, tokens: Tensor, past: DitPast, kernels: Kernels) -> Tensor:
        """One step. Noise and the result are latents x 16 x H/8 x W/8; tokens, latents x H/16 x W/16 x D."""
        slabs = range(past.slabs_done, past.slabs_done + len(noise) // SLAB_LATENTS)
        rotation = past.rope.of_slabs(slabs)

        x = past.grid.to_windows(self._embed(noise) + tokens)
        for number, block in enumerate(self.blocks):
            queries, keys, values = kernels.before_attention(block, x, rotation)
            keys, values = past.keys.extend(number, slabs, keys), past.values.extend(number, slabs, values)
            attended = kernels.attend(queries, keys, values, past.grid.select(queries, keys))
            x = kernels.after_attention(block, x, attended)
        past.slabs_done = slabs.stop

        velocity = past.grid.from_windows(self.head(x))
        return noise - rearrange(velocity, "t h w (y x c) -> t c (h y) (w x)", y=2, x=2)

    def _embed(self, noise: Tensor) -> Tensor:
        patches = rearrange(noise, "t c (h y) (w x) -> t h w (c y x)", y=2, x=2)
        return functional.linear(patches, self.patch_embedding.weight.flatten(1), self.patch_embedding.bias)


def _time_features(count: int) -> Tensor:
    half = count // 2
    angles = _TIMESTEP * 10000 ** (-torch.arange(half, dtype=torch.float64) / half)
    return torch.cat([angles.cos(), angles.sin()]).float()
