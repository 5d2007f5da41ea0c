"""Conversions between PyAV frames and upreel's planes, and between their pixel formats."""

from statistics import fmean

import numpy as np
from av import VideoFrame
from av.sidedata.sidedata import SideDataContainer
from av.video.plane import VideoPlane
from numpy.typing import NDArray

from upreel.frames import MATRIX_CODES, Frame, FrameFormat
from upreel.video.filters import FilterGraph

LIMITED_RANGE, FULL_RANGE = 1, 2
CHROMA_NAMES = {(1, 1): "444", (2, 1): "422", (2, 2): "420", (4, 1): "411"}


def pixel_format(format: FrameFormat) -> str:
    family = "gbrp" if format.matrix == "rgb" else f"yuv{CHROMA_NAMES[format.chroma_step]}p"
    return family if format.bit_depth == 8 else f"{family}{format.bit_depth}le"


def range_code(format: FrameFormat) -> int:
    return FULL_RANGE if format.full_range else LIMITED_RANGE


def rows_of(plane: VideoPlane) -> NDArray[np.uint8]:
    """A view of the plane's bytes, including the padding at the end of each row."""
    return np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)


def planes_of(frame: VideoFrame) -> Frame:
    """Views of a planar frame's own memory."""
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    planes = [rows_of(p).view(dtype)[:, : p.width] for p in frame.planes[:3]]
    return (planes[2], planes[0], planes[1]) if frame.format.is_rgb else tuple(planes)


def copy_planes(frame: VideoFrame, format: FrameFormat) -> Frame:
    """A decoder may give another layout than its encoder took: FFV1 gives packed pixels for planar RGB."""
    return tuple(plane.copy() for plane in planes_of(frame.reformat(format=pixel_format(format))))


def side_data(frame: VideoFrame) -> dict[str, bytes]:
    """Side data by type. `frame.side_data` is avoided: its reference cycle keeps the frame in memory."""
    if frame.format.is_rgb or len(frame.format.components) < 3:
        # A PNG's ICC profile has a name, which PyAV frees twice if it is shown the profile: a segfault.
        frame = FilterGraph(frame, ["sidedata=delete:type=ICC_PROFILE"]).apply(frame)
    found = SideDataContainer(frame)  # type: ignore[call-arg]
    return {kind.name: bytes(data) for kind, data in found.items()}


def quantiser(frame: VideoFrame) -> float:
    """The mean of a sample of its blocks, or 0 if its decoder gave none."""
    if not (params := SideDataContainer(frame).get("VIDEO_ENC_PARAMS")):  # type: ignore[call-arg]
        return 0
    # Not `qp_map`, which refuses the spare row of blocks that interlaced video may have.
    return params.qp + fmean(params.block_params(at).delta_qp for at in range(0, params.nb_blocks, 7))


def blank_frame(format: FrameFormat) -> VideoFrame:
    """A frame with uninitialised planes."""
    frame = VideoFrame(*format.size, pixel_format(format))
    frame.colorspace, frame.color_range = MATRIX_CODES[format.matrix], range_code(format)
    return frame


def black(format: FrameFormat) -> tuple[int, int, int]:
    unit = 2 ** (format.bit_depth - 8)
    if format.matrix == "rgb":
        return (0, 0, 0)
    return (0 if format.full_range else 16 * unit, 128 * unit, 128 * unit)
