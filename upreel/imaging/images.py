"""Single frames in other forms, for people to look at and measure."""

from dataclasses import replace
from io import BytesIO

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
    # The way through RGB would clip luma that needed no converting.
    same_luma = replace(source, chroma_step=target.chroma_step, siting=target.siting) == target
    return (frame[0], *converted[1:]) if same_luma else converted


def thumbnail(frame: Frame, format: FrameFormat) -> bytes:
    """A small JPEG."""
    image, jpeg = to_image(frame, format), BytesIO()
    image.thumbnail(_THUMBNAIL_SIZE)
    image.save(jpeg, "JPEG")
    return jpeg.getvalue()
