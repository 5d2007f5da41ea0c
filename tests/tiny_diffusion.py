"""Stable Diffusion with tiny random networks: diffusers' own pipeline, and a single-file checkpoint."""

import re

import torch
from diffusers import AutoencoderKL, DDIMScheduler, StableDiffusionImg2ImgPipeline, UNet2DConditionModel
from tokenizers.pre_tokenizers import ByteLevel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

from tests.networks import save

WIDTH = 16
_LEVELS = 4  # of the VAE

_UNET_NAMES = {
    r"time_embedding\.linear_(\d)": lambda m: f"time_embed.{2 * int(m[1]) - 2}",
    r"^conv_in": "input_blocks.0.0",
    r"^conv_norm_out": "out.0",
    r"^conv_out": "out.2",
    r"(resnets\.\d)\.norm1": r"\1.in_layers.0",
    r"\.conv1": ".in_layers.2",
    r"(resnets\.\d)\.norm2": r"\1.out_layers.0",
    r"\.conv2": ".out_layers.3",
    r"time_emb_proj": "emb_layers.1",
    r"conv_shortcut": "skip_connection",
    r"down_blocks\.0\.downsamplers\.0\.conv": "input_blocks.2.0.op",
    r"up_blocks\.0\.upsamplers\.0": "output_blocks.1.1",
    r"down_blocks\.(\d)\.(\w+)\.0": lambda m: f"input_blocks.{2 * int(m[1]) + 1}.{int(m[2] != 'resnets')}",
    r"up_blocks\.(\d)\.(\w+)\.(\d)": lambda m: (
        f"output_blocks.{2 * int(m[1]) + int(m[3])}.{int(m[2] != 'resnets')}"
    ),
    r"mid_block\.resnets\.(\d)": lambda m: f"middle_block.{2 * int(m[1])}",
    r"mid_block\.attentions\.0": "middle_block.1",
    r"^": "model.diffusion_model.",
}
_VAE_NAMES = {
    r"down_blocks": "down",
    r"up_blocks\.(\d)": lambda m: f"up.{_LEVELS - 1 - int(m[1])}",
    r"mid_block\.resnets\.(\d)": lambda m: f"mid.block_{int(m[1]) + 1}",
    r"mid_block\.attentions\.0": "mid.attn_1",
    r"resnets": "block",
    r"samplers\.0": "sample",
    r"group_norm": "norm",
    r"to_out\.0": "proj_out",
    r"\.to_": ".",
    r"conv_norm_out": "norm_out",
    r"^": "first_stage_model.",
}
_OPEN_CLIP_NAMES = {
    r"embeddings\.position_embedding\.weight": "positional_embedding",
    r"^embeddings\.": "",
    r"final_layer_norm": "ln_final",
    r"encoder\.layers": "transformer.resblocks",
    r"layer_norm": "ln_",
    r"fc1": "c_fc",
    r"fc2": "c_proj",
    r"self_attn": "attn",
    r"qkv_proj\.": "in_proj_",
    r"^": "cond_stage_model.model.",
}


def tiny_pipeline(version):
    torch.manual_seed(version)
    letters = sorted(ByteLevel.alphabet())
    tokens = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    text = CLIPTextConfig(
        vocab_size=len(tokens),
        hidden_size=WIDTH,
        intermediate_size=WIDTH,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=512,
        eos_token_id=513,
    )
    pipeline = StableDiffusionImg2ImgPipeline(
        unet=UNet2DConditionModel(
            block_out_channels=(16, 32),
            sample_size=64,
            layers_per_block=1,
            down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
            up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
            cross_attention_dim=WIDTH,
            attention_head_dim=2,
            norm_num_groups=4,
            use_linear_projection=version == 2,
        ).eval(),
        vae=AutoencoderKL(
            block_out_channels=(8,) * _LEVELS,
            down_block_types=("DownEncoderBlock2D",) * _LEVELS,
            up_block_types=("UpDecoderBlock2D",) * _LEVELS,
            norm_num_groups=2,
        ).eval(),
        text_encoder=CLIPTextModel(text).eval(),
        tokenizer=CLIPTokenizer(
            vocab={token: number for number, token in enumerate(tokens)},
            merges=[],
            model_max_length=77,
            pad_token="!" if version == 2 else "<|endoftext|>",
        ),
        scheduler=DDIMScheduler(
            beta_schedule="scaled_linear",
            beta_start=0.00085,
            beta_end=0.012,
            steps_offset=1,
            clip_sample=False,
            set_alpha_to_one=False,
        ),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def single_file_tensors(pipeline, version):
    vae = _renamed(pipeline.vae.state_dict(), _VAE_NAMES)
    tensors = _renamed(pipeline.unet.state_dict(), _UNET_NAMES)
    tensors |= {name: each[..., None, None] if each.ndim == 2 else each for name, each in vae.items()}
    text = dict(pipeline.text_encoder.state_dict())
    if version == 1:
        text["embeddings.position_ids"] = torch.arange(77)[None]
        return tensors | _renamed(text, {"^": "cond_stage_model.transformer.text_model."})
    for name in [name for name in text if "q_proj" in name]:
        fused = [text.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        text[name.replace("q_proj", "qkv_proj")] = torch.cat(fused)
    # OpenCLIP has a last layer, which Stable Diffusion does not run.
    text |= {name.replace(".1.", ".2."): each + 1 for name, each in text.items() if ".1." in name}
    return tensors | _renamed(text, _OPEN_CLIP_NAMES)


def _renamed(tensors, rules):
    for pattern, replacement in rules.items():
        tensors = {re.sub(pattern, replacement, name): tensor for name, tensor in tensors.items()}
    return tensors


def write_tiny_diffusion(folder, version=1):
    """Returns the checkpoint, and the model options that it needs."""
    pipeline = tiny_pipeline(version)
    for part in ("unet", "vae", "scheduler"):
        getattr(pipeline, part).save_config(folder / "config" / part)
    pipeline.text_encoder.config.save_pretrained(folder / "config" / "text_encoder")
    pipeline.tokenizer.save_pretrained(folder / "config" / "tokenizer")
    checkpoint = save(single_file_tensors(pipeline, version), folder / "sd.safetensors")
    return str(checkpoint), {"config": str(folder / "config")}
