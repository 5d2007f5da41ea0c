"""How a stored picture is meant to be shown: which way up, and with pixels of what shape."""

import struct
from collections.abc import Iterable
from fractions import Fraction

from av import VideoCodecContext, VideoFrame, VideoStream

from upreel.frames import Size
from upreel.plan.picture import Edges, Orientation
from upreel.video.pixels import side_data

_TAPE_SIZES = {Size(width, height) for width in (720, 704) for height in (480, 486, 576)}
_PHONE_TAGS = ("com.android.", "com.apple.quicktime.make")


def orientation_of(frame: VideoFrame) -> Orientation:
    """The nearest quarter turn and mirroring to the frame's display matrix."""
    matrix = side_data(frame).get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    x_from_x, y_from_x, _, x_from_y, y_from_y = struct.unpack_from("5i", matrix)
    if abs(y_from_x) > abs(x_from_x):
        return Orientation(transpose=True, mirror=x_from_y < 0, flip=y_from_x < 0)
    return Orientation(mirror=x_from_x < 0, flip=y_from_y < 0)


def upright_filters(orientation: Orientation) -> list[str]:
    # vflip only negates the stride, which `planes_of` cannot view, so copy the frame after it.
    filters = (["transpose=cclock_flip"], ["hflip"], ["vflip", "copy"])
    return [name for names, wanted in zip(filters, orientation, strict=True) if wanted for name in names]


def upright_edges(stored: Edges, orientation: Orientation) -> Edges:
    """A crop of the stored picture, expressed as a crop of the upright picture."""
    left, top, right, bottom = stored
    if orientation.transpose:
        left, top, right, bottom = top, left, bottom, right
    if orientation.mirror:
        left, right = right, left
    if orientation.flip:
        top, bottom = bottom, top
    return Edges(left, top, right, bottom)


def tape_pixel_aspect(size: Size) -> Fraction | None:
    """The pixel aspect that shows a frame at 4:3, if its size is one of standard-definition video."""
    return Fraction(4, 3) / Fraction(*size) if size in _TAPE_SIZES else None


def pixel_aspect_of(video: VideoStream | VideoCodecContext) -> Fraction | None:
    ratio = video.sample_aspect_ratio
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def stated_pixel_aspect(video: VideoStream, frame: VideoFrame, tags: Iterable[str]) -> Fraction | None:
    """As the container or the bitstream gives it. `tags` are the names of the file's tags."""
    if stated := pixel_aspect_of(video):
        return stated
    # Android records square pixels at 720x480, and does not say so. No capture of a tape is tagged as turned.
    is_from_phone = any(orientation_of(frame)) or any(tag.lower().startswith(_PHONE_TAGS) for tag in tags)
    return Fraction(1) if is_from_phone else None
