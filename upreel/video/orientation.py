"""Which way up a picture is: reading its display matrix, and turning it upright."""

import struct

from av import VideoFrame

from upreel.plan.picture import Edges, Orientation
from upreel.video.pixels import side_data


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
