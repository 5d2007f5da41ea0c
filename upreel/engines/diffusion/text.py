"""From parsed prompts to the conditioning that the UNet attends to."""

import gzip
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from compel import Compel
from compel.prompt_parser import Conjunction, FlattenedPrompt, Fragment
from tokenizers.pre_tokenizers import ByteLevel
from torch import Tensor, nn
from transformers import CLIPTokenizer

from upreel.engines.checkpoints import read_saved
from upreel.engines.diffusion.configs import VERSION_BY_PROMPT_WIDTH
from upreel.errors import ModelError
from upreel.models.prompts import Prompt

_MERGES = 48_894
_CHUNK_TOKENS = 77


@dataclass
class TextEncoder:
    network: Any
    tokenizer_path: Path
    """diffusers' folder, or the published list of merges."""
    version: int
    embeddings: Mapping[str, Tensor]
    """The vectors (count x width) of each embedding that a prompt uses."""

    @torch.no_grad()
    def encode(self, groups: Iterable[tuple[Prompt, ...]], device: torch.device) -> list[Tensor]:
        """For each group, its prompts x tokens x width, on the host. Over 75 tokens are encoded in chunks."""
        tokenizer = load_tokenizer(self.tokenizer_path, self.version)
        spellings = {
            name: self._add_embedding(tokenizer, vectors) for name, vectors in self.embeddings.items()
        }
        compel = Compel(tokenizer, self.network.to(device, torch.float32), truncate_long_prompts=False)

        def encode_one(prompt: Prompt) -> Tensor:
            fragments = [
                Fragment(spellings[text] if is_embedding else text, weight)
                for text, weight, is_embedding in prompt
            ]
            conjunction = Conjunction([FlattenedPrompt(fragments or [Fragment("")])])
            conditioning: Tensor = compel.build_conditioning_tensor_for_conjunction(conjunction)[0]
            return conditioning

        padded = (
            compel.pad_conditioning_tensors_to_same_length([*map(encode_one, group)]) for group in groups
        )
        return [torch.cat(group).cpu() for group in padded]

    def _add_embedding(self, tokenizer: Any, vectors: Tensor) -> str:
        """Give each vector a new token, and return the text that spells them."""
        layers, first = self.network.embeddings, len(tokenizer)
        tokens = [f"<|vector{first + number}|>" for number in range(len(vectors))]
        tokenizer.add_tokens(tokens)
        known = layers.token_embedding.weight[:first]
        layers.token_embedding = nn.Embedding.from_pretrained(torch.cat([known, vectors.to(known)]))
        return " ".join(tokens)


def load_tokenizer(path: Path, version: int) -> Any:
    if path.is_dir():
        try:
            return CLIPTokenizer.from_pretrained(path, local_files_only=True, model_max_length=_CHUNK_TOKENS)
        except Exception:  # The tokenizers library raises a bare Exception.
            raise ModelError(
                f"{path}: holds no CLIP tokenizer; copy it again from the model's maker"
            ) from None
    lines = gzip.decompress(path.read_bytes()).decode().split("\n")[1 : _MERGES + 1]
    merges = [tuple(line.split()) for line in lines if line]
    letters = sorted(ByteLevel.alphabet())
    word_ends = [f"{letter}</w>" for letter in letters]
    tokens = [*letters, *word_ends, *map("".join, merges), "<|startoftext|>", "<|endoftext|>"]
    return CLIPTokenizer(
        vocab={token: number for number, token in enumerate(tokens)},
        merges=merges,
        model_max_length=_CHUNK_TOKENS,
        pad_token="!" if version == 2 else "<|endoftext|>",
    )


def read_embedding(file: Path, width: int) -> Tensor:
    """A textual inversion's vectors, count x width, from any of the ways that trainers save them."""
    saved = read_saved(file)
    if isinstance(saved, Mapping):
        saved = saved.get("string_to_param", saved)
    candidates = saved.values() if isinstance(saved, Mapping) else [saved]
    tensors = [each for each in candidates if isinstance(each, Tensor)]
    if len(tensors) != 1 or tensors[0].ndim not in (1, 2) or not tensors[0].isfinite().all():
        raise ModelError(
            f"{file}: is not an embedding for Stable Diffusion 1.x or 2.x; take it out of the prompt"
        )
    if (found := tensors[0].shape[-1]) != width:
        made_for = VERSION_BY_PROMPT_WIDTH.get(found, "another model")
        raise ModelError(f"{file}: is an embedding for {made_for}; use one made for this model's version")
    return tensors[0].detach().reshape(-1, width)
