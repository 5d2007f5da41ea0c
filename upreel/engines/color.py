"""Between integer planes and the RGB clips that streams see. Frames cross to a device as integers."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from upreel.engines.devices import upload
from upreel.engines.resample import Axis, resample
from upreel.frames import Frame, FrameFormat

# The shares of red and blue in luma.
_LUMA = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
    "smpte240m": (0.212, 0.087),
}


@lru_cache(maxsize=16)
def _coding(format: FrameFormat, device: torch.device, *, inverse: bool) -> tuple[Tensor, Tensor]:
    """The matrix and offset that take RGB in [0, 1] to code values, or back."""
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
    return torch.tensor(matrix).to(device, torch.float32), torch.tensor(offset[:, None]).to(
        device, torch.float32
    )


def _first_chroma(format: FrameFormat) -> tuple[float, float]:
    """Where the first chroma sample sits among the luma samples, across and down."""
    across, down = format.chroma_step
    return (
        (across - 1) / 2 if format.siting == "center" else 0.0,
        0.0 if format.siting == "topleft" else (down - 1) / 2,
    )


def to_clip(frames: Sequence[Frame], format: FrameFormat, device: torch.device) -> Tensor:
    """T x 3 x H x W RGB float32 in [0, 1]."""
    width, height = format.size
    luma = upload(np.stack([frame[:1] for frame in frames]), device).float()
    chroma = upload(np.stack([frame[1:] for frame in frames]), device).float()
    (across, down), (x, y) = format.chroma_step, _first_chroma(format)
    chroma = resample(
        chroma, Axis(width, -x / across, 1 / across), Axis(height, -y / down, 1 / down), "lanczos"
    )
    matrix, offset = _coding(format, device, inverse=True)
    codes = torch.cat([luma, chroma], 1).flatten(2)
    return (matrix @ codes).add_(offset).clamp_(0, 1).view(len(frames), 3, height, width)


def to_planes(picture: Tensor, format: FrameFormat) -> list[Tensor]:
    """Round one RGB picture (3 x H x W) to planes. Values outside [0, 1] are kept as far as the codes go."""
    matrix, offset = _coding(format, picture.device, inverse=False)
    codes = (matrix @ picture.flatten(1)).view(picture.shape)
    (across, down), (x, y) = format.chroma_step, _first_chroma(format)
    width, height = format.chroma_size
    chroma = resample(codes[1:], Axis(width, x, across), Axis(height, y, down), "bicubic")
    depth = torch.uint8 if format.bit_depth == 8 else torch.uint16
    top = 2**format.bit_depth - 1
    planes = zip((codes[0], *chroma), offset + 0.5, strict=True)
    return [plane.add_(rounding).clamp_(0, top).to(depth) for plane, rounding in planes]


def to_frame(picture: Tensor, format: FrameFormat) -> Frame:
    return tuple(plane.cpu().numpy() for plane in to_planes(picture, format))
