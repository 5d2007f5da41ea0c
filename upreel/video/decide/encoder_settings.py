"""Each encoder's settings. The defaults aim to be visually lossless."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import av

from upreel.errors import OptionError
from upreel.frames import Size
from upreel.options import Options
from upreel.plan.picture import Colorimetry, Encoding
from upreel.video.color import mastering_text
from upreel.video.decide.encoders import EncoderChoice

_SPEEDS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")


def _speeds(*own_names: object) -> dict[str, str]:
    """x264's names for speeds are the ones people know, so they work for the other encoders too."""
    own = [str(name) for name in own_names]
    return dict(zip([*_SPEEDS, *own], own * 2, strict=True))


@dataclass(frozen=True)
class EncoderProfile:
    defaults: Mapping[str, str]
    bits_per_pixel: float
    quality_option: str = "crf"
    worst_quality: int = 63
    preset_option: str = "preset"
    presets: Mapping[str, str] = field(default_factory=dict)
    """What --encoder-preset may be, and the encoder's name for each. If empty, any is passed on."""


def _numbers(highest: int) -> dict[str, str]:
    return {str(number): str(number) for number in range(highest + 1)}


_X26X_PRESETS = _speeds(*_SPEEDS) | {"placebo": "placebo"}
_VPX_PRESETS = _speeds(8, 7, 5, 4, 3, 2, 1, 1, 0) | _numbers(8)
_NVENC = EncoderProfile(
    {"preset": "p6", "rc": "vbr", "cq": "19"},
    bits_per_pixel=0.15,
    quality_option="cq",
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
    ),
    "libx265": EncoderProfile(
        {"crf": "18", "preset": "fast", "x265-params": "log-level=none:info=0"},
        bits_per_pixel=0.08,
        worst_quality=51,
        presets=_X26X_PRESETS,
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
        preset_option="profile",
        presets={"proxy": "0", "lt": "1", "standard": "2", "hq": "3"},
    ),
    "ffv1": EncoderProfile({"level": "3", "g": "1", "slicecrc": "1"}, bits_per_pixel=5),
    "png": EncoderProfile({"pred": "paeth", "compression_level": "3"}, bits_per_pixel=11),
    "h264_nvenc": _NVENC,
    "hevc_nvenc": _NVENC,
    "av1_nvenc": _NVENC,
}
_PROFILES["libx264rgb"] = _PROFILES["libx264"]
# Left alone, FFmpeg's other encoders aim at 200 kb/s.
_OTHERS = EncoderProfile({"qmin": "2", "qmax": "3", "b": "100M"}, bits_per_pixel=1)


def plan_encoding(
    choice: EncoderChoice, options: Options, colorimetry: Colorimetry, output: Size
) -> Encoding:
    profile = _PROFILES.get(choice.encoder, _OTHERS)
    settings = dict(profile.defaults)
    if options.crf is not None:
        _require(choice.encoder, profile.quality_option, flag="crf")
        if options.crf > profile.worst_quality:
            raise OptionError(f"crf {options.crf:g}: {choice.encoder} takes 0 to {profile.worst_quality}")
        settings[profile.quality_option] = f"{options.crf:g}"
    if preset := options.encoder_preset:
        _require(choice.encoder, profile.preset_option, flag="encoder-preset")
        if profile.presets and preset not in profile.presets:
            raise OptionError(f"encoder-preset {preset}: {choice.encoder} takes {', '.join(profile.presets)}")
        settings[profile.preset_option] = profile.presets.get(preset, preset)
    if choice.encoder == "libx265" and colorimetry.hdr:
        settings["x265-params"] += _x265_hdr_settings(colorimetry)
    if choice.encoder == "ffv1" and min(output) < 16:
        settings["level"] = "1"  # Level 3 cuts the picture into slices.
    return Encoding(
        encoder=choice.encoder, codec=choice.codec, pixel_format=choice.pixel_format, options=settings
    )


def bits_per_pixel(encoding: Encoding) -> float:
    """A rough size of the output, at the default quality."""
    return _PROFILES.get(encoding.encoder, _OTHERS).bits_per_pixel


def _require(encoder: str, option: str, *, flag: str) -> None:
    if all(own.name != option for own in av.CodecContext.create(encoder, "w").supported_options.private):
        raise OptionError(f"{flag}: {encoder} has no such setting; leave it out")


def _x265_hdr_settings(colorimetry: Colorimetry) -> str:
    """HDR metadata for the bitstream, since televisions ignore that in the container."""
    settings = ""
    if colorimetry.mastering_display:
        settings += f":master-display={mastering_text(colorimetry.mastering_display)}"
    if colorimetry.content_light:
        settings += ":max-cll={},{}".format(*colorimetry.content_light)
    return settings
