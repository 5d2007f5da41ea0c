"""FlashVSR's model options, and the official names of the files that they choose among."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal

from upreel.models.model_options import PrecisionOptions, number, word
from upreel.models.weight_files import checkpoint_files

DIT_FILE = "diffusion_pytorch_model_streaming_dmd.safetensors"
PROJECTOR_FILE = "LQ_proj_in.ckpt"
PROMPT_FILE = "posi_prompt.pth"
DECODER_FILES = {"tiny": "TCDecoder.ckpt", "vae": "Wan2.1_VAE.pth"}
V1_1_PROJECTOR_SHA256 = "d6d011cdaaba6a52645086caa08fa04124e746f6ca568140a24007591142bfd2"

Version = Literal["v1.1", "v1"]


class FlashVsrOptions(PrecisionOptions):
    """The defaults are the official settings."""

    version: Annotated[Version | None, word({"1": "v1", "1.0": "v1", "v1.0": "v1", "1.1": "v1.1"})] = None
    decoder: Annotated[Literal["tiny", "vae"], word({"full": "vae"})] = "tiny"
    sparse_ratio: Annotated[float, number(float, 0.001, 1000)] = 2.0
    local_range: Annotated[int, number(int, 1, 255)] = 11
    kv_ratio: Annotated[int, number(int, 1, 32)] = 3
    color_fix: Annotated[Literal["adain", "wavelet", "none"], word()] = "adain"

    @property
    def cached_slabs(self) -> int:
        """The first step makes three slabs and no step drops more than one, so at least two stay cached."""
        return max(self.kv_ratio, 2)


def is_flashvsr(path: Path, tensor_names: Collection[str]) -> bool:
    """One official file in a folder is enough, so that the loader can name those that are missing."""
    return any((path / name).is_file() for name in (DIT_FILE, PROJECTOR_FILE, DECODER_FILES["tiny"]))


def flashvsr_files(folder: Path, options: FlashVsrOptions) -> list[Path]:
    """The folder's weights without the unused decoder, which may be a Git LFS pointer."""
    unused = {name for decoder, name in DECODER_FILES.items() if decoder != options.decoder}
    return [file for file in checkpoint_files(folder) if file.name not in unused]
