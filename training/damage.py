"""The degradation model: what cameras, tapes, earlier repairs and encoders do to a scene."""

from dataclasses import replace
from fractions import Fraction
from random import Random
from typing import NamedTuple

import av
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.optics import blur_widths, draw_optics, gaussian
from upreel.frames import LUMA_WEIGHTS, Frame, FrameFormat, Matrix, Siting, Size
from upreel.imaging.clip import Clip
from upreel.imaging.convert import converted, rgb_clip, to_codes
from upreel.imaging.resample import Filter, resize

_FILTER_SHARES: dict[Filter | None, int] = {"bicubic": 12, "lanczos": 4, "linear": 2, None: 2}
_CODEC_SHARES = {"none": 6, "h264": 9, "mpeg2": 6}
_NOISY_SHARE = {"none": 0.4, "h264": 0.4, "mpeg2": 0.75}
_SOFT_SHARE, _TWICE_ENCODED_SHARE, _GRAINY_SHARE = 0.45, 0.12, 0.07
_SMEARED_SHARE_OF_SOFT, _SMEARED_SHARE_OF_SHARP = 0.25, 0.04
_SOFT_COLOR_SHARE, _MISLABELED_SHARE = 0.5, 0.4


class Damaged(NamedTuple):
    kind: str
    frames: list[Frame]
    """8-bit 4:2:0."""
    truths: dict[int, Clip]
    """By scale, in the same format."""
    blur: tuple[float, float]
    keeps_grain: bool
    """Whether its noise is in the truth too, to teach the network to leave it when told of none."""


def damage(rng: Random, scene: Tensor, scale: int) -> Damaged:
    """`scene` is T x 3 x H x W RGB, which is first shrunk by `scale`."""
    matrix: Matrix = rng.choice(["bt601", "bt601", "bt709"])
    siting: Siting = "center" if rng.random() < _MISLABELED_SHARE else "left"
    if rng.random() < _SOFT_COLOR_SHARE:
        scene = _with_soft_color(scene, 0.7 * 5 ** rng.random())
    truths = {scale: _planar(scene, matrix, siting), 1: _planar(_shrink(rng, scene, scale), matrix, siting)}
    luma, *chroma = truths[1].planes
    (codec,) = rng.choices(list(_CODEC_SHARES), list(_CODEC_SHARES.values()))

    blur = (0.0, 0.0)
    if is_soft := rng.random() < _SOFT_SHARE:
        optics = draw_optics(rng)
        luma, blur = optics(luma), blur_widths(optics, luma.shape[2])
        chroma = [gaussian(plane, blur[0] / 2, blur[1] / 2) for plane in chroma]
    if rng.random() < (_SMEARED_SHARE_OF_SOFT if is_soft else _SMEARED_SHARE_OF_SHARP):
        chroma = list(_smeared(rng, torch.stack(chroma)))

    if keeps_grain := not is_soft and rng.random() < _GRAINY_SHARE / (1 - _SOFT_SHARE):
        grain, codec = _noise(rng, luma) * rng.uniform(1, 7), rng.choice(["none", "none", codec])
        luma, truths = luma + grain, {times: _with_grain(truth, grain) for times, truth in truths.items()}
    elif rng.random() < _NOISY_SHARE[codec] + 0.2 * is_soft:
        luma, chroma = _noisy(rng, luma, chroma)

    codes = to_codes(truths[1]._replace(planes=(luma, *chroma)))
    frames: list[Frame] = list(zip(*(plane.numpy() for plane in codes), strict=True))
    if codec != "none":
        if rng.random() < _TWICE_ENCODED_SHARE:
            frames = _earlier_generation(rng, frames)
        frames = compress(rng, frames, codec, truths[1].format.size)
    return Damaged("soft" if is_soft else codec, frames, truths, blur, keeps_grain)


