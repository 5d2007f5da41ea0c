"""The plain enlargement that the network corrects, and the layout of its corrections."""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from upreel.frames import FrameFormat, Size
from upreel.imaging.cells import unfold
from upreel.imaging.clip import Clip
from upreel.imaging.convert import converted, resized


def as_cells(format: FrameFormat) -> FrameFormat:
    """The format that the network works in."""
    return replace(format.as_ycbcr(), chroma_step=(2, 2), siting="left")


def corrected(source: Clip, correction: Tensor) -> Clip:
    """Enlarge frames in Y'CbCr, and add the network's correction. 4:1:1 becomes 4:2:2, to hold it."""
    across, down = source.format.chroma_step
    source = converted(source, replace(source.format.as_ycbcr(), chroma_step=(min(across, 2), down)))
    scale = math.isqrt(correction.shape[1] // 6)
    plain = resized(source, source.format.size.times(scale))
    bright, color = correction.tensor_split([4 * scale**2], 1)
    luma, chroma = unfold(bright, Size(2, 2).times(scale)), unfold(color, Size(scale, scale))
    if source.format.chroma_step != (2, 2) and scale > 1:
        # The source has the colour detail that the network would put back, so only coarser changes are made.
        chroma = functional.interpolate(
            functional.avg_pool2d(chroma, scale), scale_factor=float(scale), mode="bilinear"
        )
    cells = as_cells(plain.format)
    (width, height), (chroma_width, chroma_height) = cells.size, cells.chroma_size
    planes = luma[:, 0, :height, :width], *chroma[..., :chroma_height, :chroma_width].unbind(1)
    changes = converted(Clip(plain.frames, planes, cells), plain.format)
    return plain._replace(planes=tuple(map(Tensor.add_, changes.planes, plain.planes)))


def ideal_correction(source: Clip, truth: Clip) -> Tensor:
    """What `corrected` would turn `source` into `truth` with. Both are in the network's format."""
    scale = truth.format.size.width // source.format.size.width
    luma, *chroma = map(torch.sub, truth.planes, resized(source, truth.format.size).planes)
    bright = functional.pixel_unshuffle(luma[:, None], 2 * scale)
    return torch.cat([bright, functional.pixel_unshuffle(torch.stack(chroma, 1), scale)], 1)
