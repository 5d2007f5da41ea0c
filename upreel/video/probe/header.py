"""A source's header and first frame, which are enough for most refusals."""

import io
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import islice
from typing import Literal

import av
from av.container import InputContainer

from upreel.errors import SourceError
from upreel.frames import FrameFormat
from upreel.plan.decoding import DecodePlan
from upreel.plan.picture import UNSPECIFIED, Colorimetry, Edges, Look, Orientation
from upreel.video.color import colorimetry_of, format_of, matrix_code_of, with_color_tags
from upreel.video.orientation import orientation_of, stated_pixel_aspect
from upreel.video.pixels import side_data
from upreel.video.probe.stream_info import video_info
from upreel.video.read.container import MediaFile, codec_of, read_packets
from upreel.video.read.decoder import Decoder
from upreel.video.read.fields import parity_of
from upreel.video.read.icc import icc_look, icc_profile

# FFmpeg's field orders "bb" and "bt". Its Matroska and MOV muxers write "bt" for a bottom field shown first.
_BOTTOM_FIRST_ORDERS = (3, 5)
_MOST_FAILURES = 2000
_H264_THREADS = 4
_TAG_BYTES = 2**17
_DROPPED_SIDE_DATA = {
    "DOVI_RPU_BUFFER": "Dolby Vision will be dropped, and the picture under it kept",
    "DYNAMIC_HDR_PLUS": "HDR10+ scene data will be dropped, and plain HDR10 kept",
    "STEREO3D": "the tag that marks it as 3D will be dropped",
    "SPHERICAL": "the tag that marks it as 360° video will be dropped",
}
_CAMERA_TAGS = {"MAKE", "COM.APPLE.QUICKTIME.MAKE", "COM.ANDROID.CAPTURE.FPS", "LOCATION"}
_SOFTWARE_TAGS = ("ENCODER", "COM.APPLE.QUICKTIME.AUTHOR", "COM.APPLE.QUICKTIME.SOFTWARE")
_TRANSPARENCY = "transparency will be dropped"


@dataclass(frozen=True)
class Header:
    decode_plan: DecodePlan
    format: FrameFormat
    pixel_aspect: Fraction | None
    """None if nothing in the source tells."""
    orientation: Orientation
    colorimetry: Colorimetry
    warnings: tuple[str, ...]
    grey: bool
    matrix_code: int | None
    """The H.273 code that it is tagged with."""
    container_overrides_aspect: bool = False
    flagged_bottom_first: bool = False
    crop: Edges = Edges()  # noqa: RUF009
    """What the container tells players to cut from the stored picture."""
    profile: Look | None = None
    """The conversion that its ICC profile asks for."""
    timecode: str | None = None
    """That of the first frame, as the source spells it."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Those of the file and of its video, by their names in capitals."""


def file_header(source: object, file: MediaFile, container: InputContainer, video: av.VideoStream) -> Header:
    """Messages name `source`."""
    codec, info = codec_of(video), video_info(container, video.index)
    threads = _H264_THREADS if codec == "h264" else 0
    decode_plan = DecodePlan(demuxer=container.format.name, stream=video.index, codec=codec, threads=threads)
    frame, coded_aspect = _first_frame(source, file, decode_plan)
    if first_field := parity_of(frame, codec):
        decode_plan = decode_plan.replace(first_field=first_field)
        frame, coded_aspect = _first_frame(source, file, decode_plan)
    if format_of(frame, codec, info.siting) != format_of(frame, codec):
        decode_plan = decode_plan.replace(siting=info.siting)
    header = header_of(source, decode_plan, frame, coded_aspect)

    tags = {key.upper(): value for key, value in (container.metadata | video.metadata).items()}
    pixel_aspect = stated_pixel_aspect(video, frame, tags) or (None if coded_aspect == 1 else coded_aspect)
    bottom_first = codec == "dvvideo" or video.codec_context.field_order in _BOTTOM_FIRST_ORDERS
    left, top, right, bottom = info.crop
    header = replace(
        header,
        decode_plan=decode_plan.replace(made_by=_maker(tags)),
        pixel_aspect=pixel_aspect,
        container_overrides_aspect=pixel_aspect not in (None, coded_aspect),
        flagged_bottom_first=first_field == "bottom" if first_field else bottom_first,
        crop=info.crop if left + right < frame.width and top + bottom < frame.height else Edges(),
        colorimetry=with_color_tags(header.colorimetry, tags),
        timecode=tags.get("TIMECODE"),
        tags=_unread_date(file, container)
        | tags
        | {key.upper(): value for key, value in container.metadata.items()},
        warnings=tuple(dict.fromkeys([*header.warnings, *([_TRANSPARENCY] if "ALPHA_MODE" in tags else [])])),
    )
    return with_profile(header, _video_profile(file, decode_plan, frame))


