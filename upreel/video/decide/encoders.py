"""Which encoder makes the output, and in what pixel format."""

from dataclasses import dataclass, replace

import av

from upreel.errors import OptionError
from upreel.frames import FrameFormat
from upreel.options import Container, Options
from upreel.plan.picture import Geometry
from upreel.video.color import is_high_definition
from upreel.video.pixels import pixel_format

_ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "h265": "libx265",
    "av1": "libsvtav1",
    "vp9": "libvpx-vp9",
    "prores": "prores_ks",
}
_COMMON_CODECS = ("h264", "hevc", "mjpeg", "mpeg2video", "mpeg4")
_CODECS_HELD: dict[Container, tuple[str, ...]] = {
    "mkv": (*_COMMON_CODECS, "av1", "ffv1", "jpeg2000", "mpeg1video", "prores", "snow", "vp8", "vp9"),
    "mov": (
        *_COMMON_CODECS,
        "cfhd",
        "cinepak",
        "dpx",
        "ffv1",
        "h263",
        "jpeg2000",
        "magicyuv",
        "png",
        "prores",
        "qtrle",
    ),
    "mp4": (*_COMMON_CODECS, "av1", "vp9"),
    "webm": ("av1", "vp8", "vp9"),
    "png": ("png",),
}
_LOSSLESS = ("dpx", "ffv1", "magicyuv", "png", "qtrle")
_TAG_THEIR_RANGE = ("h264", "hevc", "av1", "vp9", *_LOSSLESS)


@dataclass(frozen=True)
class EncoderChoice:
    """An encoder and its input format. The size in `format` is a placeholder until `format_at`."""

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


def choose_encoder(options: Options, source: FrameFormat, *, hdr: bool) -> EncoderChoice:
    """`source` is the format of the frames as they go to the model."""
    container = options.container
    assert container is not None
    deep = (options.bit_depth or source.bit_depth) > 8
    default = {"png": "png", "webm": "av1"}.get(container, "hevc" if deep or hdr else "h264")
    codec = _find_encoder(options.codec or default)
    _check_container(codec.canonical_name, container)
    supported = [format.name for format in codec.video_formats or ()]
    for format in _formats_by_preference(codec.canonical_name, source, options):
        for name in _pixel_formats(format):
            if name in supported:
                return EncoderChoice(codec.name, codec.canonical_name, format, name)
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


def _check_container(codec: str, container: Container) -> None:
    holders = [name for name, held in _CODECS_HELD.items() if codec in held]
    if container not in holders:
        advice = f", or --container {' or '.join(holders)}" if holders else ""
        raise OptionError(f"codec {codec}: {container.upper()} cannot hold it; choose another codec{advice}")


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
    """The planar format, and those that hold the same samples, packed."""
    planar = pixel_format(format)
    packed = {
        "gbrp": ["rgb24", "bgr0"],
        "gbrp16le": ["rgb48be"],
        "yuv420p": ["nv12"],
        "yuv420p10le": ["p010le"],
    }
    return [planar, *packed.get(planar, [])]
