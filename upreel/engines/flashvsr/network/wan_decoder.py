"""The decoder of the Wan 2.1 VAE, from diffusers, run one latent at a time. Needs the extra `vae`."""

from typing import Any

import torch
from diffusers import AutoencoderKLWan
from diffusers.loaders.single_file_utils import convert_wan_vae_to_diffusers
from torch import Tensor, nn

from upreel.engines.flashvsr.network.decoder import Decoder, DecoderCost, DecoderPast
from upreel.engines.strict_checkpoint import Checkpoint

_CACHED_LAYERS = 32


class WanDecoder(Decoder):
    def __init__(self, vae: Any) -> None:
        super().__init__()
        self.post_quant_conv, self.decoder = vae.post_quant_conv, vae.decoder
        self.mean = nn.Buffer(torch.tensor(vae.config.latents_mean).view(-1, 1, 1), persistent=False)
        self.std = nn.Buffer(torch.tensor(vae.config.latents_std).view(-1, 1, 1), persistent=False)
        # Every layer's width is a multiple of this one. The factors were counted on the official shapes.
        width = vae.config.base_dim
        self.cost = DecoderCost(24.7 * width + 1, 36 * width, 464 * width**2)

    def forward(self, latent: Tensor, clip: Tensor, past: DecoderPast | None) -> tuple[Tensor, DecoderPast]:
        # The VAE's own `decode` forgets its cache at every call, so it cannot stream. Its layers replace the
        # entries of this list as they go: a copy would keep a second cache alive, 4.7 kB for each pixel.
        cache = past or [None] * _CACHED_LAYERS
        x = self.post_quant_conv((latent * self.std + self.mean)[None, :, None])
        frames = self.decoder(x, feat_cache=cache, feat_idx=[0], first_chunk=past is None)
        return (frames[0].transpose(0, 1).float().clamp(-1, 1) + 1) / 2, cache


def load_wan_decoder(official: Checkpoint) -> WanDecoder:
    checkpoint = Checkpoint(official.path, {}, official.advice)
    for name, tensor in official.tensors.items():
        try:
            checkpoint.tensors.update(convert_wan_vae_to_diffusers({name: tensor}))
        except ValueError:
            raise official.refusal(f"tensor {name!r} is not part of the model") from None
    width = checkpoint.length("decoder.norm_out.gamma", "encoder.conv_in.bias", "encoder.conv_in.weight")
    return WanDecoder(checkpoint.fill(lambda: AutoencoderKLWan(base_dim=width)))
