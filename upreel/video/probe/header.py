"""A source's header and first frame, which are enough for most refusals."""

from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av

from upreel.errors import SourceError
from upreel.frames import FrameFormat
from upreel.plan.picture import Colorimetry, Orientation
from upreel.plan.streams import DecodePlan
from upreel.video.color import colorimetry_of, format_of
from upreel.video.orientation import orientation_of
from upreel.video.pixels import side_data
from upreel.video.read.decoder import Decoder

# FFmpeg's field orders "bb" and "bt". Its Matroska and MOV muxers write "bt" for a bottom field shown first.
_BOTTOM_FIRST_ORDERS = (3, 5)
_MOST_FAILURES = 2000
_DROPPED_SIDE_DATA = {
    "DOVI_RPU_BUFFER": "Dolby Vision will be dropped, and the picture under it kept",
    "DYNAMIC_HDR_PLUS": "HDR10+ scene data will be dropped, and plain HDR10 kept",
    "A53_CC": "closed captions inside the video will be dropped; extract them first to keep them",
    "STEREO3D": "the tag that marks it as 3D will be dropped",
    "SPHERICAL": "the tag that marks it as 360° video will be dropped",
}


@dataclass(frozen=True)
class Header:
    decode_plan: DecodePlan
    format: FrameFormat
    pixel_aspect: Fraction
    container_overrides_aspect: bool
    orientation: Orientation
    colorimetry: Colorimetry
    flagged_bottom_first: bool
    warnings: list[str]


def probe_header(source: Path, decode_plan: DecodePlan, video: av.VideoStream | None) -> Header:
    """`video` is None for a folder of stills."""
    decoder = Decoder(source, decode_plan.model_copy(update={"damaged": True}))
    with closing(decoder.frames(decode_plan.start)) as frames:
        frame = next(filter(None, islice(frames, _MOST_FAILURES)), None)
    if frame is None:
        raise SourceError(
            f"{source}: no picture in it can be decoded; it may be cut short, damaged or encrypted"
        )
    format, colorimetry = format_of(frame, decode_plan.codec), colorimetry_of(frame)
    if "DOVI_RPU_BUFFER" in side_data(frame) and format.full_range and not colorimetry.hdr:
        raise SourceError(
            f"{source}: this Dolby Vision (profile 5) has no ordinary picture under it, and would come out "
            "green and purple; convert it to HDR10 first"
        )
    warnings = [_DROPPED_SIDE_DATA[kind] for kind in side_data(frame) if kind in _DROPPED_SIDE_DATA]
    if _is_transparent(frame) or (video and "alpha_mode" in map(str.lower, video.metadata)):
        warnings.append("transparency will be dropped")
    pixel_aspect = Fraction((video.sample_aspect_ratio if video else None) or decoder.pixel_aspect)
    field_order = video.codec_context.field_order if video else None
    return Header(
        decode_plan=decode_plan,
        format=format,
        pixel_aspect=pixel_aspect,
        container_overrides_aspect=pixel_aspect != decoder.pixel_aspect,
        orientation=orientation_of(frame),
        colorimetry=colorimetry,
        flagged_bottom_first=decode_plan.codec == "dvvideo" or field_order in _BOTTOM_FIRST_ORDERS,
        warnings=warnings,
    )


def _is_transparent(frame: av.VideoFrame) -> bool:
    if not (frame.format.has_palette or any(part.is_alpha for part in frame.format.components)):
        return False
    return bool(frame.to_ndarray(format="rgba")[..., 3].min() < 255)
