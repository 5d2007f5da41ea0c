"""Small random community networks, saved as their makers would save them, and ways to run an engine."""

import spandrel
import torch
from safetensors.torch import save_file
from spandrel.architectures import ESRGAN, PLKSR, SPAN, Compact, DnCNN, SwinIR

from upreel.engines.loader import load_engine
from upreel.engines.protocol import TileContext
from upreel.frames import Size
from upreel.imaging.clip import Box

BUILDERS = {
    "compact": lambda **given: Compact.Compact(**{"num_feat": 8, "num_conv": 2, "upscale": 2} | given),
    "span": lambda: SPAN.SPAN(num_in_ch=3, num_out_ch=3, feature_channels=6, upscale=2, norm=False),
    "esrgan": lambda: ESRGAN.ESRGAN(in_nc=12, num_filters=4, num_blocks=1, scale=4, shuffle_factor=2),
    "dncnn": lambda: DnCNN.DnCNN(nc=8, nb=17, act_mode="R"),
    "plksr": lambda: PLKSR.RealPLKSR(dim=16, n_blocks=1, upscaling_factor=2),
    "swinir": lambda: SwinIR.SwinIR(
        embed_dim=12, depths=[2], num_heads=[2], window_size=8, upscale=2, upsampler="pixelshuffledirect"
    ),
}


def random_weights(kind="compact", seed=0, **settings):
    torch.manual_seed(seed)
    return dict(BUILDERS[kind](**settings).state_dict())


def save(tensors, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".safetensors", ".sft"):
        save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, path)
    else:
        torch.save(tensors, path)
    return path


def random_clip(frames=2, height=20, width=27):
    return torch.rand(frames, 3, height, width, generator=torch.Generator().manual_seed(1)) * 0.6 + 0.2


def by_spandrel(path, clip):
    network = spandrel.ModelLoader().load_from_file(path)
    pictures = clip if network.input_channels == 3 else luma(clip)
    return torch.cat([network(picture[None]) for picture in pictures])


def luma(clip):
    return torch.einsum("tchw,c->thw", clip, torch.tensor([0.299, 0.587, 0.114]))[:, None]


def placed(model, model_options=None, loras=()):
    engine = load_engine(str(model), model_options or {}, loras).engine
    engine.place(torch.device("cpu"))
    return engine


def restored(engine, clip):
    size = Size(clip.shape[3], clip.shape[2])
    scale = engine.traits.scales[0] if engine.traits.scales else 1
    stream = engine.open(TileContext(0, Box(0, 0, *size), size, scale, noise=None))
    with torch.inference_mode():
        return torch.cat([stream.push(clip), stream.flush()])
