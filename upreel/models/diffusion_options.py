"""The diffusion engine's model options, the published files that it needs, and how to recognise its own."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import model_validator

from upreel.errors import ModelError, OptionError
from upreel.models.model_options import PrecisionOptions, UserPath, number, word
from upreel.models.prompts import Prompt, embedding_files, parse_prompt, read_prompt_file
from upreel.models.published import Download
from upreel.models.weight_files import checkpoint_files, tensor_names

CLIP_MERGES = Download(
    "https://raw.githubusercontent.com/openai/CLIP/d05afc436d78f1c48dc0dbf8e5980a9d471f35f6/"
    "clip/bpe_simple_vocab_16e6.txt.gz",
    "924691ac288e54409236115652ad4aa250f48203de50a9e4722a6ecd48d6804a",
)
"""What CLIP's tokenizer is built from. No checkpoint holds it."""

OSEDIFF_ADAPTER = Download(
    "https://raw.githubusercontent.com/cswry/OSEDiff/fcc4f09c7ed66a9bc0ba9433940d76b343142426/"
    "preset/models/osediff.pkl",
    sha256=None,
    git_blob="bc84dc9729aa6173e8b1087977025a4fc566a5db",
)

_SDXL_LAYERS = re.compile(r"conditioner\.embedders\.|model\.diffusion_model\.label_emb\.0\.")
_IMG2IMG_ONLY = ("negative_prompt", "steps", "guidance", "noise", "prediction")


class OneStepOptions(PrecisionOptions):
    """The options that both recipes have."""

    prompt: str = ""
    prompts: UserPath = None
    """A file with a prompt for each shot."""
    embeddings: UserPath = None
    vae: UserPath = None
    clip: UserPath = None
    config: UserPath = None
    """A folder in diffusers' layout, for networks of other sizes than the official ones."""
    enlarge: Annotated[Literal["pixels", "bislerp"], word()] = "pixels"
    flicker_filter: Annotated[Literal["on", "off"], word({"true": "on", "false": "off"})] = "on"
    vae_tile: Annotated[int, number(int, 64, 16384)] = 1024

    def shot_prompts(self) -> list[Prompt]:
        """The prompt of each shot. The last also serves all later shots."""
        if self.prompts:
            return read_prompt_file(self.prompts, embedding_files(self.embeddings))
        return [self.parsed("prompt")]

    def parsed(self, key: str) -> Prompt:
        return parse_prompt(getattr(self, key), f"model-option {key}", embedding_files(self.embeddings))

    @model_validator(mode="after")
    def _check_prompts(self) -> Self:
        if self.prompt and self.prompts:
            raise OptionError("model-option prompts: give either prompt or prompts, not both")
        self.shot_prompts()
        return self


class Img2ImgOptions(OneStepOptions):
    negative_prompt: str = ""
    steps: Annotated[int, number(int, 1, 500)] = 20
    guidance: Annotated[float, number(float, 1, 30)] = 3.0
    noise: Annotated[float, number(float, 0, 1)] = 0.25
    """The share of the steps that run, and so how much noise is added first."""
    prediction: Annotated[
        Literal["epsilon", "v_prediction"] | None, word({"eps": "epsilon", "v": "v_prediction"})
    ] = None
    adapter: UserPath = None
    """An adapter in OSEDiff's format, which replaces img2img with its single step."""

    @model_validator(mode="after")
    def _check_recipe(self) -> Self:
        if self.adapter and (unused := [key for key in _IMG2IMG_ONLY if key in self.model_fields_set]):
            raise OptionError(
                f"model-option {unused[0]}: an adapter's single step has no use for it; leave it out"
            )
        if int(self.steps * self.noise) < 1:
            raise OptionError(
                f"model-option noise={self.noise:g}: that leaves none of {self.steps} steps to run; "
                "raise noise or steps"
            )
        self.parsed("negative_prompt")
        return self


def is_stable_diffusion(path: Path, tensor_names: Collection[str]) -> bool:
    return any(name.startswith("model.diffusion_model.input_blocks.") for name in tensor_names)


def diffusion_files(path: Path, options: OneStepOptions) -> list[Path]:
    files = checkpoint_files(path)
    if any(_SDXL_LAYERS.match(name) for file in files for name in tensor_names(file)):
        raise ModelError(f"{path}: is an SDXL checkpoint; use one of Stable Diffusion 1.x or 2.x")
    return files


def tokenizer_downloads(options: OneStepOptions) -> list[Download]:
    return [] if options.config and (options.config / "tokenizer").is_dir() else [CLIP_MERGES]
