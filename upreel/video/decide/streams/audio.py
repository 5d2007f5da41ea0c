"""Whether an audio stream is copied or converted, and what converting it must put right."""

import math
import re
from contextlib import suppress

import av

from upreel.options import Container, Options
from upreel.plan.streams import Conversion, Resampling
from upreel.video.probe.packet_logs import Activity
from upreel.video.probe.sound import Sound, SoundFormat
from upreel.video.read.container import codec_of

_PCM = {
    f"pcm_{kind}" for kind in ("u8", "s16le", "s16be", "s24le", "s24be", "s32le", "s32be", "f32le", "f64le")
}
_LOSSLESS = _PCM | {"alac", "flac", "mlp", "truehd", "tta", "wavpack"}
_MP4_CODECS = {"aac", "ac3", "alac", "eac3", "mp3"}
_COPIED: dict[Container, set[str]] = {
    "mkv": _MP4_CODECS | _LOSSLESS | {"dts", "mp2", "opus", "vorbis"},
    "mp4": _MP4_CODECS,
    "mov": _MP4_CODECS | _PCM,
    "webm": {"opus", "vorbis"},
}
_ENCODERS: dict[Container, str] = {"mkv": "flac", "mp4": "aac", "mov": "pcm_s24le", "webm": "libopus"}
_EXACT_PCM = {"u8": "pcm_s16le", "s16": "pcm_s16le", "s32": "pcm_s24le", "dbl": "pcm_f64le"}
"""For a decoder's sample format, the PCM that loses nothing of it."""
# Each of their frames states its own channels, so a copy in Matroska can follow a change.
_SELF_DESCRIBING = {"ac3", "dts", "eac3", "mp2", "mp3"}
_PLAIN_LAYOUT = re.compile(r"(mono|stereo|quad|[2-7]\.[01])(\(.*\))?")

_SLOWEST_MP4_MP3 = 16_000
_BROADCAST_RATE = 48_000
_MOST_CHANNELS_ENCODED = 8
_OUT_OF_STEP_SECONDS = 0.02
_PLAINLY_ADRIFT_SECONDS = 0.1
_INAUDIBLE_STRETCH = 0.002
MOST_PACKETS_TO_DROP = 1000


class CannotKeep(Exception):
    """A stream must be left out. The message says why, and what would keep it."""


def plan_audio(
    stream: av.AudioStream, activity: Activity, options: Options, *, cut_exactly: bool, has_gaps: bool
) -> dict[str, object]:
    """The fields of its `Track`. `cut_exactly` asks that PCM be cut at the sample, not between packets.

    Gaps are always cut at the sample, or their errors would add up.
    """
    if options.container == "png":
        raise CannotKeep
    if not stream.codec_context or not stream.codec_context.sample_rate or not stream.codec_context.channels:
        raise CannotKeep("FFmpeg cannot read this kind of sound")
    sound = activity.sound or _as_the_header_says(stream)
    widest = max(sound.formats, key=lambda format: format.channels)
    track: dict[str, object] = {"kind": "audio", "channels": widest.channels}
    codec = codec_of(stream)
    with suppress(CannotKeep):
        track["conversion"] = activity.sound and _conversion(codec, sound, widest, options)
    if _can_copy(codec, sound, options) and len(activity.broken_packets) <= MOST_PACKETS_TO_DROP:
        if (cut_exactly or has_gaps) and codec in _PCM:
            return track | {"encoder": codec}
        if not has_gaps:
            return track
    if activity.undecodable:
        raise CannotKeep("FFmpeg cannot decode it")
    if len(sound.formats) > 1 and options.container not in _ENCODERS:
        raise CannotKeep("its format changes on the way, which only MKV, MP4, MOV and WebM can follow")
    conversion = _conversion(codec, sound, widest, options)
    resampling = None if conversion.resampling == Resampling() else conversion.resampling
    return track | {"encoder": conversion.encoder, "resampling": resampling}


def _conversion(codec: str, sound: Sound, widest: SoundFormat, options: Options) -> Conversion:
    encoder = _encoder(codec, sound, widest.channels, options)
    resampling = _resampling(sound, widest, encoder, options)
    rate = max(format.sample_rate for format in sound.formats)
    return Conversion(
        sample_rate=rate, layout=resampling.layout or widest.layout, encoder=encoder, resampling=resampling
    )


def _as_the_header_says(stream: av.AudioStream) -> Sound:
    codec = stream.codec_context
    format = SoundFormat(codec.sample_rate, codec.channels, codec.layout.name)
    return Sound((format,), codec.format.packed.name if codec.format else "", 0, 0, 0, stalled=False)


def _can_copy(codec: str, sound: Sound, options: Options) -> bool:
    container = options.container
    assert container is not None
    wanted = {"aac"} if options.phone else _LOSSLESS if options.archival else {codec}
    if codec not in wanted & _COPIED.get(container, set()) or sound.stalled or options.slow != 1:
        return False
    rates = {format.sample_rate for format in sound.formats}
    if len(sound.formats) > 1:
        return len(rates) == 1 and codec in _SELF_DESCRIBING and container == "mkv"
    if codec in _PCM and container == "mov":  # There it has no timestamps, and plays end to end.
        return sound.gap_seconds + abs(sound.drift_seconds) < _OUT_OF_STEP_SECONDS
    return not (codec == "mp3" and container == "mp4" and min(rates) < _SLOWEST_MP4_MP3)


def _encoder(codec: str, sound: Sound, channels: int, options: Options) -> str:
    container = options.container
    assert container is not None
    if container == "mxf":
        return "pcm_s16le" if sound.sample_format == "s16" else "pcm_s24le"
    if options.writes_stills or (options.archival and container in ("mkv", "mov")):
        exact = _EXACT_PCM.get(sound.sample_format, "pcm_f32le")
        return "pcm_s32le" if codec.startswith("pcm_s32") else exact
    if channels <= _MOST_CHANNELS_ENCODED:
        return "aac" if options.phone else _ENCODERS[container]
    if container in ("mkv", "mov"):
        return "pcm_s24le"
    raise CannotKeep(f"{container.upper()} cannot take so many channels; MKV can")


def _resampling(sound: Sound, widest: SoundFormat, encoder: str, options: Options) -> Resampling:
    changes = len(sound.formats) > 1
    fastest = max(format.sample_rate for format in sound.formats)
    rate = min(fastest, _BROADCAST_RATE) if options.phone else fastest
    if options.container == "mxf":
        rate = _BROADCAST_RATE
    # FFmpeg cannot remix channels that have no place in a room, such as a mono track labelled "left".
    is_placed = _PLAIN_LAYOUT.fullmatch(widest.layout)
    return Resampling(
        sample_rate=rate if changes or rate != fastest else None,
        layout=(widest.layout if is_placed else f"{widest.channels}c") if changes else None,
        relabel=not (changes or is_placed or encoder.startswith("pcm_")),
        stretch=_stretch(sound, fastest),
        restamp=sound.stalled,
    )


def _stretch(sound: Sound, sample_rate: int) -> int:
    """Twice what the drift needs. A small drift in a short clip is a splice, not worth a change of pitch."""
    drift = abs(sound.drift_seconds)
    if sound.stalled or drift < _OUT_OF_STEP_SECONDS:
        return 0
    share = drift / sound.seconds
    is_worth_it = drift > _PLAINLY_ADRIFT_SECONDS or share < _INAUDIBLE_STRETCH
    return math.ceil(2 + 2 * share * sample_rate) if is_worth_it else 0
