"""Storing a video: rounding to 8 bits or fewer, and compression by real encoders."""

from dataclasses import replace
from fractions import Fraction
from random import Random

import av

from training.chance import log_uniform
from training.damage import Footage
from training.damage.pictures import from_pictures, to_pictures
from upreel.imaging.convert import to_codes


def uncompressed(rng: Random, footage: Footage) -> Footage:
    return footage.with_planes(*(plane.float() for plane in to_codes(footage.clip)))


def banding(rng: Random, footage: Footage) -> Footage:
    step = rng.uniform(1.5, 5)
    return footage.with_planes(*((plane / step).round() * step for plane in footage.clip.planes))


def h264(rng: Random, footage: Footage) -> Footage:
    options = {
        "crf": str(round(rng.triangular(14, 37, 27))),
        "preset": rng.choice(["veryfast", "fast", "medium", "medium"]),
        # With AVX-512, x264 would otherwise encode one scene differently each time.
        "x264-params": "cpu-independent=1" + ":no-deblock=1" * (rng.random() < 0.05),
    }
    return _encoded(footage, "libx264", options)


def mpeg2(rng: Random, footage: Footage) -> Footage:
    return _encoded(footage, "mpeg2video", _fixed(rng, log_uniform(rng, 1.4, 10), rng.choice([0, 1, 2, 2])))


def long_play(rng: Random, footage: Footage) -> Footage:
    """MPEG-2 so coarse that it shows its blocks."""
    return _encoded(footage, "mpeg2video", _fixed(rng, rng.uniform(9, 31), rng.choice([0, 2, 2])))


def intra_frame(rng: Random, footage: Footage) -> Footage:
    """As DV and Motion JPEG do, it codes the blocks of each frame by themselves."""
    return _encoded(footage, "mpeg2video", _fixed(rng, log_uniform(rng, 2, 9), 0) | {"g": "1"})


def mpeg4(rng: Random, footage: Footage) -> Footage:
    """Or H.263: the codecs of early phones and of the early web."""
    name = rng.choice(["mpeg4", "flv"]) if footage.first_field is None else "mpeg4"
    return _encoded(footage, name, _fixed(rng, log_uniform(rng, 2, 18), 0))


def earlier_generation(rng: Random, footage: Footage) -> Footage:
    """Encoded before a crop, so that its blocks do not line up with the next encoder's."""
    cells, codec = rng.randint(0, 3) * footage.line_step, rng.choice([h264, mpeg2, mpeg2, mpeg4, long_play])
    return _rolled(codec(rng, _rolled(footage, cells)), -cells)


def _rolled(footage: Footage, cells: int) -> Footage:
    shifts = zip(footage.clip.planes, (2 * cells, cells, cells), strict=True)
    return footage.with_planes(*(plane.roll((shift, shift), (1, 2)) for plane, shift in shifts))


def _fixed(rng: Random, quantiser: float, b_frames: int) -> dict[str, str]:
    step = str(round(quantiser))
    return {"qmin": step, "qmax": step, "g": rng.choice(["6", "12", "15"]), "bf": str(b_frames)}


def _encoded(footage: Footage, encoder_name: str, options: dict[str, str]) -> Footage:
    clip, encoder = footage.clip, av.CodecContext.create(encoder_name, "w")
    decoder = av.CodecContext.create(encoder.codec.canonical_name, "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.width, encoder.height = clip.format.size
    encoder.pix_fmt = "yuv420p"
    encoder.options = {**options, "flags": "+ildct+ilme" if footage.line_step == 2 else "0"}
    encoder.time_base, encoder.framerate = Fraction(1, 25), Fraction(25)
    encoder.thread_count = decoder.thread_count = 1  # Threads would make the result depend on the machine.
    packets = [packet for picture in (*to_pictures(clip), None) for packet in encoder.encode(picture)]
    pictures = (picture for packet in (*packets, None) for picture in decoder.decode(packet))
    return replace(
        footage, clip=from_pictures(pictures, clip.format), quantiser=2 * int(options.get("qmax", 0))
    )
