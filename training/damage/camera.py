"""What a camera or a film scanner does: its lens, its edge enhancement and its coding of colour."""

from dataclasses import replace
from random import Random

import torch
from torch import Tensor

from training.chance import log_uniform
from training.damage import Footage
from training.optics import low_pass
from upreel.frames import LUMA_WEIGHTS, FrameFormat, Matrix, Siting
from upreel.imaging.clip import Clip
from upreel.imaging.convert import converted
from upreel.imaging.filters import blur

_MISLABELED_SHARE = 0.4
_KNEE, _FLARE = 205, 20  # levels


def soft_color(rng: Random, footage: Footage) -> Footage:
    """Takes RGB, and blurs only its colour. Without this, a network draws colour to every edge of luma."""
    rgb, spacings = torch.stack(footage.clip.planes), rng.choice([(1,), (1, 1), (1, 2), (1, 2, 2), (1, 2, 4)])
    gray = torch.einsum("cthw,c->thw", rgb, torch.tensor(LUMA_WEIGHTS["bt601"]))
    return footage.with_planes(*blur(rgb - gray, spacings, spacings).add_(gray).clamp_(0, 1))


def ycbcr(rng: Random, footage: Footage) -> Footage:
    """From RGB to 4:4:4, and the truths to 4:2:0."""
    matrix: Matrix = rng.choice(["bt601", "bt601", "bt709"])
    siting: Siting = "center" if rng.random() < _MISLABELED_SHARE else "left"
    whole = converted(footage.clip, FrameFormat(footage.clip.format.size, matrix, chroma_step=(1, 1)))
    truths = {scale: subsampled(truth, matrix, siting) for scale, truth in footage.truths.items()}
    return replace(footage, clip=whole, truths=truths, siting=siting)


def subsampled(clip: Clip, matrix: Matrix, siting: Siting) -> Clip:
    labeled = FrameFormat(clip.format.size, matrix)
    return converted(clip, replace(labeled, siting=siting))._replace(format=labeled)


def fields(rng: Random, footage: Footage) -> Footage:
    """Each frame will keep every other row. Some cameras read rows in pairs, which lessens twitter."""
    if rng.random() < 0.4:
        width = rng.uniform(0.3, 0.8)
        footage = footage.with_filtered_luma(lambda x, y: low_pass(width, y))
    return replace(footage, first_field=rng.randrange(2))


def draw_widths(rng: Random) -> tuple[float, float]:
    """Of a blur, in pixels across and down. Video is seldom softer down than across."""
    across = log_uniform(rng, 0.4, 2.3)
    return across, across * rng.choice([1, rng.uniform(0.7, 1), rng.uniform(0.2, 1)])


def lens_blur(rng: Random, footage: Footage) -> Footage:
    across, down = draw_widths(rng)
    exponent = rng.choice([2, 2, 2, rng.uniform(1.2, 2), rng.uniform(2, 4)])
    is_digital = across < 1.2 and rng.random() < 0.4

    def response(x: Tensor, y: Tensor) -> Tensor:
        if is_digital:  # A filter of a few pixels, as in a scaler or a stabiliser, levels off at the top.
            x, y = 2 * (x / 2).sin(), 2 * (y / 2).sin()
        return low_pass(1, torch.hypot(across * x, down * y), exponent)

    return footage.with_filtered_luma(response).with_filtered_chroma(response)


def unsharp_mask(rng: Random, footage: Footage) -> Footage:
    """A digital camera's sharpening, or a program's."""
    amount, width = log_uniform(rng, 0.15, 1.1), rng.uniform(0.8, 2.5)
    across, down = amount * rng.choice([0.3, 1, 1]), amount * rng.choice([0, rng.random(), 1, 1])
    return footage.with_filtered_luma(
        lambda x, y: 1 + across * (1 - low_pass(width, x)) + down * (1 - low_pass(width, y))
    )


def contours(rng: Random, footage: Footage) -> Footage:
    """A video camera's edge enhancement, from delayed copies of the signal.

    It sees highlights before they are clipped, and its own overshoot is clipped with them. So beside a
    window it leaves only a dark halo, which is deeper than the picture would explain. Working before gamma
    correction deepens dark halos too.
    """
    across, reach = log_uniform(rng, 0.4, 2.4), rng.uniform(2, 5.5) / footage.pixel_width
    down, softness = (
        across * rng.choice([0, rng.uniform(0.1, 0.7), rng.uniform(0.1, 0.7)]),
        rng.uniform(0.3, 0.9),
    )

    def response(x: Tensor, y: Tensor) -> Tensor:
        peaking = across * (1 - (reach * x).cos()) / 2 + down * (1 - (footage.line_step * y).cos()) / 2
        return 1 + peaking * low_pass(softness / footage.pixel_width, x)

    excess = (footage.luma - _KNEE).clamp(min=0) * rng.choice([0, rng.uniform(0, 2)])
    gamma = rng.choice([1, rng.uniform(1, 1.8)])
    light = ((footage.luma + excess).clamp(min=0) + _FLARE) ** gamma
    enhanced = footage.with_planes(light).with_filtered_luma(response)
    luma = enhanced.luma.clamp(min=_FLARE**gamma) ** (1 / gamma) - _FLARE - excess
    return enhanced.with_planes(luma.clamp(max=rng.uniform(235, 255)))


def dv_color(rng: Random, footage: Footage) -> Footage:
    """DV's 4:1:1 has one sample of colour for four pixels across."""
    return footage.with_filtered_chroma(lambda x, y: low_pass(1.6, x, 6))
