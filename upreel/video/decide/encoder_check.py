"""Whether the encoders and the FFmpeg program work on this machine."""

from subprocess import SubprocessError

import imageio_ffmpeg

from upreel.errors import OptionError, WorkerError
from upreel.frames import FrameFormat, Size
from upreel.options import Options
from upreel.video.color import SDR
from upreel.video.decide.encoder_settings import plan_encoding
from upreel.video.decide.encoders import choose_encoder
from upreel.video.write.encode import check_encoder

_SIZE = Size(320, 240)


def try_encoder(codec: str) -> bool:
    options = Options(codec=codec, container="mkv")
    try:
        choice = choose_encoder(options, FrameFormat(_SIZE), hdr=False)
        check_encoder(plan_encoding(choice, options, SDR, _SIZE), choice.format, SDR)
    except OptionError:
        return False
    return True


def check_muxer() -> str:
    try:
        return f"FFmpeg {imageio_ffmpeg.get_ffmpeg_version()}"
    except (OSError, RuntimeError, SubprocessError) as error:
        raise WorkerError(
            f"FFmpeg does not run ({error}); pip install --force-reinstall imageio-ffmpeg"
        ) from None
