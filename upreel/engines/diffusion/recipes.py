"""The two ways to restore a latent (1 x 4 x h x w, float32): OSEDiff's single step, and img2img."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import torch
from diffusers import DDIMScheduler
from torch import Tensor

from upreel.engines.checkpoints import read_saved
from upreel.engines.diffusion.configs import Config
from upreel.engines.lora import Adapter
from upreel.errors import ModelError
from upreel.models.prompts import Prompt

_LAST_TIMESTEP = 999
_LAST_SIGNAL_POWER = 0.00466010  # The schedule's cumulative product of alphas at that timestep.
_OSEDIFF_ALPHA = 8  # peft's default, which OSEDiff trained with and does not store.


class Recipe(Protocol):
    name: ClassVar[str]

    @property
    def unet_passes(self) -> int: ...

    def prompts(self, positive: Prompt) -> tuple[Prompt, ...]:
        """The prompts whose encodings `restore` takes as its conditioning."""

    def restore(self, unet: Any, latent: Tensor, conditioning: Tensor, noise: Tensor) -> Tensor: ...


class OneStep:
    """The source's latent stands in for the noisiest one, so no noise is added."""

    name: ClassVar[str] = "OSEDiff"
    unet_passes = 1

    def prompts(self, positive: Prompt) -> tuple[Prompt, ...]:
        return (positive,)

    def restore(self, unet: Any, latent: Tensor, conditioning: Tensor, noise: Tensor) -> Tensor:
        predicted = _predict(unet, latent, _LAST_TIMESTEP, conditioning)
        return (latent - math.sqrt(1 - _LAST_SIGNAL_POWER) * predicted) / math.sqrt(_LAST_SIGNAL_POWER)


@dataclass(frozen=True)
class Img2Img:
    """Add a little noise, and remove it by the last few of `steps` DDIM steps, with guidance."""

    name: ClassVar[str] = "img2img"
    schedule: Config
    steps: int
    steps_run: int
    guidance: float
    negative: Prompt

    @property
    def unet_passes(self) -> int:
        return self.steps_run * len(self.prompts(()))

    def prompts(self, positive: Prompt) -> tuple[Prompt, ...]:
        return (positive,) if self.guidance == 1 else (self.negative, positive)

    def restore(self, unet: Any, latent: Tensor, conditioning: Tensor, noise: Tensor) -> Tensor:
        scheduler = DDIMScheduler.from_config(self.schedule | {"clip_sample": False})
        scheduler.set_timesteps(self.steps)
        timesteps = scheduler.timesteps[-self.steps_run :]
        latent = scheduler.add_noise(latent, noise, timesteps[:1])
        for timestep in timesteps.tolist():
            predicted = _predict(unet, latent, timestep, conditioning)
            guided = predicted[:1].lerp(predicted[-1:], self.guidance)
            latent = scheduler.step(guided, timestep, latent).prev_sample
        return latent


def _predict(unet: Any, latent: Tensor, timestep: int, conditioning: Tensor) -> Tensor:
    """The UNet's prediction for each prompt. Only this runs in half precision."""
    batch = latent.to(conditioning.dtype).expand(len(conditioning), -1, -1, -1)
    predicted: Tensor = unet(batch, timestep, conditioning).sample
    return predicted.float()


def merge_osediff_adapter(file: Path, unet: Any, vae: Any) -> None:
    """The file holds a new first layer for the UNet, and named LoRAs for the UNet and the VAE's encoder."""
    saved: Any = read_saved(file)
    try:
        parts = {unet: dict(saved["state_dict_unet"]), vae: dict(saved["state_dict_vae"])}
        first_layer = {name: parts[unet].pop(f"conv_in.base_layer.{name}") for name in ("weight", "bias")}
        unet.conv_in.load_state_dict(first_layer, assign=True)
    except (LookupError, TypeError, ValueError, RuntimeError):
        raise ModelError(
            f"{file}: is not an OSEDiff adapter for this model; give a plain LoRA to --lora"
        ) from None
    for network, tensors in parts.items():
        for factors in _by_adapter_name(tensors):
            Adapter.of(file, factors, _OSEDIFF_ALPHA).merge_into({"": network})


def _by_adapter_name(tensors: Mapping[str, Tensor]) -> list[dict[str, Tensor]]:
    """Keys end in `.lora_A.NAME.weight`, and one layer may have a LoRA under more than one name."""
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        groups[key.removesuffix(".weight").rpartition(".")[2]][key] = tensor
    return list(groups.values())


def bislerp(latent: Tensor, scale: int) -> Tensor:
    """Enlarge a latent, turning each channel vector towards its neighbour's and mixing their lengths."""
    return _slerp_across(_slerp_across(latent, scale).mT, scale).mT


def _slerp_across(latent: Tensor, scale: int) -> Tensor:
    width = latent.shape[-1]
    places = ((torch.arange(width * scale, device=latent.device) + 0.5) / scale - 0.5).clamp(0, width - 1)
    left, share = places.long(), places.frac()
    first, second = latent[..., left], latent[..., (left + 1).clamp(max=width - 1)]
    one, other = (torch.nn.functional.normalize(vectors, dim=1) for vectors in (first, second))
    cosine = (one * other).sum(1, keepdim=True)
    angle = cosine.clamp(-1, 1).acos()
    direction = (torch.sin((1 - share) * angle) * one + torch.sin(share * angle) * other) / angle.sin()
    length = first.norm(dim=1, keepdim=True).lerp(second.norm(dim=1, keepdim=True), share)
    # Parallel and opposite vectors span no plane to turn in.
    turned = torch.where(cosine < 1e-5 - 1, first.lerp(second, share), direction * length)
    return torch.where(cosine > 1 - 1e-5, first, turned)
