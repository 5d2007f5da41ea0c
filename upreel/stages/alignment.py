"""A frame's neighbours, moved along the flow so that they line up with it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upreel.frames import FrameFormat, Size
from upreel.imaging.clip import Clip
from upreel.imaging.devices import upload
from upreel.imaging.motion import Motion, warp
from upreel.imaging.resample import Axis, resample
from upreel.imaging.sampling import sample
from upreel.imaging.window import Window, lags_within
from upreel.plan.series import Integers


class Aligned(NamedTuple):
    """For each of T frames, K pictures in the order of `lags_within`. The first is the frame itself.

    All but luma is at half size (h x w), whatever the source's subsampling. Past an end of the shot, the
    neighbour on the other side stands in, with no confidence.
    """

    luma: Tensor
    """K x T x H x W."""
    chroma: Tensor
    """K x T x 2 x h x w."""
    confidence: Tensor
    """K x T x h x w."""
    displacement: Tensor
    """K x T x h x w: how many pixels to the right the content lay before it was moved."""
    offsets: Integers
    """K x T: how many frames after the present each picture really is."""

    def padded(self, cell: Size) -> "Aligned":
        """Extended at the right and the bottom to a whole number of cells."""
        height, width = self.luma.shape[2:]
        height, width = height + -height % cell.height, width + -width % cell.width
        halves = (_extended(part, width // 2, height // 2) for part in self[1:4])
        return Aligned._make([_extended(self.luma, width, height), *halves, self.offsets])


def _extended(planes: Tensor, width: int, height: int) -> Tensor:
    padding = 0, width - planes.shape[-1], 0, height - planes.shape[-2]
    if not any(padding):
        return planes
    return functional.pad(planes.flatten(0, 1), padding, "replicate").view(*planes.shape[:-2], height, width)


def align(window: Window, motions: Mapping[int, Motion]) -> Aligned:
    """Line up the neighbours that these motions, from `Window.motions`, lead to."""
    luma, chroma = window.present.planes[0], half_size_chroma(window.present)
    height, width = luma.shape[1:]
    zeros, lags = torch.zeros_like(chroma[:, 0]), np.array(lags_within(max(motions)))
    pictures = [(luma, chroma, zeros + 1, zeros)]
    for lag in lags[1:].tolist():
        neighbour, (vectors, confidence) = window.at(lag), motions[lag]
        pixels = vectors * 2
        even = _extended(neighbour.planes[0][:, None], width + width % 2, height + height % 2)
        moved = warp(even[:, 0], pixels)[:, :height, :width]
        pictures.append((moved, sample(half_size_chroma(neighbour), vectors), confidence, pixels[:, 0]))
    luma, chroma, confidence, displacement = map(torch.stack, zip(*pictures, strict=True))

    offsets = np.where(is_real := window.has(lags), lags[:, None], window.offsets(-lags))
    if not is_real.all():
        places = np.broadcast_arrays(2 * abs(offsets) - (offsets < 0), np.arange(len(window.numbers)))
        stand_ins = upload(np.stack(places), luma.device).unbind()
        luma, chroma, displacement = luma[stand_ins], chroma[stand_ins], displacement[stand_ins]
    return Aligned(luma, chroma, confidence, displacement, offsets)


def half_size_chroma(clip: Clip) -> Tensor:
    """Cb and Cr as 4:2:0, T x 2 x h x w."""
    (width, height), (across, down) = clip.format.size, clip.format.chroma_step
    axes = Axis(-(-width // 2), 0, 2 / across), Axis(-(-height // 2), 1 / down - 0.5, 2 / down)
    return resample(torch.stack(clip.planes[1:], 1), *axes, "bicubic")


def source_size_chroma(chroma: Tensor, format: FrameFormat) -> Tensor:
    """Planes of half size (... x h x w), sampled as the format's chroma is."""
    (width, height), (across, down) = format.chroma_size, format.chroma_step
    return resample(chroma, Axis(width, 0, across / 2), Axis(height, (down - 2) / 4, down / 2), "bicubic")
