"""An endless textured scene that can be seen from any place, for tests of whatever follows motion."""

import math

import torch

from upreel.frames import FrameFormat, Size
from upreel.imaging.clip import Clip

_WAVES = 60


def view(size=(128, 96), across=0.0, down=0.0, *, seed=0, finest=1.0):
    """1 x H x W luma. `finest` is the highest frequency, in radians a pixel."""
    generator = torch.Generator().manual_seed(seed)
    headings, phases = torch.rand(2, _WAVES, 1, generator=generator) * math.tau
    frequencies = torch.logspace(-1.4, 0, _WAVES)[:, None] * finest
    columns = frequencies * headings.cos() * (torch.arange(size[0]) + across) + phases
    rows = frequencies * headings.sin() * (torch.arange(size[1]) + down)
    return (128 + 5 * (rows.cos().T @ columns.sin() + rows.sin().T @ columns.cos()))[None]


def as_shot(lumas):
    """One 4:2:0 clip, whose chroma is a fainter copy of the luma."""
    luma = torch.cat(list(lumas))
    format = FrameFormat(Size(luma.shape[2], luma.shape[1]))
    return Clip(range(len(luma)), (luma, *[luma[:, ::2, ::2] / 2 + 64] * 2), format)


def as_bytes(lumas):
    """What `write_video` takes."""
    return [luma[0].round().clamp(16, 235).byte().numpy() for luma in lumas]


def psnr(made, truth):
    error = torch.as_tensor(made).float() - torch.as_tensor(truth)
    return 10 * math.log10(255**2 / (error.square().mean().item() + 1e-9))
