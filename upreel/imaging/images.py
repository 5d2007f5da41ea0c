"""Single frames in other forms, for people to look at and measure."""

from dataclasses import replace
from typing import Any

import imageio.v3 as imageio
import numpy as np
from einops import rearrange
from PIL import Image

from upreel.frames import Frame, FrameFormat
from upreel.imaging.convert import to_frame, to_picture
from upreel.imaging.resample import resize

_THUMBNAIL_SIZE = (480, 480)


def to_image(frame: Frame, format: FrameFormat) -> Image.Image:
    levels = to_picture(frame, format).mul_(255).round_().byte()
    return Image.fromarray(rearrange(levels, "c h w -> h w c").numpy())


def convert(frame: Frame, source: FrameFormat, target: FrameFormat) -> Frame:
    """The same picture in another format and size."""
    converted = to_frame(resize(to_picture(frame, source), target.size), target)
    # Keep luma that needs no conversion, since the round trip through RGB would clip it.
    same_luma = replace(source, chroma_step=target.chroma_step, siting=target.siting) == target
    return (frame[0], *converted[1:]) if same_luma else converted


def thumbnail(frame: Frame, format: FrameFormat) -> bytes:
    """A small JPEG."""
    image = to_image(frame, format)
    image.thumbnail(_THUMBNAIL_SIZE)
    return encode(image, ".jpg")


def encode(image: Image.Image, extension: str, **settings: Any) -> bytes:
    """The content of a picture file. `settings` go to the format's encoder, such as `quality` for JPEG."""
    return bytes(imageio.imwrite("<bytes>", np.asarray(image), extension=extension, **settings))
