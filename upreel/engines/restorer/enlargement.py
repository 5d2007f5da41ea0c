"""The plain enlargement that the network corrects, and the layout of its corrections."""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from upreel.engines.restorer.features import CELL, lowered
from upreel.frames import FrameFormat, Size
from upreel.imaging.cells import fold, unfold
from upreel.imaging.clip import Clip
from upreel.imaging.convert import converted, resized
from upreel.imaging.equaliser import equalised
from upreel.plan.condition import Condition


def as_cells(format: FrameFormat) -> FrameFormat:
    """The format that the network works in."""
    return replace(format.as_ycbcr(), chroma_step=(2, 2), siting="left")


def prepared(clip: Clip, condition: Condition) -> Clip:
    """What is enlarged: Y'CbCr without halos or ripple. 4:1:1 becomes 4:2:2, to hold the correction."""
    across, down = clip.format.chroma_step
    format = replace(clip.format.as_ycbcr(), chroma_step=(min(across, 2), down))
    # Such a signal has no finer colour than 4:2:0 holds, only noise and rainbows that the network cannot see.
    coarse = converted(clip, as_cells(format)) if condition.tape or condition.composite else clip
    luma, *chroma = converted(coarse, format).planes
    luma = equalised(equalised(luma, *condition.equaliser), (), condition.ripple)
    return clip._replace(planes=(luma, *chroma), format=format)


def in_cells(clip: Clip) -> Clip:
    """Prepared frames as the network sees them, with even sides."""
    (width, height), (luma, *chroma) = clip.format.size, converted(clip, as_cells(clip.format)).planes
    if width % 2 or height % 2:
        luma = functional.pad(luma, (0, width % 2, 0, height % 2), "replicate")
    return clip._replace(planes=(luma, *chroma), format=as_cells(clip.format))


def corrected(source: Clip, correction: Tensor, row_shift: Tensor | None = None) -> Clip:
    """Enlarge prepared frames, and add the network's correction: its luma channels, and then its chroma."""
    scale = math.isqrt(correction.shape[1] // 6)
    plain = resized(source, source.format.size.times(scale))
    bright, color = correction.tensor_split([4 * scale**2], 1)
    luma, chroma = unfold(bright, CELL.times(scale)), unfold(color, Size(scale, scale))
    # Neighbours must not tint a frame whose light has changed. A tape's wrong hues are mended before this.
    chroma = chroma - chroma.mean((2, 3), keepdim=True)
    if row_shift is not None:
        luma = lowered(luma, row_shift * -scale)
    if source.format.chroma_step != (2, 2) and scale > 1:
        # The source has the colour detail that the network would put back, so only coarser changes are made.
        chroma = functional.interpolate(
            functional.avg_pool2d(chroma, scale), scale_factor=float(scale), mode="bilinear"
        )
    cells = as_cells(plain.format)
    (width, height), (chroma_width, chroma_height) = cells.size, cells.chroma_size
    planes = luma[:, 0, :height, :width], *chroma[..., :chroma_height, :chroma_width].unbind(1)
    changes = converted(Clip(plain.frames, planes, cells), plain.format)
    return plain._replace(planes=tuple(map(torch.add, changes.planes, plain.planes)), motion=())


def ideal_correction(source: Clip, truth: Clip, row_shift: Tensor) -> tuple[Tensor, Tensor]:
    """What `corrected` would turn `source` into `truth` with. Both are in the network's format."""
    scale = truth.format.size.width // source.format.size.width
    luma, *chroma = map(torch.sub, truth.planes, resized(source, truth.format.size).planes)
    bright = lowered(luma[:, None], row_shift * scale)
    return fold(bright, CELL.times(scale)), fold(torch.stack(chroma, 1), Size(scale, scale))
