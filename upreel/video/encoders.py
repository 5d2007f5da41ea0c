"""Which encoder makes the output, in what pixel format and with what settings."""

import io
from dataclasses import dataclass, replace
from typing import NamedTuple

import av

from upreel.errors import OptionError
from upreel.frames import FrameFormat, Size
from upreel.options import Container, Options
from upreel.video.color import is_high_definition, mastering_text
from upreel.video.pixels import pixel_format
from upreel.video.plan import Encoding, Geometry, Light


class _Habits(NamedTuple):
    """What upreel knows of an encoder. The default settings lose nothing that can be seen."""

    settings: dict[str, str]
    bits_per_pixel: float = 0.12
    quality_option: str = "crf"
    speed_option: str = "preset"
    worst_quality: int = 63


_NVENC = _Habits({"preset": "p6", "rc": "vbr", "cq": "19"}, quality_option="cq", worst_quality=51)
_HABITS = {
    # Stitchable keeps the headers the same whatever a segment shows.
    "libx264": _Habits({"crf": "17", "preset": "medium", "x264-params": "stitchable=1"}, worst_quality=51),
    "libx265": _Habits(
        {"crf": "18", "preset": "fast", "x265-params": "log-level=none:info=0"}, 0.08, worst_quality=51
    ),
    "libsvtav1": _Habits({"crf": "22", "preset": "7"}, 0.06),
    "libvpx-vp9": _Habits({"crf": "20", "cpu-used": "3", "row-mt": "1"}, 0.08, speed_option="cpu-used"),
    "libvpx": _Habits({"crf": "8", "b": "100M", "cpu-used": "2"}, 0.2, speed_option="cpu-used"),
    "prores_ks": _Habits({"profile": "hq", "vendor": "apl0"}, 3.6, speed_option="profile"),
    "ffv1": _Habits({"level": "3", "g": "1", "slicecrc": "1"}, 5),
    "png": _Habits({"pred": "paeth", "compression_level": "3"}, 11),
    "h264_nvenc": _NVENC,
    "hevc_nvenc": _NVENC,
    "av1_nvenc": _NVENC,
}
# Left alone, FFmpeg's older encoders aim at 200 kb/s.
_UNKNOWN = _Habits({"qmin": "2", "qmax": "3", "b": "100M"}, 1)

_ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "h265": "libx265",
    "av1": "libsvtav1",
    "vp9": "libvpx-vp9",
    "prores": "prores_ks",
}
_CODECS_HELD: dict[Container, tuple[str, ...]] = {
    "mp4": ("h264", "hevc", "av1", "vp9", "mpeg4", "mpeg2video", "mjpeg"),
    "webm": ("av1", "vp9", "vp8"),
    "png": ("png",),
}
_NOT_IN_MOV = ("av1", "vp9", "vp8")
_LOSSLESS = ("ffv1", "png", "ffvhuff", "huffyuv", "utvideo", "magicyuv", "qtrle", "rawvideo")
_TAG_THEIR_RANGE = ("h264", "hevc", "av1", "vp9", *_LOSSLESS)


@dataclass(frozen=True)
class Choice:
    """An encoder and the pictures that it will be given, all but their size."""

    encoder: str
    codec: str
    format: FrameFormat
    pixel_format: str

    @property
    def size_multiple(self) -> int:
        return 1 if self.codec == "ffv1" else max(self.format.chroma_step)

    def format_at(self, geometry: Geometry) -> FrameFormat:
        format = replace(self.format, size=geometry.picture)
        # Many players ignore the tag and take any large picture to be BT.709.
        if (
            format.matrix == "bt601"
            and self.codec not in (*_LOSSLESS, "mjpeg")
            and is_high_definition(geometry.output)
        ):
            return replace(format, matrix="bt709")
        return format


def choose_encoder(options: Options, source: FrameFormat, *, hdr: bool) -> Choice:
    """`source` is the format of the frames as they go to the model."""
    container = options.container
    assert container is not None
    deep = (options.bit_depth or source.bit_depth) > 8
    default = {"png": "png", "webm": "av1"}.get(container, "hevc" if deep or hdr else "h264")
    codec = _find_encoder(options.codec or default)
    _check_container(codec, container)
    taken = [format.name for format in codec.video_formats or ()]
    for format in _formats_by_preference(codec.canonical_name, source, options):
        for name in _pixel_formats(format):
            if name in taken or not taken:
                return Choice(codec.name, codec.canonical_name, format, name)
    raise OptionError(f"codec {codec.name}: it takes no pixel format that upreel makes; choose another")


