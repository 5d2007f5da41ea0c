"""Single frames in other forms, for people to look at and measure."""

from dataclasses import replace
from typing import Any

import imageio.v3 as imageio
import numpy as np
from einops import rearrange
from PIL import Image

from upreel.frames import Frame, FrameFormat, Size
from upreel.imaging.convert import to_frame, to_picture
from upreel.imaging.loops.compiling import without_loops
from upreel.imaging.resample import resize

_THUMBNAIL_SIDE = 480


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
    # Most samples of a large frame are skipped, since as floats it would take hundreds of megabytes.
    step = max(1, max(format.size) // _THUMBNAIL_SIDE)
    sparse = tuple(plane[::step, ::step] for plane in frame)
    with without_loops():
        image = to_image(sparse, replace(format, size=Size(*sparse[0].shape[::-1])))
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    return encode(image, ".jpg")


def encode(image: Image.Image, extension: str, **settings: Any) -> bytes:
    """The content of a picture file. `settings` go to the format's encoder, such as `quality` for JPEG."""
    return bytes(imageio.imwrite("<bytes>", np.asarray(image), extension=extension, **settings))
