"""FlashVSR with random weights, at any size: in memory, or as a folder of files in the official formats."""

from typing import NamedTuple

import torch
from safetensors.torch import save_file

from upreel.engines.flashvsr import loading
from upreel.engines.flashvsr.engine import FlashVsrEngine
from upreel.engines.flashvsr.network.dit import Dit, DitSizes
from upreel.engines.flashvsr.network.projector import Projector
from upreel.engines.flashvsr.network.tiny_decoder import TinyDecoder
from upreel.engines.flashvsr.stream import Networks
from upreel.models.flashvsr_options import FlashVsrOptions


class Sizes(NamedTuple):
    dit: DitSizes
    prompt_rows: int
    projector: tuple[int, int]
    decoder: tuple[int, int, int, int]


TINY = Sizes(DitSizes(128, 2, 64, 16, 8), 4, (8, 8), (8, 8, 8, 8))
OFFICIAL = Sizes(DitSizes(1536, 30, 8960, 256, 4096), 512, (2048, 3072), (512, 256, 128, 128))


def randomised(build, device="cpu"):
    """A network whose every tensor matters, and whose signal neither dies nor grows from layer to layer."""
    with torch.device("meta"):
        network = build().requires_grad_(False)
    for name, weight in network.to_empty(device=device).named_parameters():
        if "norm" in name and not name.endswith("bias"):
            weight.normal_(1, 0.1)
        elif name.endswith("weight"):
            gain = 1.4 if weight.ndim == 4 else 1  # for the ReLUs after the decoder's convolutions
            weight.normal_(0, gain * weight[0].numel() ** -0.5)
        else:
            weight.normal_(0, 0.1)
    return network.eval()


def random_networks(sizes=TINY, device="cpu"):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        decoder = randomised(lambda: TinyDecoder(sizes.decoder), device)
        # Centred on grey, so that a clamp to [0, 1] hides little.
        decoder.decoder[-1].weight.mul_(0.02)
        decoder.decoder[-1].bias.fill_(0.5)
        return Networks(
            dit=randomised(lambda: Dit(sizes.dit), device),
            prompt=torch.randn(1, sizes.prompt_rows, sizes.dit.prompt_width, device=device),
            projector=randomised(lambda: Projector(*sizes.projector, sizes.dit.width), device),
            decoder=decoder,
        )


def random_engine(sizes=TINY, device="cpu", version="v1.1", **options):
    """An engine that is ready to open streams."""
    engine = FlashVsrEngine(random_networks(sizes, device), FlashVsrOptions(version=version, **options))
    engine.place(torch.device(device))
    return engine


def parse_options(typed):
    return FlashVsrOptions.parse("flashvsr", typed)


def load(folder, typed_options):
    return loading.load_folder(folder, parse_options(typed_options))


def write_tiny_flashvsr(folder):
    """Fill `folder` and return it. Nothing in it tells the version, so users of it must give one."""
    networks = random_networks()
    folder.mkdir(parents=True, exist_ok=True)
    save_file(networks.dit.state_dict(), folder / loading.DIT_FILE)
    torch.save(networks.prompt.bfloat16(), folder / loading.PROMPT_FILE)
    torch.save(networks.projector.bfloat16().state_dict(), folder / loading.PROJECTOR_FILE)
    torch.save(networks.decoder.state_dict(), folder / loading.DECODER_FILES["tiny"])
    return folder


def write_tiny_vae(folder):
    """Add a Wan VAE. Its tensors have diffusers' names, which the conversion from the official ones keeps."""
    from diffusers import AutoencoderKLWan

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        vae = randomised(lambda: AutoencoderKLWan(base_dim=4))
    torch.save(vae.state_dict(), folder / loading.DECODER_FILES["vae"])
    return vae
