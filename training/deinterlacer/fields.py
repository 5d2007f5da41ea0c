"""Does to a true scene what interlaced cameras, tapes and encoders did, and what upreel's reader does."""

from fractions import Fraction
from random import Random

import av
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upreel.frames import FrameFormat, Size
from upreel.imaging.convert import converted, rgb_clip
from upreel.imaging.kernels import sample
from upreel.video.filters import FilterGraph
from upreel.video.pixels import planes_of

Planes = list[Tensor]
"""Y, Cb and Cr of 4:2:0, each T x H x W in 8-bit levels."""


def expose(rng: Random, scene: Tensor) -> Planes:
    """The whole picture at each field's moment. `scene` is T x 3 x H x W RGB."""
    if rng.random() < 0.3:  # cameras mix neighbouring rows, against twitter
        scene = _softened(scene, 2, rng.uniform(0, 0.25))
    for _ in range(rng.choice([0, 0, 0, 0, 1, 4])):  # tape is soft along its rows
        scene = _softened(scene, 3, 0.25)
    if rng.random() < 0.1:  # film or animation, which shows each picture in several fields
        fields_a_picture = rng.choice([2, 2.5, 4])
        scene = scene[((torch.arange(len(scene)) + rng.random() * 2) / fields_a_picture).long()]
    format = FrameFormat(Size(scene.shape[3], scene.shape[2]))
    return [plane.round() for plane in converted(rgb_clip(scene, 0), format).planes]


def transmit(rng: Random, truth: Planes) -> Planes:
    """Weave the fields, top first, damage them, and make a frame of each again with bwdif."""
    woven = [plane[::2].clone() for plane in truth]
    for frames, plane in zip(woven, truth, strict=True):
        frames[:, 1::2] = plane[1::2, 1::2]
    if rng.random() < 0.06:
        woven[0] = _jittered(woven[0], rng.uniform(0.1, 0.6))
    levels = rng.choice([0, rng.uniform(0, 2), rng.uniform(0.5, 3), rng.uniform(1, 7)])
    for frames, share in zip(woven, (1, *[rng.random()] * 2), strict=True):
        noise = _softened(torch.randn_like(frames), 2, rng.choice([0, 0, 0.25]))
        frames.add_(noise, alpha=levels * share).round_().clamp_(1, 254)
    packed = torch.cat([plane.flatten(1) for plane in woven], 1).byte().unflatten(1, (-1, woven[0].shape[2]))
    pictures = [av.VideoFrame.from_ndarray(picture.numpy(), "yuv420p") for picture in packed]
    for number, picture in enumerate(pictures):
        picture.pts = number
    if rng.random() < 0.65:
        pictures = _compressed(rng, pictures)
    bwdif = FilterGraph(pictures[0], ["bwdif=mode=send_field:parity=tff:deint=all"])
    bobbed = [planes_of(frame) for picture in (*pictures, None) for frame in bwdif.push(picture)]
    return [torch.from_numpy(np.stack(planes)).float() for planes in zip(*bobbed, strict=True)]


def _softened(pictures: Tensor, axis: int, side_tap: float) -> Tensor:
    return pictures.lerp((pictures.roll(1, axis) + pictures.roll(-1, axis)) / 2, 2 * side_tap)


def _jittered(luma: Tensor, pixels: float) -> Tensor:
    shifts = (torch.randn(len(luma), 1, luma.shape[1], 1) * pixels).expand(-1, -1, -1, luma.shape[2])
    return sample(luma[:, None], functional.pad(shifts, (0, 0, 0, 0, 0, 1)), "bicubic")[:, 0]


def _compressed(rng: Random, pictures: list[av.VideoFrame]) -> list[av.VideoFrame]:
    quantiser = str(round(rng.triangular(1.5, 9, 2.5)))
    fixed = {"qmin": quantiser, "qmax": quantiser}
    name, options = rng.choice(
        [
            ("mpeg2video", fixed | {"g": "15", "bf": "2"}),
            ("mpeg2video", fixed | {"g": "15", "bf": str(rng.randint(0, 2))}),
            ("mpeg2video", fixed | {"g": "1"}),  # like DV
            ("libx264", {"crf": str(rng.randint(14, 28)), "preset": "veryfast"}),
        ]
    )
    encoder = av.CodecContext.create(name, "w")
    decoder = av.CodecContext.create(encoder.codec.canonical_name, "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = pictures[0].width, pictures[0].height, "yuv420p"
    encoder.time_base, encoder.thread_count, decoder.thread_count = Fraction(1, 25), 1, 1
    encoder.options = options | {"flags": "+ildct+ilme"}
    packets = [packet for picture in (*pictures, None) for packet in encoder.encode(picture)]
    return [picture for packet in (*packets, None) for picture in decoder.decode(packet)]
