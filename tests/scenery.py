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


def as_clips(lumas, first=0):
    """One-frame 4:2:0 clips, whose chroma is a fainter copy of the luma."""
    format = FrameFormat(Size(lumas[0].shape[2], lumas[0].shape[1]))
    return [
        Clip(range(number, number + 1), (luma, *[luma[:, ::2, ::2] / 4 + 96] * 2), format)
        for number, luma in enumerate(lumas, first)
    ]


def run_stage(stage, clips, wanted):
    """The wanted frames, from just those of `clips` that the stage says it needs."""
    needed = stage.needs(wanted)
    made = list(stage.run((clip for clip in clips if clip.frames.start in needed), wanted))
    assert [number for clip in made for number in clip.frames] == list(wanted)
    return made
