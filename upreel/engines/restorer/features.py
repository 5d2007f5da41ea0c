"""The network's input: each frame beside its neighbours, folded into cells of 2x2 pixels.

A cell is four luma samples and one of each chroma, as in 4:2:0. Nothing here is learned.

A neighbour enters twice. Its *change* is the neighbour, warped onto the frame, less the frame: that is what
removes noise. But a warp blurs away the aliasing that carries fine detail and a field's missing rows. So its
*innovation* is its nearest real sample, as it is, less what the frame predicts for that sample's place.
"""

import math
from typing import NamedTuple

import torch
from einops import rearrange
from torch import Tensor

from upreel.frames import Size
from upreel.imaging.cells import fold
from upreel.imaging.filters import blur, slope
from upreel.imaging.loops import compiling
from upreel.imaging.loops import restorer as loops
from upreel.imaging.sampling import sample

LAGS = (1, 2, -1, -2, -3, -4)
"""How many frames later each neighbour comes."""
NEAR = 4
"""So many of the first have innovations. Motion to the others is not exact enough."""
CELL = Size(2, 2)
PICTURE_CHANNELS, CUES_PER_NEIGHBOUR, COLOR_BANDS = 6, 5, 4
# Levels that the network sees as one. Powers of two keep 8-bit samples exact in bfloat16.
_PICTURE_LEVELS, CHANGE_LEVELS = 64, 16

_FAINTEST_CHANGE = 0.5 / CHANGE_LEVELS
_FLAT = 8.0 / CHANGE_LEVELS**2  # squared gradient; flatter luma says nothing of where colour belongs


class Neighbourhood(NamedTuple):
    """N frames, each followed by its neighbours in the order of `LAGS`. Sides are even, and levels 8-bit."""

    luma: Tensor
    """N x 7 x H x W."""
    chroma: Tensor
    """N x 7 x 2 x H/2 x W/2."""
    flows: Tensor
    """N x 6 x 2 x H/2 x W/2: how many cells across and down each cell's content lies in each neighbour.

    With fewer rows, only the top of the frame is observed.
    """
    real_rows: Tensor
    """N x 7 x 2: 1 if the even rows are the source's own samples, and likewise the odd rows."""

    @property
    def row_shift(self) -> Tensor:
        """N: 1 for a field of odd rows. It is read a row lower, so that every field looks alike."""
        return 1 - self.real_rows[:, 0, 0]


class Features(NamedTuple):
    """All are N x channels x H/2 x W/2, and views of one tensor."""

    changes: Tensor
    """For each neighbour, four of luma and two of chroma."""
    innovations: Tensor
    """For each near neighbour, four. They are 0 on rows that it lacks."""
    offsets: Tensor
    """For each near neighbour, how many pixels across and down its samples lie from the frame's."""
    color_bands: Tensor
    """Wider filters of chroma than the layers could learn."""
    cues: Tensor
    """For each neighbour: how badly it matches here, and the sub-pixel phase of its motion."""
    picture: Tensor
    real_rows: Tensor
    """For each near neighbour, whether its samples are real in a cell's upper row, and in its lower."""
    context: Tensor
    """How the neighbours agree with each other, the picture's texture, and the kind of field."""

    @classmethod
    def of(cls, joined: Tensor) -> "Features":
        return cls(*joined.split(_WIDTHS, 1))


_AGREEMENTS = len(LAGS) + NEAR + NEAR // 2 + 4
_WIDTHS = [
    len(LAGS) * PICTURE_CHANNELS,
    NEAR * 4,
    NEAR * 2,
    COLOR_BANDS,
    len(LAGS) * CUES_PER_NEIGHBOUR,
    PICTURE_CHANNELS,
    NEAR * 2,
    _AGREEMENTS + 2,
]
CHANNELS = sum(_WIDTHS)
GATED = sum(_WIDTHS[4:])
"""The projector's gate reads so many of the last channels."""


def observe(seen: Neighbourhood) -> Tensor:
    """The joined `Features`."""
    count, _, _, rows, columns = seen.flows.shape
    joined = seen.luma.new_empty(count, CHANNELS, rows, columns)
    into, luma = Features.of(joined), lowered(seen.luma[:, :1], seen.row_shift)
    picture = torch.cat([fold(luma[:, :, : 2 * rows], CELL), seen.chroma[:, 0, :, :rows]], 1)
    vectors = torch.add(_downwards(seen.row_shift)[:, None], seen.flows, alpha=2)
    energies = (_compare_on_cpu if compiling.is_plain(luma) else _compare)(seen, luma, picture, vectors, into)

    cues = into.cues.unflatten(1, (len(LAGS), CUES_PER_NEIGHBOUR))
    logs = blur(energies).add_(_FAINTEST_CHANGE**2).log_().div_(3).add_(1)
    cues[:, :, 0], into.context[:, :-2] = logs.tensor_split([len(LAGS)], 1)
    angles = vectors.mul_(math.tau)
    torch.sin(angles, out=cues[:, :, 1:3])
    torch.cos(angles, out=cues[:, :, 3:])
    into.context[:, -2:] = torch.stack([1 - seen.real_rows[:, 0].amin(1), seen.row_shift], 1)[..., None, None]
    usual = into.changes.unflatten(1, (len(LAGS), -1)).mean(1)
    into.color_bands.copy_(_color_bands(usual.add_(picture, alpha=1 / CHANGE_LEVELS)))
    torch.div(picture.sub_(128), _PICTURE_LEVELS, out=into.picture)
    return joined