def _maker(tags: Mapping[str, str]) -> Literal["camera", "screen recorder"] | None:
    if re.search(
        r"replaykit|screen ?(record|capture|cast)",
        " ".join(tags.get(key, "") for key in _SOFTWARE_TAGS),
        re.I,
    ):
        return "screen recorder"
    return "camera" if tags.keys() & _CAMERA_TAGS else None


def _unread_date(file: MediaFile, container: InputContainer) -> dict[str, str]:
    """What FFmpeg passes over: a date as Exif spells it in an AVI's header, and a 3GP's year."""
    is_3gp = container.metadata.get("major_brand", "").startswith("3g")
    if not (is_3gp or container.format.name == "avi"):
        return {}
    with file.path.open("rb") as opened:
        start = opened.read(_TAG_BYTES)
        opened.seek(max(0, file.path.stat().st_size - _TAG_BYTES))
        end = opened.read()
    if is_3gp:
        year = re.search(rb"\0\0\0\x0eyrrc\0{4}(..)", start + end, re.DOTALL)
        return {"DATE": str(int.from_bytes(year[1]))} if year else {}
    date = re.search(rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d", start.partition(b"movi")[0])
    return {"DATE": date[0].decode()} if date else {}


def _first_frame(source: object, file: MediaFile, decode_plan: DecodePlan) -> tuple[av.VideoFrame, Fraction]:
    """With its pixel aspect, as the bitstream gives it."""
    decoder = Decoder(file, decode_plan.replace(damaged=True))
    with closing(decoder.frames(decode_plan.start)) as frames:
        frame = next(filter(None, islice(frames, _MOST_FAILURES)), None)
    if frame is None:
        raise SourceError(
            f"{source}: no picture in it can be decoded; it may be cut short, damaged or encrypted"
        )
    return frame, decoder.pixel_aspect


def header_of(
    source: object, decode_plan: DecodePlan, frame: av.VideoFrame, pixel_aspect: Fraction | None
) -> Header:
    format, colorimetry = format_of(frame, decode_plan.codec, decode_plan.siting), colorimetry_of(frame)
    if "DOVI_RPU_BUFFER" in side_data(frame) and format.full_range and not colorimetry.hdr:
        raise SourceError(
            f"{source}: this Dolby Vision (profile 5) has no ordinary picture under it, and would come out "
            "green and purple; convert it to HDR10 first"
        )
    warnings = tuple(_DROPPED_SIDE_DATA[kind] for kind in side_data(frame) if kind in _DROPPED_SIDE_DATA)
    if _is_transparent(frame):
        warnings += (_TRANSPARENCY,)
    grey, matrix = frame.format.name.startswith(("gray", "ya")), matrix_code_of(frame)
    orientation = orientation_of(frame)
    return Header(decode_plan, format, pixel_aspect, orientation, colorimetry, warnings, grey, matrix)


def _is_transparent(frame: av.VideoFrame) -> bool:
    if not (frame.format.has_palette or any(part.is_alpha for part in frame.format.components)):
        return False
    return bool(frame.to_ndarray(format="rgba")[..., 3].min() < 255)


def _video_profile(file: MediaFile, decode_plan: DecodePlan, frame: av.VideoFrame) -> bytes | None:
    """Players go by a video's colour tags where it has them, and only otherwise by its ICC profile."""
    if decode_plan.codec == "apng":
        return icc_profile(file.path)
    if decode_plan.codec == "png":
        with file.open() as container:
            first = next(read_packets(container, container.streams[decode_plan.stream]))
            return icc_profile(io.BytesIO(first))
    return side_data(frame).get("ICC_PROFILE") if frame.color_primaries == UNSPECIFIED else None


def with_profile(header: Header, profile: bytes | None) -> Header:
    if not profile or header.colorimetry.hdr:
        return header
    try:
        return replace(header, profile=icc_look(profile))
    except ValueError:
        warning = "its ICC profile is damaged or not for RGB, and will be ignored; check the colours"
        return replace(header, warnings=(*header.warnings, warning))
