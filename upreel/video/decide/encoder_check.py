"""Whether the encoders and the FFmpeg program work on this machine, and will take an output."""

from fractions import Fraction
from subprocess import SubprocessError

import av
import imageio_ffmpeg

from upreel.errors import OptionError, WorkerError
from upreel.frames import FrameFormat, Size
from upreel.options import Options
from upreel.plan.video import VideoPlan
from upreel.video.color import SDR
from upreel.video.decide.encoder_settings import plan_encoding
from upreel.video.decide.encoders import choose_encoder
from upreel.video.sources.source import Source
from upreel.video.write.encode import check_encoder

_SIZE = Size(320, 240)
_MXF_RATES = {25, 50, *(Fraction(rate * 1000, per) for rate in (24, 30, 48, 60) for per in (1000, 1001))}


def try_encoder(codec: str) -> bool:
    return not _refusal(Options(codec=codec), 8)


def check_encoder_options(options: Options) -> None:
    """Refuse a wrong `--encoder-option` with no source at hand.

    An encoder that the source will choose is right if it takes them at either depth, and one that does not
    open on this machine is left for the workers to judge.
    """
    for output in options.outputs():
        refusals = [_refusal(output, depth) for depth in (8, 10)] if output.encoder_option else [None]
        if refusals[0] and refusals[1] and not _refusal(output.replace(encoder_option={}), 8):
            raise refusals[0]


def _refusal(options: Options, bit_depth: int) -> OptionError | None:
    try:
        choice = choose_encoder(options, FrameFormat(_SIZE, bit_depth=bit_depth), hdr=False)
        check_encoder(plan_encoding(choice, options, SDR, _SIZE), choice.format, SDR)
    except OptionError as error:
        return error
    return None


def check_muxer() -> str:
    try:
        return f"FFmpeg {imageio_ffmpeg.get_ffmpeg_version()}"
    except (OSError, RuntimeError, SubprocessError) as error:
        raise WorkerError(
            f"FFmpeg does not run ({error}); pip install --force-reinstall imageio-ffmpeg"
        ) from None


def ffmpeg_versions() -> dict[str, str]:
    """PyAV's FFmpeg decodes and encodes, and the program joins the streams."""
    return {"ffmpeg_library": av.ffmpeg_version_info, "ffmpeg_program": imageio_ffmpeg.get_ffmpeg_version()}


def check_rate(source: Source, plan: VideoPlan) -> None:
    timing = plan.timing
    if plan.container == "mxf" and not (timing.is_steady and timing.rate in _MXF_RATES):
        rate = f"{float(timing.rate):.5g} frames a second" if timing.is_steady else "a rate that varies"
        raise OptionError(
            f"{source}: MXF holds only the rates of cinema and television, not {rate}; choose MOV"
        )
