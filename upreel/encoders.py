"""The encoders, their settings and the containers that hold them, as far as is known without FFmpeg.

Queueing a job loads no PyAV, so this is what lets `submit` refuse a mistake that would fail every job.
"""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from upreel.errors import OptionError
from upreel.options import Container, Options

_USUAL_NAMES = ("h264", "hevc", "av1", "vp9", "prores", "prores4444", "dnxhr", "ffv1")
_ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "h265": "libx265",
    "av1": "libsvtav1",
    "vp9": "libvpx-vp9",
    "prores": "prores_ks",
    "prores4444": "prores_ks",
    "dnxhr": "dnxhd",
}
_CODECS = {
    "h264": "libx264 libx264rgb libopenh264",
    "hevc": "libx265",
    "av1": "libsvtav1 libaom-av1 librav1e",
    "vp9": "libvpx-vp9",
    "vp8": "libvpx",
    "mpeg4": "libxvid",
    "mpeg2video": "mpeg2",
    "jpeg2000": "libopenjpeg",
}
_VARIANT = re.compile(r"_(ks|aw|nvenc|qsv|amf|vaapi|videotoolbox|mf|v4l2m2m|vulkan|d3d12va)$")

_COMMON = "h264 hevc mjpeg mpeg2video mpeg4"
_HELD: dict[Container, str] = {
    "mkv": f"{_COMMON} av1 ffv1 jpeg2000 mpeg1video prores snow vp8 vp9",
    "mov": f"{_COMMON} cfhd cinepak dnxhd dpx ffv1 h263 jpeg2000 magicyuv png prores qtrle",
    "mp4": f"{_COMMON} av1 vp9",
    "webm": "av1 vp8 vp9",
    "mxf": "dnxhd",
    "png": "png",
    "dpx": "dpx",
    "tiff": "tiff",
}
# Settings of x264, x265 and others that read or write files.
_NAMES_A_FILE = re.compile(
    r"(^|[:=])(\w*(stats|csv|recon|dump|file|analysis[-_](save|load|reuse)|scaling[-_]list|rpu|dhdr10[-_]info"
    r"|opencl[-_]clbin|grain[-_]table|fgs[-_]table)[\w-]*|[\w-]*file)=",
    re.IGNORECASE,
)

_SPEEDS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")


def _speeds(*own_names: object) -> dict[str, str]:
    """x264's names for speeds are the ones people know, so they work for the other encoders too."""
    own = [str(name) for name in own_names]
    return dict(zip([*_SPEEDS, *own], own * 2, strict=True))


@dataclass(frozen=True)
class EncoderProfile:
    defaults: Mapping[str, str]
    bits_per_pixel: float
    quality_option: str | None = "crf"
    best_quality: int = 0
    worst_quality: int = 63
    preset_option: str | None = "preset"
    presets: Mapping[str, str] = field(default_factory=dict)
    """What --encoder-preset may be, and the encoder's name for each. If empty, any is passed on."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The words that some of its settings take. It would print a complaint of its own about any other."""
    lean: Mapping[str, str] = field(default_factory=dict)
    """Settings that make it hold far fewer frames, and leave its headers as they are."""


def _numbers(highest: int) -> dict[str, str]:
    return {str(number): str(number) for number in range(highest + 1)}


def _lossless(defaults: Mapping[str, str], bits_per_pixel: float) -> EncoderProfile:
    return EncoderProfile(defaults, bits_per_pixel, quality_option=None, preset_option=None)


_X26X_PRESETS = _speeds(*_SPEEDS) | {"placebo": "placebo"}
_VPX_PRESETS = _speeds(8, 7, 5, 4, 3, 2, 1, 1, 0) | _numbers(8)
_NVENC = EncoderProfile(
    # With no bit rate, the quality alone decides. FFmpeg's default is 2 Mb/s.
    {"preset": "p6", "rc": "vbr", "cq": "19", "b": "0"},
    bits_per_pixel=0.15,
    quality_option="cq",
    best_quality=1,  # To NVENC, 0 means "automatic".
    worst_quality=51,
    presets=_speeds("p1", "p1", "p2", "p3", "p3", "p4", "p5", "p6", "p7"),
)
_PROFILES = {
    "libx264": EncoderProfile(
        # `stitchable` gives every segment the same SPS and PPS, so they can be joined.
        {"crf": "17", "preset": "medium", "x264-params": "stitchable=1"},
        bits_per_pixel=0.12,
        worst_quality=51,
        presets=_X26X_PRESETS,
        choices={
            "preset": " ".join(_X26X_PRESETS),
            "tune": "film animation grain stillimage psnr ssim fastdecode zerolatency",
            "profile": "baseline main high high10 high422 high444",
        },
        lean={"x264-params": "rc-lookahead=6:sliced-threads=1:sync-lookahead=0"},
    ),
    "libx265": EncoderProfile(
        {"crf": "18", "preset": "fast", "x265-params": "log-level=none:info=0"},
        bits_per_pixel=0.08,
        worst_quality=51,
        presets=_X26X_PRESETS,
        lean={"x265-params": "rc-lookahead=10:frame-threads=1"},
    ),
    "libsvtav1": EncoderProfile(
        {"crf": "22", "preset": "7"},
        bits_per_pixel=0.06,
        presets=_speeds(12, 11, 10, 9, 8, 6, 4, 3, 2) | _numbers(13),
    ),
    "libvpx-vp9": EncoderProfile(
        {"crf": "20", "cpu-used": "3", "row-mt": "1"},
        bits_per_pixel=0.08,
        preset_option="cpu-used",
        presets=_VPX_PRESETS,
    ),
    "libvpx": EncoderProfile(
        {"crf": "8", "b": "100M", "cpu-used": "2"},
        bits_per_pixel=0.2,
        preset_option="cpu-used",
        presets=_VPX_PRESETS,
    ),
    "prores_ks": EncoderProfile(
        {"profile": "3", "vendor": "apl0"},
        bits_per_pixel=3.6,
        quality_option=None,
        preset_option="profile",
        presets={"proxy": "0", "lt": "1", "standard": "2", "hq": "3", "4444": "4", "4444xq": "5"},
    ),
    "dnxhd": EncoderProfile(
        {},
        bits_per_pixel=3.6,
        quality_option=None,
        preset_option="profile",
        presets={name: f"dnxhr_{name}" for name in ("lb", "sq", "hq", "hqx", "444")},
    ),
    "ffv1": _lossless({"level": "3", "g": "1", "slicecrc": "1"}, bits_per_pixel=5),
    "png": _lossless({"pred": "paeth", "compression_level": "3"}, bits_per_pixel=11),
    "dpx": _lossless({}, bits_per_pixel=32),
    "tiff": _lossless({"compression_algo": "raw"}, bits_per_pixel=48),
    "h264_nvenc": _NVENC,
    "hevc_nvenc": _NVENC,
    "av1_nvenc": _NVENC,
}
_PROFILES["libx264rgb"] = _PROFILES["libx264"]
# Left alone, FFmpeg's other encoders aim at 200 kb/s.
_OTHERS = EncoderProfile({"qmin": "2", "qmax": "3", "b": "100M"}, bits_per_pixel=1)


