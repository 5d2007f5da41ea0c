"""A source's colour: its matrix, range, primaries and transfer, as tagged or as players assume them."""

import re
import struct
from collections.abc import Mapping
from dataclasses import replace
from typing import cast, get_args

from av import VideoFrame

from upreel.frames import MATRIX_CODES, FrameFormat, Matrix, Siting, Size
from upreel.plan.picture import UNSPECIFIED, Colorimetry, Geometry, LogCurve
from upreel.video.pixels import CHROMA_NAMES, FULL_RANGE, LIMITED_RANGE, side_data

BT709 = 1
SDR = Colorimetry(primaries=BT709, transfer=BT709)
LOG_TAG, _LEVELS_TAG, _DPX_TAG = "UPREEL_TRANSFER", "UPREEL_LEVELS", "UPREEL_DPX_CODES"

_MATRICES: dict[int, Matrix] = {code: matrix for matrix, code in MATRIX_CODES.items() if matrix != "rgb"}
_MATRICES |= {4: "bt601", 5: "bt601", 10: "bt2020"}
_UNTAGGED = (0, 2, 3)
_PAL, _NTSC, _BT2020 = 5, 6, 9
_CENTERED_CHROMA = {"mjpeg", "mpeg1video", "h261", "h263", "theora"}


def is_high_definition(size: Size) -> bool:
    """Whether players assume BT.709, not BT.601, for an untagged picture of this size."""
    return size.width >= 1280 or size.height > 576


def format_of(frame: VideoFrame, codec: str = "", tagged_siting: Siting | None = None) -> FrameFormat:
    """The nearest planar format that keeps everything in a decoded frame except alpha."""
    layout, size = frame.format, Size(frame.width, frame.height)
    bits = max(component.bits for component in layout.components)
    bit_depth = next((depth for depth in (8, 10, 12) if bits <= depth), 16)
    if layout.is_rgb or layout.has_palette:
        return FrameFormat(size, "rgb", True, bit_depth, (1, 1))
    grey = len(layout.components) < 3
    full_range = frame.color_range == FULL_RANGE or layout.name.startswith("yuvj")
    step = (2, 2) if grey else (16 // layout.chroma_width(16), 16 // layout.chroma_height(16))
    siting: Siting = "center" if codec in _CENTERED_CHROMA else "left"
    if tagged_siting and not grey and step == (2, 2):
        siting = tagged_siting
    elif tagged_siting and not grey and step[0] > 1:  # Only the place across matters.
        siting = "left" if "left" in tagged_siting else "center"
    return FrameFormat(
        size,
        _MATRICES.get(frame.colorspace) or _untagged_matrix(frame),
        full_range or (grey and frame.color_range != LIMITED_RANGE),
        bit_depth,
        step if step in CHROMA_NAMES else (1, 1),
        siting,
    )


def matrix_code_of(frame: VideoFrame) -> int | None:
    return frame.colorspace if frame.colorspace in _MATRICES and not frame.format.is_rgb else None


def _untagged_matrix(frame: VideoFrame) -> Matrix:
    if frame.color_primaries == _BT2020:
        return "bt2020"
    return "bt709" if is_high_definition(Size(frame.width, frame.height)) else "bt601"


def colorimetry_of(frame: VideoFrame) -> Colorimetry:
    mastering = side_data(frame).get("MASTERING_DISPLAY_METADATA")
    content = side_data(frame).get("CONTENT_LIGHT_LEVEL")
    fractions = struct.iter_unpack("2i", mastering[:80]) if mastering else ()
    return Colorimetry(
        primaries=_untagged_primaries(frame) if frame.color_primaries in _UNTAGGED else frame.color_primaries,
        transfer=BT709 if frame.color_trc in _UNTAGGED else frame.color_trc,
        mastering_display=tuple(above / max(below, 1) for above, below in fractions) or None,
        content_light=struct.unpack_from("2I", content) if content else None,
    )


def color_tags(colorimetry: Colorimetry) -> dict[str, str]:
    """What no container has a field for, as tags that `with_color_tags` reads back."""
    tags = {
        LOG_TAG: colorimetry.log,
        _LEVELS_TAG: "video" if colorimetry.has_video_levels else None,
        _DPX_TAG: colorimetry.dpx_codes and bytes(colorimetry.dpx_codes).hex(),
    }
    return {key: value for key, value in tags.items() if value}


def with_color_tags(colorimetry: Colorimetry, tags: Mapping[str, str]) -> Colorimetry:
    if (curve := tags.get(LOG_TAG)) in get_args(LogCurve):
        colorimetry = Colorimetry(primaries=UNSPECIFIED, transfer=UNSPECIFIED, log=cast(LogCurve, curve))
    codes = re.fullmatch("[0-9a-f]{4}", tags.get(_DPX_TAG, ""))
    has_video_levels, dpx_codes = tags.get(_LEVELS_TAG) == "video", codes and tuple(bytes.fromhex(codes[0]))
    return colorimetry.replace(has_video_levels=has_video_levels, dpx_codes=dpx_codes)


def _untagged_primaries(frame: VideoFrame) -> int:
    """The primaries that players assume for the source. The output is tagged with them, to look the same."""
    if format_of(frame).matrix != "bt601":
        return BT709
    return {576: _PAL, 480: _NTSC, 486: _NTSC}.get(frame.height, BT709) if frame.width <= 768 else BT709


def input_format_for(stored: FrameFormat, geometry: Geometry, *, tone_map: bool) -> FrameFormat:
    """The format that stages get. Chroma is upsampled if rotating or cropping would shift its siting."""
    (across, down), crop = stored.chroma_step, geometry.crop
    format = replace(stored, size=geometry.cropped)
    if any(geometry.orientation) or crop.left % across or crop.top % down:
        format = replace(format, chroma_step=(1, 1))
    if tone_map:
        format = replace(format, matrix="bt709", full_range=False, bit_depth=10, chroma_step=(1, 1))
    return format


def mastering_text(display: tuple[float, ...]) -> str:
    """Mastering display metadata, in the syntax of x265 and FFmpeg."""
    red, green, blue, white = (
        f"{round(display[at] * 50_000)},{round(display[at + 1] * 50_000)}" for at in (0, 2, 4, 6)
    )
    darkest, brightest = (round(nits * 10_000) for nits in display[8:10])
    return f"G({green})B({blue})R({red})WP({white})L({brightest},{darkest})"
