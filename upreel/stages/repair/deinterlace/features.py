"""What a field and its neighbours say about the rows that it lacks.

A neighbour's rows, followed along the motion, land anywhere between the present field's own. Interpolating
them would destroy the very detail that is sought, so each missing pixel takes the nearest real sample as it
is, with its distance. What that sample adds to the field's own interpolation at the same place is its
*innovation*. A sample that lands on the missing row tells everything; one that lands on an own row tells only
how well the two fields match.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from einops import rearrange
from torch import Tensor
from torch.nn import functional

from upreel.imaging.convert import mix
from upreel.imaging.kernels import blur, sample
from upreel.imaging.motion import Motion

_QUIETEST = 1.5  # levels; the least activity that features are divided by
_SINC_ROWS = 12  # on each side


class Neighbour(NamedTuple):
    plane: Tensor
    """N x H x W. Only its own field's rows are used: those that the present lacks, if its distance is odd."""
    motion: Motion
    """From the present to it, in this plane's samples."""


class Features(NamedTuple):
    """A cell is two missing pixels side by side, which makes it square in the frame."""

    cells: Tensor
    """N x C x rows x cells. The first channels are `candidates`: corrections that need only be weighed."""
    activity: Tensor
    """N x 1 x rows x cells. Differences are divided by it, so that faint and strong edges look alike."""
    base: Tensor
    """The missing rows by cubic interpolation, N x rows x W."""


def distances(radius: int) -> list[int]:
    """The order in which neighbours are given."""
    return [sign * distance for distance in range(1, radius + 1) for sign in (-1, 1)]


def candidates(radius: int) -> int:
    """For each pixel: a long filter's result, every neighbour's innovation, and the nearest two unmoved."""
    return 2 * radius + 3


def channels(radius: int) -> int:
    return 18 * radius + 7


def features(plane: Tensor, parity: int, neighbours: Sequence[Neighbour | None]) -> Features:
    """`plane` is N x H x W, and its rows `parity::2` are the field. None is a neighbour outside the shot."""
    height = plane.shape[1]
    missing = slice(1 - parity, None, 2)
    count = len(range(height)[missing])
    padded = functional.pad(plane[:, parity::2], (0, 0, _SINC_ROWS - 1 + parity, _SINC_ROWS), "replicate")
    own = [padded[:, start : start + count] for start in range(2 * _SINC_ROWS)]
    higher, above, below, lower = own[_SINC_ROWS - 2 : _SINC_ROWS + 2]
    # The cubic through those four rows, in powers of the distance below the missing row.
    square = (higher + lower - above - below) / 16
    cube = (lower - higher + 3 * (above - below)) / 48
    base, slope = (above + below) / 2 - square, (below - above) / 2 - cube

    between, beside, unmoved, places = [], [], [], []
    nothing = torch.zeros_like(base)
    # The missing rows are sampled as the top of a picture, so each is this far above where it belongs.
    lowering = torch.arange(1 - parity, 1 - parity + count, device=plane.device)[:, None]
    for distance, neighbour in zip(distances(len(neighbours) // 2), neighbours, strict=True):
        innovation = cos = sin = confidence = still = nothing
        if neighbour:
            across, down = neighbour.motion.vectors[:, :, missing].unbind(1)
            offset = (distance % 2 - down).remainder_(2).sub_(1)
            flow = torch.stack([across, (down + offset).add_(lowering)], 1)
            found = sample(neighbour.plane[:, None], flow, "bicubic")[:, 0]
            innovation = found - base.addcmul(offset, slope.addcmul(offset, square.addcmul(offset, cube)))
            cos, sin = (offset * (math.pi / 2)).cos_(), (offset * (math.pi / 2)).sin_()
            confidence = neighbour.motion.confidence[:, missing]
            if distance % 2:
                still = neighbour.plane[:, missing] - base
            else:
                change = (neighbour.plane - plane)[:, parity::2]
                still = functional.pad(change, (0, 0, parity, 1), "replicate")[:, :count]
        between.append(innovation * cos)
        beside.append(innovation * sin)
        unmoved.append(still)
        places += [cos[..., ::2], sin[..., ::2], confidence[..., ::2]]

    sideways = functional.pad(base, (0, 1), "replicate").diff()
    strength = (slope.abs() + sideways.abs() / 2 + (between[0].abs() + between[1].abs()) / 2)[:, None, :, ::2]
    activity = blur(blur(strength), 2).add_(_QUIETEST)
    differences = to_cells(
        torch.stack([_sinc(own) - base, *between, *unmoved, *beside, below - above, sideways], 1)
    )
    cells = torch.cat([differences.div_(activity), torch.stack(places, 1), activity.log() - 1.5], 1)
    return Features(cells, activity, base)


def _sinc(rows: Sequence[Tensor]) -> Tensor:
    """Lanczos interpolation midway along the rows. It rings at edges, but only it resolves fine stripes."""
    places = torch.arange(len(rows)) - (len(rows) - 1) / 2
    taps = places.sinc() * (places / (_SINC_ROWS + 0.5)).sinc()
    return mix(rows, (taps / taps.sum()).tolist())


def to_cells(rows: Tensor) -> Tensor:
    """N x C x rows x W as N x 2C x rows x cells."""
    if rows.shape[3] % 2:
        rows = torch.cat([rows, rows[..., -1:]], 3)
    return rearrange(rows, "n c h (w pair) -> n (c pair) h w", pair=2)
