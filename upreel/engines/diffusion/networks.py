"""Stable Diffusion's three networks, built by diffusers and transformers from a single file's tensors.

diffusers' own `from_single_file` asks the hub for configurations and passes over missing tensors. So only its
key conversion is used, which is not public.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from diffusers.loaders import single_file_utils as conversion
from torch import Tensor
from transformers import CLIPTextConfig, CLIPTextModel

from upreel.engines.diffusion.configs import OFFICIAL, Config
from upreel.engines.strict_checkpoint import Checkpoint
from upreel.errors import ModelError

LATENT_CHANNELS = 4
LATENT_PIXELS = 8

_UNET, _OPEN_CLIP = "model.diffusion_model.", "cond_stage_model.model."
_OTHER_INPUTS = {9: "an inpainting", 8: "an instruction-editing", 7: "an upscaler's", 5: "a depth-guided"}


def major_version(file: Checkpoint) -> int:
    """Version 2 has a wider text encoder, which it stores under OpenCLIP's names."""
    widths = {tensor.shape[-1:] for name, tensor in file.tensors.items() if "attn2.to_k" in name}
    is_wide = (OFFICIAL[2].unet["cross_attention_dim"],) in widths
    return 2 if is_wide or any(name.startswith(_OPEN_CLIP) for name in file.tensors) else 1


def load_unet(file: Checkpoint, config: Config) -> Any:
    if kind := _OTHER_INPUTS.get(file.length(f"{_UNET}input_blocks.0.0.weight", axis=1)):
        raise ModelError(
            f"{file.path}: is {kind} checkpoint, which needs more than a picture; use a plain one"
        )
    # Given everything, the conversion would warn that it leaves out a trainer's averaged weights.
    tensors = {name: tensor for name, tensor in file.tensors.items() if name.startswith(_UNET)}
    return _load(
        file,
        lambda: UNet2DConditionModel.from_config(config),
        lambda unet: conversion.convert_ldm_unet_checkpoint(tensors, unet.config),
    )


def load_vae(file: Checkpoint, config: Config) -> Any:
    """From a whole checkpoint, or from a VAE alone under either the original names or diffusers'."""
    if not any("quant_conv." in name for name in file.tensors):
        raise ModelError(f"{file.path}: holds no VAE; give one with --model-option vae=FILE")

    def convert(vae: Any) -> Mapping[str, Tensor]:
        if not any(name.startswith("encoder.down_blocks.") for name in file.tensors):
            return dict(conversion.convert_ldm_vae_checkpoint(file.tensors, vae.config))
        # Files from early versions of diffusers have other names for the attention's layers.
        return dict(vae._fix_state_dict_keys_on_load(dict(file.tensors)))

    return _load(file, lambda: AutoencoderKL.from_config(config), convert)


def load_text_encoder(file: Checkpoint, config: Config) -> Any:
    """From a whole checkpoint, or from CLIP alone under transformers' names."""
    if not any("token_embedding." in name for name in file.tensors):
        raise ModelError(f"{file.path}: holds no text encoder; give one with --model-option clip=FILE")

    def convert(encoder: Any) -> Mapping[str, Tensor]:
        if any(name.startswith(_OPEN_CLIP) for name in file.tensors):
            tensors = conversion.convert_open_clip_checkpoint(encoder, file.tensors)
        else:
            tensors = conversion.convert_ldm_clip_checkpoint(file.tensors) or file.tensors
        # Version 2 stores one layer more than it runs.
        unused = (
            rf"position_ids|_projection|logit_scale|vision_model|layers\.{encoder.config.num_hidden_layers}\."
        )
        return {
            name.removeprefix("text_model."): tensor
            for name, tensor in tensors.items()
            if not re.search(unused, name)
        }

    encoder = _load(file, lambda: text_encoder_for(config), convert)
    # This buffer is in no checkpoint's tensors, so it was left on the meta device.
    encoder.embeddings.position_ids = torch.arange(encoder.config.max_position_embeddings)[None]
    return encoder


def text_encoder_for(config: Config) -> Any:
    return CLIPTextModel(CLIPTextConfig.from_dict(config))


def _load(file: Checkpoint, build: Callable[[], Any], convert: Callable[[Any], Mapping[str, Tensor]]) -> Any:
    try:
        with torch.device("meta"):
            network = build()
    except Exception as error:  # A configuration's wrong value can fail in any layer's constructor.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"model-option config: it describes no network ({cause}); check the folder"
        ) from None
    try:
        converted = convert(network)
    except (LookupError, AttributeError) as error:  # The conversion reads some tensors unchecked.
        raise file.refusal(f"a tensor of its {type(network).__name__} is missing ({error})") from None
    tensors = {name: tensor for name, tensor in converted.items() if tensor is not None}
    return replace(file, tensors=tensors).fill(lambda: network)
