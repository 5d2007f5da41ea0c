"""Frames as ordinary pictures, for people to look at."""

from io import BytesIO

import torch
from einops import rearrange
from PIL import Image

from upreel.engines.color import to_clip
from upreel.frames import Frame, FrameFormat

_THUMBNAIL_SIZE = (480, 480)


def to_image(frame: Frame, format: FrameFormat) -> Image.Image:
    levels = to_clip([frame], format, torch.device("cpu")).mul_(255).round_().byte()
    return Image.fromarray(rearrange(levels, "1 c h w -> h w c").numpy())


def thumbnail(frame: Frame, format: FrameFormat) -> bytes:
    """A small JPEG."""
    image, jpeg = to_image(frame, format), BytesIO()
    image.thumbnail(_THUMBNAIL_SIZE)
    image.save(jpeg, "JPEG")
    return jpeg.getvalue()
