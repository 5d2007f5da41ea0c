"""The degradation model: blur, downscaling, noise and compression, as found in real files."""

from fractions import Fraction
from random import Random

import av
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.functional import gaussian_blur  # type: ignore[import-untyped]

from upreel.frames import Frame, FrameFormat, Size
from upreel.imaging.convert import to_frame
from upreel.imaging.resample import Filter, resize

_FILTER_SHARES: dict[Filter | None, int] = {"bicubic": 12, "lanczos": 4, "linear": 2, None: 2}
_CODEC_SHARES = {"none": 7, "h264": 7, "mpeg2": 6}
_NOISY_SHARE = {"none": 0.25, "h264": 0.25, "mpeg2": 0.7}


def damage(rng: Random, truth: Tensor, scale: int) -> tuple[str, list[Frame], FrameFormat]:
    """The kind of damage, and the 8-bit 4:2:0 frames that it leaves of `truth` (T x 3 x H x W)."""
    small = _shrink(rng, truth, scale)
    format = FrameFormat(Size(small.shape[3], small.shape[2]), rng.choice(["bt601", "bt601", "bt709"]))
    (codec,) = rng.choices(list(_CODEC_SHARES), list(_CODEC_SHARES.values()))
    noisy = rng.random() < _NOISY_SHARE[codec]
    frames = [to_frame(picture, format) for picture in small]
    if noisy:
        frames = _add_noise(rng, frames)
    if codec == "none":
        return "noise" if noisy else "clean", frames, format
    return codec, compress(rng, frames, codec, format.size), format


def _shrink(rng: Random, truth: Tensor, scale: int) -> Tensor:
    (kind,) = rng.choices(list(_FILTER_SHARES), list(_FILTER_SHARES.values()))
    if kind is None:  # a sensor averages the light on each cell
        return functional.avg_pool2d(truth, scale)
    small = resize(truth, Size(truth.shape[3] // scale, truth.shape[2] // scale), kind)
    if rng.random() < 0.08:
        small = gaussian_blur(small, [5, 5], [rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.6)])
    return small


def _add_noise(rng: Random, frames: list[Frame]) -> list[Frame]:
    """Fine sensor noise or coarser grain, even or strongest in the shadows."""
    luma_levels = rng.uniform(1, 9)
    chroma_levels = luma_levels * rng.uniform(0.1, 1)
    coarseness = rng.choice([0, 0, 0, rng.uniform(0.4, 0.8)])
    shadow_bias = rng.choice([0, 0, rng.uniform(0, 1)])

    def noisy(plane: Tensor, levels: float | Tensor) -> Tensor:
        noise = torch.randn(plane.shape)
        if coarseness:
            noise = gaussian_blur(noise, [5, 5], [coarseness, coarseness])
        return (plane + noise / noise.std() * levels).round().clamp(1, 254).byte()

    luma, cb, cr = (torch.from_numpy(np.stack(planes)) for planes in zip(*frames, strict=True))
    luma = noisy(luma, luma_levels * (1 + shadow_bias * (0.5 - luma / 255)))
    return list(zip(luma.numpy(), *(noisy(plane, chroma_levels).numpy() for plane in (cb, cr)), strict=True))


def _encoder_options(rng: Random, codec: str) -> dict[str, str]:
    if codec == "h264":
        preset = rng.choice(["veryfast", "fast", "medium", "slow"])
        return {"crf": str(round(rng.triangular(15, 37, 27))), "preset": preset}
    quantiser = str(round(rng.triangular(2, 13, 3)))
    group, b_frames = rng.choice(["6", "12", "15", "18"]), rng.choice(["0", "1", "2", "2"])
    return {"qmin": quantiser, "qmax": quantiser, "g": group, "bf": b_frames}


def compress(rng: Random, frames: list[Frame], codec: str, size: Size) -> list[Frame]:
    """Encode and decode the frames with a real codec."""
    encoder_name, decoder_name = ("libx264", "h264") if codec == "h264" else ("mpeg2video", "mpeg2video")
    encoder, decoder = av.CodecContext.create(encoder_name, "w"), av.CodecContext.create(decoder_name, "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = size.width, size.height, "yuv420p"
    encoder.time_base, encoder.framerate = Fraction(1, 25), Fraction(25)
    encoder.thread_count = decoder.thread_count = 1  # threads would change the result from machine to machine
    encoder.options = _encoder_options(rng, codec)
    packets = []
    for number, frame in enumerate(frames):
        packed = np.concatenate([plane.ravel() for plane in frame]).reshape(-1, size.width)
        picture = av.VideoFrame.from_ndarray(packed, "yuv420p")
        picture.pts = number
        packets += encoder.encode(picture)
    decoded = (
        picture for packet in [*packets, *encoder.encode(), None] for picture in decoder.decode(packet)
    )
    return [_planes(picture, size) for picture in decoded]


def _planes(picture: av.VideoFrame, size: Size) -> Frame:
    packed = picture.to_ndarray()
    return packed[: size.height], *packed[size.height :].reshape(2, size.height // 2, size.width // 2)
