"""Between integer planes and the RGB clips that streams see. Frames cross to a device as integers."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from upreel.frames import Frame, FrameFormat
from upreel.imaging.devices import upload
from upreel.imaging.resample import Axis, resample

# The shares of red and blue in luma.
_LUMA = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
    "smpte240m": (0.212, 0.087),
}


@lru_cache(maxsize=16)
def _coding(format: FrameFormat, *, inverse: bool) -> list[tuple[list[float], float]]:
    """For each plane, the weights and offset that take RGB in [0, 1] to code values, or back."""
    unit, top = 2 ** (format.bit_depth - 8), 2**format.bit_depth - 1
    black, luma_span, chroma_span = (
        (0, top, top) if format.full_range else (16 * unit, 219 * unit, 224 * unit)
    )
    if format.matrix == "rgb":
        matrix, offset = np.eye(3) * top, np.zeros(3)
    else:
        red, blue = _LUMA[format.matrix]
        luma = np.array([red, 1 - red - blue, blue])
        cb, cr = (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)
        matrix = np.stack([luma * luma_span, cb * chroma_span, cr * chroma_span])
        offset = np.array([black, 128 * unit, 128 * unit])
    if inverse:
        matrix = np.linalg.inv(matrix)
        offset = -matrix @ offset
    return list(zip(matrix.tolist(), offset.tolist(), strict=True))


def _first_chroma(format: FrameFormat) -> tuple[float, float]:
    """Where the first chroma sample sits among the luma samples, across and down."""
    across, down = format.chroma_step
    return (
        (across - 1) / 2 if format.siting == "center" else 0.0,
        0.0 if format.siting == "topleft" else (down - 1) / 2,
    )


def mix(planes: Sequence[Tensor], weights: Sequence[float], into: Tensor | None = None) -> Tensor:
    """A weighted sum. For so few planes, a matrix product is slower."""
    total = torch.mul(planes[0], weights[0], out=into)
    for plane, weight in zip(planes[1:], weights[1:], strict=True):
        total.add_(plane, alpha=weight)
    return total


def to_clip(frames: Sequence[Frame], format: FrameFormat, device: torch.device) -> Tensor:
    """T x 3 x H x W RGB float32 in [0, 1]."""
    width, height = format.size
    luma = upload(np.stack([frame[0] for frame in frames]), device)
    chroma = upload(np.stack([frame[1:] for frame in frames]), device)
    (across, down), (x, y) = format.chroma_step, _first_chroma(format)
    axes = Axis(width, -x / across, 1 / across), Axis(height, -y / down, 1 / down)
    clip = torch.empty(len(frames), 3, height, width, device=device)
    for picture, own_luma, own_chroma in zip(clip, luma, chroma, strict=True):
        codes = own_luma.float(), *resample(own_chroma.float(), *axes, "lanczos")
        for color, (weights, offset) in zip(picture, _coding(format, inverse=True), strict=True):
            mix(codes, weights, color).add_(offset).clamp_(0, 1)
    return clip


def to_planes(picture: Tensor, format: FrameFormat) -> list[Tensor]:
    """Round one RGB picture (3 x H x W) to planes. Values outside [0, 1] are kept as far as the codes go."""
    (across, down), (x, y) = format.chroma_step, _first_chroma(format)
    width, height = format.chroma_size
    for_chroma = resample(picture, Axis(width, x, across), Axis(height, y, down), "bicubic")
    sources = picture.unbind(), for_chroma.unbind(), for_chroma.unbind()
    return [
        _floor(mix(colors, weights).add_(offset + 0.5), format.bit_depth)
        for colors, (weights, offset) in zip(sources, _coding(format, inverse=False), strict=True)
    ]


def _floor(codes: Tensor, bit_depth: int) -> Tensor:
    codes.clamp_(0, 2**bit_depth - 1)
    # A processor takes floats to bytes several times faster in two steps.
    return codes.short().byte() if bit_depth == 8 else codes.to(torch.uint16)


def to_frame(picture: Tensor, format: FrameFormat) -> Frame:
    return tuple(plane.cpu().numpy() for plane in to_planes(picture, format))