def _compare(seen: Neighbourhood, luma: Tensor, picture: Tensor, vectors: Tensor, into: Features) -> Tensor:
    """Write the changes and the innovations, with their offsets and real rows. Return their mean squares."""
    warped = [_fetched(seen.luma[:, 1:], vectors, "bicubic"), _each(seen.chroma[:, 1:], seen.flows)]
    changes = (torch.cat(warped, 2) - picture[:, None]) / CHANGE_LEVELS

    whole, kinds = vectors[:, :NEAR].round(), seen.real_rows[:, 1 : NEAR + 1, :, None, None]
    offsets, real_rows = whole - vectors[:, :NEAR], torch.lerp(kinds, kinds.flip(2), whole[:, :, 1:] % 2)
    found = _fetched(seen.luma[:, 1 : NEAR + 1], whole, "bilinear")
    predicted = _fetched(luma.expand(-1, NEAR, -1, -1), offsets, "bicubic")
    innovations = (found - predicted) * real_rows.repeat_interleave(2, 2) / CHANGE_LEVELS

    written = into.changes, into.innovations, into.offsets, into.real_rows
    for view, values in zip(written, (changes, innovations, offsets, real_rows), strict=True):
        view.copy_(values.flatten(1, 2))
    usual, (after, before) = changes.mean(1, keepdim=True), innovations.chunk(2, 1)
    steps = torch.stack([picture[:, :2] - picture[:, 2:4], picture[:, 0:4:2] - picture[:, 1:4:2]], 1)
    differences = [
        changes[:, :, :4],
        changes[:, :, :4] - usual[:, :, :4],
        innovations,
        (after - before) * torch.mul(*real_rows.chunk(2, 1)).repeat_interleave(2, 2),
        usual[:, :, :4],
        usual[:, :, 4:],
        steps / CHANGE_LEVELS,
    ]
    return torch.cat([each.square().mean(2) for each in differences], 1)


def _compare_on_cpu(
    seen: Neighbourhood, luma: Tensor, picture: Tensor, vectors: Tensor, into: Features
) -> Tensor:
    energies = luma.new_empty((len(luma), len(LAGS) + _AGREEMENTS, *picture.shape[2:]))
    given = (
        torch.cat([luma, seen.luma[:, 1:]], 1),
        seen.chroma.flatten(1, 2),
        picture,
        vectors,
        seen.flows,
        seen.real_rows,
    )
    written = into.changes, into.innovations, into.offsets, into.real_rows, energies
    for frame in zip(*given, *written, strict=True):
        loops.compare(1 / CHANGE_LEVELS, *(each.numpy() for each in frame))
    return energies


def lowered(planes: Tensor, rows: Tensor) -> Tensor:
    """Read each of N pictures (N x 1 x H x W, with even sides) from a whole number of rows lower."""
    return sample(planes, _downwards(rows).expand(-1, -1, planes.shape[2] // 2, planes.shape[3] // 2))


def _downwards(rows: Tensor) -> Tensor:
    return torch.stack([torch.zeros_like(rows), rows], 1)[..., None, None]


def _each(planes: Tensor, flows: Tensor, mode: str = "bilinear") -> Tensor:
    """`sample`, for N x K pictures."""
    return torch.unflatten(sample(planes.flatten(0, 1), flows.flatten(0, 1), mode), 0, planes.shape[:2])


def _fetched(lumas: Tensor, vectors: Tensor, mode: str) -> Tensor:
    return rearrange(_each(lumas[:, :, None], vectors, mode), "n k 1 (h y) (w x) -> n k (y x) h w", y=2, x=2)


def _color_bands(picture: Tensor) -> Tensor:
    """Chroma's own detail, and the detail that it would have if it followed luma, as in a guided filter."""
    luma, chroma = picture[:, :4].mean(1, keepdim=True), picture[:, 4:]
    smeared = blur(luma, (1, 2, 2), ())
    across, down = slope(smeared, -1, 2) * 2, slope(smeared, -2)
    covariance = slope(chroma, -1, 2) * 2 * across + slope(chroma, -2) * down
    sums = blur(torch.cat([covariance, across.square() + down.square()], 1), (2, 3), (1, 2))
    borrowed = sums[:, :2] / (sums[:, 2:] + _FLAT) * (luma - smeared)
    return torch.cat([chroma - blur(chroma, (2, 4), (1, 2)), borrowed], 1) * 2