def profile_of(encoder: str) -> EncoderProfile:
    return _PROFILES.get(encoder, _OTHERS)


def usual_container(options: Options, *, from_phone: bool = False) -> Container:
    """The container for an output whose name does not choose one."""
    codec = options.codec or ("ffv1" if options.archival else "")
    if options.container:
        return options.container
    if codec.startswith(("prores", "dnxh")):
        return "mov"
    return "mp4" if (from_phone or options.phone) and codec != "ffv1" else "mkv"


def encoder_for(options: Options, *, deep: bool) -> str:
    """FFmpeg's name for the encoder. `deep` says that the pictures need more than 8 bits."""
    if options.writes_stills:
        default = str(options.container)
    elif options.archival:
        default = "ffv1"
    else:
        default = {"webm": "av1", "mxf": "dnxhr"}.get(options.container or "", "hevc" if deep else "h264")
    return _ENCODERS.get(options.codec or default, options.codec or default)


def without_nvenc(options: Options) -> Options:
    """The same output from the codec's software encoder, less the settings that only NVENC knows."""
    preset = options.encoder_preset if options.encoder_preset in _SPEEDS else None
    codec = (options.codec or "").removesuffix("_nvenc")
    return options.replace(codec=codec, encoder_preset=preset, encoder_option={})


def encoder_preset(options: Options) -> str | None:
    return options.encoder_preset or ("4444" if options.codec == "prores4444" else None)


def check_encoding(options: Options) -> None:
    """Refuse output options that no source could satisfy. The container is checked once it is chosen."""
    encoder, container = encoder_for(options, deep=False), options.container
    _check_codec(encoder, container)
    if options.phone and container in ("webm", "mxf"):
        raise OptionError(f"phone: {container.upper()} cannot hold AAC sound; choose MP4, or give --no-phone")
    profile, preset = profile_of(encoder), options.encoder_preset
    if options.crf is not None and not profile.quality_option:
        raise OptionError(f"crf: {encoder} has no such setting; leave it out")
    if options.crf is not None and options.crf > profile.worst_quality:
        raise OptionError(f"crf {options.crf:g}: {encoder} takes 0 to {profile.worst_quality}")
    if preset and not profile.preset_option:
        raise OptionError(f"encoder-preset: {encoder} has no such setting; leave it out")
    if preset and profile.presets and preset not in profile.presets:
        raise OptionError(f"encoder-preset {preset}: {encoder} takes {', '.join(profile.presets)}")
    for key, value in options.encoder_option.items():
        if key in profile.choices and not set(value.split(",")) <= set(words := profile.choices[key].split()):
            raise OptionError(f"encoder-option {key}={value}: {encoder} takes {', '.join(words)}")
        # FFmpeg drops spaces, quotes and backslashes as it splits nested settings.
        if _NAMES_A_FILE.search(re.sub(r"[\s'\\]", "", f"{key}={value}")):
            raise OptionError(f"encoder-option {key}: settings that read or write files are not passed on")


def _check_codec(encoder: str, container: Container | None) -> None:
    name = _VARIANT.sub("", encoder)
    codec = next((codec for codec, encoders in _CODECS.items() if name in encoders.split()), name)
    holders = [name for name, held in _HELD.items() if codec in held.split()]
    if not holders:
        close = difflib.get_close_matches(encoder, [*_USUAL_NAMES, *_PROFILES], n=1)
        advice = f"did you mean {close[0]}?" if close else f"choose from {', '.join(_USUAL_NAMES)}"
        raise OptionError(f"codec {encoder}: there is no such video encoder in upreel; {advice}")
    if container and container not in holders:
        raise OptionError(
            f"codec {codec}: {container.upper()} cannot hold it; "
            f"choose another codec, or --container {' or '.join(holders)}"
        )