def _find_encoder(name: str) -> av.Codec:
    try:
        codec = av.Codec(_ENCODERS.get(name, name), "w")
    except ValueError:
        codec = None
    if codec is None or codec.type != "video":
        raise OptionError(
            f"codec {name}: there is no such video encoder here; choose h264, hevc, av1, vp9, prores or ffv1"
        )
    return codec


def _check_container(codec: av.Codec, container: Container) -> None:
    name = codec.canonical_name
    if container in _CODECS_HELD:
        held = name in _CODECS_HELD[container]
    else:
        with av.open(io.BytesIO(), "w", "mov" if container == "mov" else "matroska") as muxer:
            held = codec.name in muxer.supported_codecs and not (container == "mov" and name in _NOT_IN_MOV)
        held |= name == "ffv1"
    if not held:
        advice = "--container mov" if name == "prores" else "--container mkv"
        raise OptionError(f"codec {name}: {container.upper()} cannot hold it; choose another, or {advice}")


def _formats_by_preference(codec: str, source: FrameFormat, options: Options) -> list[FrameFormat]:
    lossless = codec in _LOSSLESS
    depth = options.bit_depth or (source.bit_depth if lossless else min(source.bit_depth, 10))
    rgb = FrameFormat(source.size, "rgb", True, depth, (1, 1))
    yuv = FrameFormat(
        source.size,
        matrix="bt601" if codec == "mjpeg" else "bt709" if source.matrix == "rgb" else source.matrix,
        full_range=codec == "mjpeg"
        or (source.full_range and source.matrix != "rgb" and codec in _TAG_THEIR_RANGE and not options.phone),
        siting="center" if codec == "mjpeg" else "left",
    )
    steps = [(2, 2), (2, 1), (1, 1)]
    if lossless:
        steps.insert(0, (2, 1) if source.chroma_step == (4, 1) else source.chroma_step)
    layouts = [*(replace(yuv, chroma_step=step) for step in steps), rgb]
    if lossless and source.matrix == "rgb":
        layouts.insert(0, rgb)
    depths = (depth, 10, 16, 8) if depth > 8 else (8, 10)
    return [replace(layout, bit_depth=depth) for depth in depths for layout in layouts]


def _pixel_formats(format: FrameFormat) -> list[str]:
    """The planar format, and those that hold the very same samples in another order."""
    planar = pixel_format(format)
    packed = {
        "gbrp": ["rgb24", "bgr0"],
        "gbrp16le": ["rgb48be"],
        "yuv420p": ["nv12"],
        "yuv420p10le": ["p010le"],
    }
    return [planar, *packed.get(planar, [])]


def plan_encoding(choice: Choice, options: Options, light: Light, output: Size) -> Encoding:
    habits = _HABITS.get(choice.encoder, _UNKNOWN)
    settings = dict(habits.settings)
    known = {option.name for option in av.CodecContext.create(choice.encoder, "w").supported_options.private}
    if habits is _UNKNOWN and "crf" in known:
        settings = {"crf": "17"}
    for flag, name, value in (
        ("crf", habits.quality_option, None if options.crf is None else f"{options.crf:g}"),
        ("encoder-preset", habits.speed_option, options.encoder_preset),
    ):
        if value is not None and name not in known:
            raise OptionError(f"{flag} {value}: {choice.encoder} has no such setting; leave it out")
        if value is not None:
            settings[name] = value
    if (options.crf or 0) > habits.worst_quality:
        raise OptionError(f"crf {options.crf:g}: {choice.encoder} takes 0 to {habits.worst_quality}")
    if choice.encoder == "libx265" and light.hdr:
        settings["x265-params"] += _x265_hdr_settings(light)
    if choice.encoder == "ffv1" and min(output) < 16:
        settings["level"] = "1"  # Level 3 cuts the picture into slices.
    return Encoding(
        encoder=choice.encoder, codec=choice.codec, pixel_format=choice.pixel_format, options=settings
    )


def bits_per_pixel(encoding: Encoding) -> float:
    """Roughly, at the default quality."""
    return _HABITS.get(encoding.encoder, _UNKNOWN).bits_per_pixel


def _x265_hdr_settings(light: Light) -> str:
    """Televisions look for HDR data in the bitstream, and not in the container."""
    settings = ""
    if light.mastering_display:
        settings += f":master-display={mastering_text(light.mastering_display)}"
    if light.content_light:
        settings += ":max-cll={},{}".format(*light.content_light)
    return settings
