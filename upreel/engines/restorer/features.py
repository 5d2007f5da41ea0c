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
from upreel.imaging.loops.restorer import CHANGE_LEVELS, ENERGIES, FAINTEST_CHANGE, LAGS, NEAR, PICTURE_LEVELS
from upreel.imaging.sampling import sample

CELL = Size(2, 2)
PICTURE_CHANNELS, CUES_PER_NEIGHBOUR, COLOR_BANDS = 6, 5, 4
_FLAT = 8.0 / CHANGE_LEVELS**2  # squared gradient; flatter luma says nothing of where colour belongs


class Own(NamedTuple):
    """The frames themselves, with their fields in one place."""

    luma: Tensor
    picture: Tensor
    """In cells."""
    vectors: Tensor
    """The flows from there, in pixels."""

    @property
    def normalised(self) -> Tensor:
        return (self.picture - 128).div_(PICTURE_LEVELS)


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

    def own(self) -> Own:
        luma = lowered(self.luma[:, :1], self.row_shift)
        rows = self.flows.shape[3]
        picture = torch.cat([fold(luma[:, :, : 2 * rows], CELL), self.chroma[:, 0, :, :rows]], 1)
        return Own(luma, picture, torch.add(_downwards(self.row_shift)[:, None], self.flows, alpha=2))


class Features(NamedTuple):
    """All are N x channels x H/2 x W/2."""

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


_WIDTHS = [
    len(LAGS) * PICTURE_CHANNELS,
    NEAR * 4,
    NEAR * 2,
    COLOR_BANDS,
    len(LAGS) * CUES_PER_NEIGHBOUR,
    PICTURE_CHANNELS,
    NEAR * 2,
    ENERGIES - len(LAGS) + 2,
]
CHANNELS = sum(_WIDTHS)
GATED = sum(_WIDTHS[4:])
"""The projector's gate reads so many of the last channels."""


def observe(seen: Neighbourhood) -> Tensor:
    """The joined `Features`."""
    luma, picture, vectors = own = seen.own()
    warped = [_fetched(seen.luma[:, 1:], vectors, "bicubic"), _each(seen.chroma[:, 1:], seen.flows)]
    changes = (torch.cat(warped, 2) - picture[:, None]) / CHANGE_LEVELS
    usual = changes.mean(1)

    whole, kinds = vectors[:, :NEAR].round(), seen.real_rows[:, 1 : NEAR + 1, :, None, None]
    offsets, real_rows = whole - vectors[:, :NEAR], torch.lerp(kinds, kinds.flip(2), whole[:, :, 1:] % 2)
    found = _fetched(seen.luma[:, 1 : NEAR + 1], whole, "bilinear")
    predicted = _fetched(luma.expand(-1, NEAR, -1, -1), offsets, "bicubic")
    innovations = (found - predicted) * real_rows.repeat_interleave(2, 2) / CHANGE_LEVELS

    energies = blur(_energies(picture, changes, usual[:, None], innovations, real_rows))
    mismatches, agreements = (
        energies.add_(FAINTEST_CHANGE**2).log_().div_(3).add_(1).tensor_split([len(LAGS)], 1)
    )
    angles = vectors * math.tau
    cues = torch.cat([mismatches[:, :, None], angles.sin(), angles.cos()], 2)
    kind = torch.stack([1 - seen.real_rows[:, 0].amin(1), seen.row_shift], 1)[..., None, None]
    features = Features(
        changes,
        innovations,
        offsets,
        color_bands(usual, picture),
        cues,
        own.normalised,
        real_rows,
        torch.cat([agreements, kind.expand(-1, -1, *picture.shape[2:])], 1),
    )
    return torch.cat([each.flatten(1, -3) for each in features], 1)


def _energies(
    picture: Tensor, changes: Tensor, usual: Tensor, innovations: Tensor, real_rows: Tensor
) -> Tensor:
    """Mean squares in each cell: of the changes, of how they differ, and of the picture's own steps."""
    after, before = innovations.chunk(2, 1)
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


def color_bands(usual_change: Tensor, picture: Tensor) -> Tensor:
    """Chroma's own detail, and the detail that it would have if it followed luma, as in a guided filter."""
    bright, chroma = torch.add(usual_change, picture, alpha=1 / CHANGE_LEVELS).split([4, 2], 1)
    luma = bright.mean(1, keepdim=True)
    smeared = blur(luma, (1, 2, 2), ())
    across, down = slope(smeared, -1, 2) * 2, slope(smeared, -2)
    covariance = slope(chroma, -1, 2) * 2 * across + slope(chroma, -2) * down
    sums = blur(torch.cat([covariance, across.square() + down.square()], 1), (2, 3), (1, 2))
    borrowed = sums[:, :2] / (sums[:, 2:] + _FLAT) * (luma - smeared)
    return torch.cat([chroma - blur(chroma, (2, 4), (1, 2)), borrowed], 1) * 2
