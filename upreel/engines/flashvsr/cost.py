"""The memory and arithmetic that FlashVSR takes, worked out from its networks' sizes."""

import math

import torch

from upreel.engines.flashvsr.network.windows import (
    FIRST_STEP_SLABS,
    HEAD_WIDTH,
    SLAB_LATENTS,
    TOKEN_PIXELS,
    WINDOW_PIXELS,
    WINDOW_TOKENS,
    key_windows_per_query,
    padded_size,
)
from upreel.engines.flashvsr.stream import FIRST_STEP_FRAMES, Networks
from upreel.engines.protocol import Memory
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES
from upreel.models.flashvsr_options import FlashVsrOptions

_TOKENS_PER_PIXEL = 1 / TOKEN_PIXELS**2  # in one latent
_SLAB_TOKENS_PER_PIXEL = SLAB_LATENTS * _TOKENS_PER_PIXEL
_MOST_WAITING_FRAMES = FIRST_STEP_FRAMES + 2 * CLIP_FRAMES
# Scores, probabilities and the lists of kept windows, for each pair of windows in each head.
_BYTES_PER_PAIR = 32
# For the workspaces of cuDNN and cuBLAS, and the allocator's rounding.
_WORKING_MARGIN = 1.15


def stream_memory(networks: Networks, options: FlashVsrOptions, tile: Size, dtype: torch.dtype) -> Memory:
    pixels = padded_size(tile).pixels
    rope_bytes = _SLAB_TOKENS_PER_PIXEL * HEAD_WIDTH / 2 * torch.int64.itemsize
    local_mask_bytes = (pixels / WINDOW_PIXELS**2) ** 2
    state = pixels * (_state_values(networks, options) * dtype.itemsize + rope_bytes) + local_mask_bytes

    slabs_seen = options.cached_slabs + 1
    pairs = max(FIRST_STEP_SLABS**2, slabs_seen) * local_mask_bytes * networks.dit.sizes.width / HEAD_WIDTH
    working = pixels * _working_values(networks, slabs_seen) * dtype.itemsize + pairs * _BYTES_PER_PAIR
    return Memory(math.ceil(state), math.ceil(working * _WORKING_MARGIN))


def _state_values(networks: Networks, options: FlashVsrOptions) -> float:
    """The values that a stream keeps between steps, per pixel."""
    sizes, first_stage = networks.dit.sizes, networks.projector.conv1
    cache = 2 * (sizes.blocks * options.cached_slabs + 1) * sizes.width * _SLAB_TOKENS_PER_PIXEL
    projector = 2 * (first_stage.in_channels + first_stage.out_channels) * _TOKENS_PER_PIXEL
    return cache + projector + networks.decoder.cost.state_values + 3 * _MOST_WAITING_FRAMES


def _working_values(networks: Networks, slabs_seen: int) -> float:
    """Per pixel, at the peak of any step. The first step has three times the tokens of the rest."""
    sizes, stages = networks.dit.sizes, (networks.projector.conv1, networks.projector.conv2)
    first_step_tokens = FIRST_STEP_SLABS * _SLAB_TOKENS_PER_PIXEL
    # A stage's input is copied once for each of the kernel's nine places, and three times on the way there.
    projector = 12 * CLIP_FRAMES * max(stage.in_channels for stage in stages) * _TOKENS_PER_PIXEL
    # Two hidden layers beside the tokens, queries and so on; or those and the float32 products of RoPE.
    block = max(2 * sizes.feed_forward_width + 8 * sizes.width, 14 * sizes.width) * first_step_tokens
    # Keys and values, joined where the cache wraps round and then gathered.
    attention = (4 * slabs_seen + 8) * sizes.width * _SLAB_TOKENS_PER_PIXEL
    # The step's frames, as they are decoded and again in float32.
    decoder = networks.decoder.cost.working_values + 3 * 3 * FIRST_STEP_FRAMES
    return max(projector, block, attention, decoder) + sizes.width * first_step_tokens


def multiply_adds(networks: Networks, options: FlashVsrOptions) -> int:
    """Per pixel and frame, in steps after the first, on a picture large enough to spend the whole budget."""
    sizes, projector = networks.dit.sizes, networks.projector
    keys_seen = key_windows_per_query(options.sparse_ratio) * WINDOW_TOKENS + networks.prompt.shape[1]
    # Six square layers around the two attentions, two feed-forward, and attention's own two products.
    block = sizes.width * (6 * sizes.width + 2 * sizes.feed_forward_width + 2 * keys_seen)
    # The first stage runs twice for a token, and the rest once.
    projection = projector.conv1.weight.numel() + sum(weight.numel() for weight in projector.parameters())
    per_token = sizes.blocks * block + projection
    return round(per_token * _TOKENS_PER_PIXEL / CLIP_FRAMES + networks.decoder.cost.multiply_adds)
