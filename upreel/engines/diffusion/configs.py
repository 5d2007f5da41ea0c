"""The sizes of Stable Diffusion's networks, which its checkpoints do not hold, and its noise schedule."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from upreel.errors import ModelError

Config = dict[str, Any]


class Configs(NamedTuple):
    """Arguments for diffusers' and transformers' classes, each named as its folder is in their layout."""

    unet: Config
    vae: Config
    text_encoder: Config
    scheduler: Config


_VAE = {
    "block_out_channels": (128, 256, 512, 512),
    "down_block_types": ("DownEncoderBlock2D",) * 4,
    "up_block_types": ("UpDecoderBlock2D",) * 4,
    "layers_per_block": 2,
}
_SCHEDULER = {
    "beta_schedule": "scaled_linear",
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "steps_offset": 1,
    "set_alpha_to_one": False,
}


def _clip(width: int, layers: int, activation: str) -> Config:
    return {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": width // 64,
        "hidden_act": activation,
    }


OFFICIAL = {
    1: Configs({"cross_attention_dim": 768}, _VAE, _clip(768, 12, "quick_gelu"), _SCHEDULER),
    2: Configs(
        {"cross_attention_dim": 1024, "attention_head_dim": (5, 10, 20, 20), "use_linear_projection": True},
        _VAE,
        _clip(1024, 23, "gelu"),
        _SCHEDULER,
    ),
}
"""By major version."""

VERSION_BY_PROMPT_WIDTH = {768: "Stable Diffusion 1.x", 1024: "Stable Diffusion 2.x", 2048: "SDXL"}


def read_configs(version: int, folder: Path | None) -> Configs:
    """The official configurations, except for those that `folder` has."""
    if folder is None:
        return OFFICIAL[version]
    files = {part: folder / part / "config.json" for part in Configs._fields}
    files["scheduler"] = folder / "scheduler" / "scheduler_config.json"
    found = {part: _read(file) for part, file in files.items() if file.is_file()}
    if not found and not (folder / "tokenizer").is_dir():
        raise ModelError(f"{folder}: has no unet/config.json or the like; give a folder in diffusers' layout")
    return OFFICIAL[version]._replace(**found)


def _read(file: Path) -> Config:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError, OSError):
        raise ModelError(
            f"{file}: is not a JSON configuration; copy it again from the model's maker"
        ) from None
