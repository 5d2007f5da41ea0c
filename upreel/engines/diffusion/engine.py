"""Stable Diffusion as an engine: each frame is encoded to a latent, restored by a recipe, and decoded."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from upreel.engines.diffusion import flicker
from upreel.engines.diffusion.configs import VERSION_BY_PROMPT_WIDTH
from upreel.engines.diffusion.networks import LATENT_CHANNELS, LATENT_PIXELS
from upreel.engines.diffusion.recipes import Recipe, bislerp
from upreel.engines.diffusion.text import TextEncoder
from upreel.engines.lora import TEXT_ENCODER, Adapter
from upreel.engines.protocol import Engine, FrameByFrame, Memory, Mode, Stream, TileContext, Traits
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES, Box
from upreel.imaging.devices import precisions
from upreel.imaging.resample import resize
from upreel.models.diffusion_options import OneStepOptions

# The networks were trained on pictures of 512 or 768 pixels. With its margins, a tile is at most 768.
_LARGEST_TILE, _OVERLAP = 640, 128
_VAE_TILE_MULTIPLE = 32  # With other sizes, diffusers' tiled VAE returns a picture of the wrong size.
# Multiply-adds for each parameter and pixel, counted on the official networks at 512x512.
_UNET_WORK, _VAE_WORK = 0.0018, 0.082
# Values held at the peak for each pixel, in multiples of the width of the network's first level.
_UNET_PEAK, _VAE_PEAK = 2, 12


class DiffusionEngine(Engine):
    def __init__(
        self, unet: Any, vae: Any, text: TextEncoder, recipe: Recipe, options: OneStepOptions
    ) -> None:
        self._unet, self._vae, self._recipe, self._options = unet, vae, recipe, options
        self._text: TextEncoder | None = text
        self._prompts = options.shot_prompts()
        self._filters = options.flicker_filter == "on"
        vae.enable_tiling()
        vae.tile_sample_min_size = options.vae_tile // _VAE_TILE_MULTIPLE * _VAE_TILE_MULTIPLE
        vae.tile_latent_min_size = vae.tile_sample_min_size // LATENT_PIXELS
        work = _UNET_WORK * recipe.unet_passes * unet.num_parameters() + _VAE_WORK * vae.num_parameters()
        self.traits = Traits(
            f"Stable Diffusion {text.version}.x ({recipe.name})",
            scales=(1, 2, 3, 4) if options.enlarge == "bislerp" else (),
            lead_in=int(self._filters),
            delay=int(self._filters),
            tile_alignment=LATENT_PIXELS,
            overlap=_OVERLAP,
            largest_result=_LARGEST_TILE,
            bit_depth=8,
            color_fix="adain",
            multiply_adds=round(work),
            invents_detail=True,
            prompted_shots=len(self._prompts),
        )

    def networks(self) -> Mapping[str, nn.Module]:
        text = {TEXT_ENCODER: self._text.network} if self._text else {}
        return {"unet": self._unet, **text, "vae": self._vae}

    def adapt(self, adapter: Adapter) -> None:
        widths = {change.down.shape[-1] for name, change in adapter.changes.items() if _reads_prompt(name)}
        for width in widths - {self._unet.config.cross_attention_dim}:
            made_for = VERSION_BY_PROMPT_WIDTH.get(width, "another version of Stable Diffusion")
            raise ModelError(
                f"{adapter.path}: is a LoRA for {made_for}, and the model is {self.traits.name}; "
                "use one made for that version"
            )
        super().adapt(adapter)

    def modes(self, device: torch.device) -> list[Mode]:
        return [Mode(dtype) for dtype in precisions(device, [torch.float16], self._options.precision)]

    def trial_copy(self) -> Self:
        trial = super().trial_copy()
        del trial._prompts[1:]
        return trial

    def place(self, device: torch.device, mode: Mode | None = None) -> None:
        """Prompts are encoded here, with every LoRA merged. The text encoder is then freed."""
        super().place(device, mode)
        assert self._text
        distinct = list(dict.fromkeys(self._prompts))
        encoded = self._text.encode(map(self._recipe.prompts, distinct), device)
        self._conditioning, self._text = dict(zip(distinct, encoded, strict=True)), None
        # The VAE's activations can overflow float16.
        safe_for_vae = [] if self.mode == Mode() else [torch.bfloat16]
        for network, dtype in (
            (self._unet, self.mode.dtype),
            (self._vae, precisions(device, safe_for_vae)[0]),
        ):
            nn.Module.to(network, device, dtype)  # diffusers' own `to` logs a warning at any cast.

    def prepare(self, clip: Tensor, output: Size) -> Tensor:
        return clip if self.traits.scales else resize(clip, output, "bicubic").clamp(0, 1)

    def memory(self, tile: Size, scale: int) -> Memory:
        pixels = tile.times(scale).pixels
        vae_pixels = min(pixels, self._vae.tile_sample_min_size**2)
        unet = _UNET_PEAK * self._unet.config.block_out_channels[0] * pixels * self._unet.dtype.itemsize
        vae = _VAE_PEAK * self._vae.config.block_out_channels[0] * vae_pixels * self._vae.dtype.itemsize
        floats = 3 * 3 * CLIP_FRAMES + flicker.WORKING_VALUES * self._filters
        return Memory(4 * pixels * flicker.STATE_VALUES * self._filters, max(unet, vae) + 4 * pixels * floats)

    def open(self, context: TileContext) -> Stream:
        prompt = self._prompts[min(context.shot, len(self._prompts) - 1)]
        conditioning = self._conditioning[prompt].to(self.device, self.mode.dtype)
        in_latents = Box(*(-(-length // LATENT_PIXELS) for length in context.tile)).times(context.scale)
        # Every frame gets the noise of frame 0, so that a still scene stays still.
        noise = context.noise(0, LATENT_CHANNELS, in_latents)[None]
        restore = partial(self._restore, context.scale, conditioning, noise)
        stream = FrameByFrame(lambda clip: torch.cat([*map(restore, clip.split(1))]), context)
        return flicker.FlickerFilter(stream) if self._filters else stream

    def _restore(self, scale: int, conditioning: Tensor, noise: Tensor, picture: Tensor) -> Tensor:
        """1 x 3 x H x W in [0, 1]."""
        vae, (height, width) = self._vae, picture.shape[2:]
        padding = 0, -width % LATENT_PIXELS, 0, -height % LATENT_PIXELS
        padded = functional.pad(picture * 2 - 1, padding, "replicate").to(vae.dtype)
        # The distribution's mode, since a sample of it would add noise that no seed fixes.
        latent = vae.encode(padded).latent_dist.mode().float() * vae.config.scaling_factor
        if scale > 1:
            latent = bislerp(latent, scale)
        latent = self._recipe.restore(self._unet, latent, conditioning, noise)
        decoded: Tensor = vae.decode((latent / vae.config.scaling_factor).to(vae.dtype)).sample
        return (decoded[..., : height * scale, : width * scale].float() / 2 + 0.5).clamp_(0, 1)


def _reads_prompt(layer_name: str) -> bool:
    return layer_name.replace(".", "_").endswith("attn2_to_k")