def _with_soft_color(scene: Tensor, blur: float) -> Tensor:
    """A camera's colour is often softer than its luma. Without that, colour is drawn to every edge."""
    gray = torch.einsum("tchw,c->thw", scene, torch.tensor(LUMA_WEIGHTS["bt601"]))[:, None]
    return (gray + gaussian(scene - gray, blur, blur)).clamp_(0, 1)


def _planar(pictures: Tensor, matrix: Matrix, siting: Siting) -> Clip:
    """Labelled as sited left, wherever its chroma is, as most files are."""
    clip = rgb_clip(pictures, 0)
    labeled = FrameFormat(clip.format.size, matrix)
    return converted(clip, replace(labeled, siting=siting))._replace(format=labeled)


def _shrink(rng: Random, truth: Tensor, scale: int) -> Tensor:
    (kind,) = rng.choices(list(_FILTER_SHARES), list(_FILTER_SHARES.values()))
    if kind is None:  # A sensor averages the light on each cell.
        return functional.avg_pool2d(truth, scale)
    return resize(truth, Size(truth.shape[3] // scale, truth.shape[2] // scale), kind)


def _smeared(rng: Random, chroma: Tensor) -> Tensor:
    """Colour as DV's 4:1:1 keeps it, or with a tape's narrow band."""
    if rng.random() < 0.6:
        return gaussian(chroma, rng.uniform(0.6, 2.5), rng.uniform(0, 0.8))
    height, width = chroma.shape[-2:]
    return resize(resize(chroma, Size(width // 2, height), "bicubic"), Size(width, height), "bicubic")


def _noisy(rng: Random, luma: Tensor, chroma: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    levels = 0.8 + 9 * rng.random() ** 1.5
    in_shadows = 1 + rng.choice([0, 0, rng.uniform(0, 1)]) * (0.5 - luma / 255)
    colors = torch.stack(chroma)
    colors = colors + _noise(rng, colors) * levels * rng.uniform(0.1, 1)
    return luma + _noise(rng, luma) * levels * in_shadows, list(colors)


def _noise(rng: Random, like: Tensor) -> Tensor:
    """Of unit strength: a sensor's, film's grain, a tape's streaks, or the blotches a denoiser leaves."""
    noise = torch.randn(like.shape)
    grain, streak, blotch = rng.uniform(0.4, 0.9), rng.uniform(0.7, 3), rng.uniform(1, 2.5)
    (kind,) = rng.choices(["white", "grain", "streaks", "blotches"], [10, 4, 3, 2])
    if kind == "white":
        return noise
    noise = gaussian(
        noise, *{"grain": (grain, grain), "streaks": (streak, 0), "blotches": (blotch, blotch)}[kind]
    )
    if kind == "blotches":  # A temporal filter spreads what it leaves over several frames.
        noise = noise + noise.roll(1, -3) * rng.random()
    return noise / noise.std() * (0.5 if kind == "blotches" else 0.8)


def _with_grain(truth: Clip, grain: Tensor) -> Clip:
    luma, *chroma = truth.planes
    return truth._replace(planes=(luma + resize(grain, truth.format.size), *chroma))


def _earlier_generation(rng: Random, frames: list[Frame]) -> list[Frame]:
    """Encoded before a crop, so that its blocks do not line up with the next encoder's."""

    def moved(frames: list[Frame], cells: int) -> list[Frame]:
        return [
            tuple(np.roll(plane, cells * step, (0, 1)) for plane, step in zip(frame, (2, 1, 1), strict=True))
            for frame in frames
        ]

    cells, (height, width) = rng.randint(0, 3), frames[0][0].shape
    return moved(
        compress(rng, moved(frames, cells), rng.choice(["h264", "mpeg2"]), Size(width, height)), -cells
    )


def _encoder_options(rng: Random, codec: str) -> dict[str, str]:
    if codec == "h264":
        preset = rng.choice(["veryfast", "fast", "medium", "slow"])
        # With AVX-512, x264 would otherwise encode one scene differently each time.
        same = {"x264-params": "cpu-independent=1"}
        return {"crf": str(round(rng.triangular(15, 37, 27))), "preset": preset, **same}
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
