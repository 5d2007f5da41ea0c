"""The optical flow estimator behind `motion`. Nothing in it is learned.

It works from coarse to fine, with a vector for each cell of 2x2 samples (4x4 at full size). The coarsest
level is searched exhaustively. At each level a cell then tries its neighbours' vectors, which moves motion
boundaries to where they belong, and a robust Lucas-Kanade step finds the fraction of a sample. Inside this
module, flows are in a level's own samples, and everything is N x C x H x W.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from upreel.frames import Size
from upreel.imaging.kernels import blur, centres, enlarge, halve, median, neighbours, sample, shrink
from upreel.imaging.loops import matching
from upreel.imaging.loops.compiling import on_cpu

SMOOTHNESS = 0.1
"""In squared levels a sample. Where gradients are fainter, a cell follows its neighbours."""

_LEAST_LEVELS = 3
_COARSEST_SIDE = 128  # samples; larger pictures are halved further, and so followed further
_SEARCH_RADIUS = 7  # samples of the coarsest level, so at least 56 pixels
_CONTRAST_KNEE = (
    30.0  # levels; stronger detail is compressed, so that a speck cannot outvote what is around it
)
_CONTEXT_WEIGHT = 0.5  # of the cost over a wide window, which decides where a narrow one is ambiguous
_GLOBAL_WEIGHT = 0.2  # of the cost over the whole picture, which decides in flat areas
_LENGTH_COST = 0.004  # levels for each sample of a vector's length: of equal matches, the shortest wins
_REACH = 3  # cells to the neighbours whose vectors are tried
_SWITCH_GAIN = 0.95  # a neighbour's vector must lower the cost to this share, or noise would choose
_SWITCH_COST = 0.04  # levels, likewise
_STILL_GAIN = 0.5  # likewise for no motion at all
_OUTLIER_LEVELS = 6.0  # a difference of this size halves a sample's weight
_NOISE_SMOOTHNESS = 0.5  # smoothness is raised by this for each squared level that motion does not explain
_BOUNDARY = 0.3  # samples; neighbours whose vectors differ by more pull less on each other
_SWEEPS = 3
_TRUSTED_STEP = 1.0  # samples; a gradient says nothing of what lies further


class Pyramid(NamedTuple):
    """What `estimate` compares: a picture's detail at full size, half size and so on."""

    levels: tuple[Tensor, ...]
    size: Size


def pyramid(luma: Tensor) -> Pyramid:
    """Prepare pictures, N x H x W in 8-bit levels. Local brightness is removed, so flicker is not motion."""
    height, width = luma.shape[1:]
    count = max(_LEAST_LEVELS, ((max(height, width) - 1) // _COARSEST_SIDE).bit_length())
    cell = 2 ** (count + 1)
    picture = functional.pad(luma[:, None], (0, -width % cell, 0, -height % cell), "replicate")
    levels = []
    for _ in range(count + 1):
        soft = blur(picture)
        picture = halve(soft)
        levels.append(_compressed(soft, enlarge(blur(picture), 2), _CONTRAST_KNEE))
    return Pyramid(tuple(levels), Size(width, height))


@on_cpu(matching.compressed)
def _compressed(picture: Tensor, brightness: Tensor, knee: float) -> Tensor:
    detail = picture - brightness
    return detail / detail.abs().mul_(1 / knee).add_(1)


def estimate(first: Pyramid, second: Pyramid, smoothness: float) -> Tensor:
    """The flows from `first` to `second` and then those back, at half size: 2N x 2 x H/2 x W/2."""
    pairs = zip(first.levels, second.levels, strict=True)
    levels = [(torch.cat([one, other]), torch.cat([other, one])) for one, other in pairs]
    return _coarse_to_fine(levels, first.size, smoothness, both_ways=True)


def follow_back(lumas: Tensor) -> Tensor:
    """The flow from each of N + 1 pictures to the one before it, at half size: N x 2 x H/2 x W/2."""
    levels, size = pyramid(lumas)
    pairs = [(level[1:], level[:-1]) for level in levels]
    return _coarse_to_fine(pairs, size, SMOOTHNESS, both_ways=False)


def _coarse_to_fine(
    levels: list[tuple[Tensor, Tensor]], size: Size, smoothness: float, *, both_ways: bool
) -> Tensor:
    """Each level has the pictures that flows start from, and those that they reach."""
    full, *smaller = levels
    now, then = smaller[-1]
    flow = _refine(now, then, median(_search(now, then)), smoothness)
    for number, (now, then) in reversed(list(enumerate(smaller))):
        # A thing that was found from one side only is offered to the other.
        reverse = [-flow.roll(len(flow) // 2, 0)] if both_ways else []
        flow = _refine(now, then, median(_propagate(now, then, flow, *reverse)), smoothness)
        if number:
            flow = functional.interpolate(flow * 2, scale_factor=2.0)
    flow = _refine(*full, flow * 2, smoothness) / 2
    # A last choice for each sample of the half-size level sharpens the outlines of moving things.
    flow = median(_propagate(now, then, enlarge(flow, 2)))
    width, height = size
    return flow[..., : -(-height // 2), : -(-width // 2)]


def _search(now: Tensor, then: Tensor) -> Tensor:
    """Block matching: the best whole shift within the search radius."""
    narrow = _blurred(_shifted_differences(now, then, _SEARCH_RADIUS), 1)
    offsets = torch.arange(-_SEARCH_RADIUS, _SEARCH_RADIUS + 1, device=now.device, dtype=now.dtype)
    shifts = torch.cartesian_prod(offsets, offsets).flip(1)
    priors = _GLOBAL_WEIGHT * narrow.mean((1, 2)) + _LENGTH_COST * shifts.norm(dim=1)
    chosen = _cheapest(narrow, _blurred(_blurred(narrow, 2), 1), _CONTEXT_WEIGHT, priors)
    return shifts[chosen].movedim(3, 1).contiguous()


@on_cpu(matching.cheapest)
def _cheapest(narrow: Tensor, wide: Tensor, weight: float, priors: Tensor) -> Tensor:
    return narrow.add(wide, alpha=weight).add_(priors[:, None, None]).argmin(3)


@on_cpu(matching.shifted_differences)
def _shifted_differences(now: Tensor, then: Tensor, radius: int) -> Tensor:
    """Each cell's mean difference: N x rows x columns x shifts, since there are more shifts than columns."""
    height, width = now.shape[2:]
    shifted = functional.pad(then[:, 0], (radius,) * 4).unfold(1, height, 1).unfold(2, width, 1)
    differences = torch.sub(shifted, now[:, None], out=now.new_empty(shifted.shape)).abs_()
    return halve(differences.flatten(1, 2)).movedim(1, 3)


@on_cpu(matching.blurred)
def _blurred(costs: Tensor, spacing: int) -> Tensor:
    return blur(costs.movedim(3, 1), spacing).movedim(1, 3)


def _propagate(now: Tensor, then: Tensor, flow: Tensor, *others: Tensor) -> Tensor:
    """Give each cell the vector that matches best: its own, a neighbour's, another, or none at all."""

    def cost(candidate: Tensor) -> Tensor:
        return blur(_mismatch(now, then, candidate))

    # A vector that leaves the picture cannot be checked, so it stands.
    least = (cost(flow) * _SWITCH_GAIN - _SWITCH_COST) * _stays_inside(flow, _side(now, flow))
    best = torch.cat([flow, least], 1)
    for candidate in (*neighbours(flow, _REACH), *others):
        best = _better(best, candidate, cost(candidate))
    # Captions, logos and borders stand still, and are often too thin to show at a coarser level.
    return best[:, :2] * cost(torch.zeros_like(flow)).ge_(best[:, 2:] * _STILL_GAIN)


@on_cpu(matching.better)
def _better(best: Tensor, candidate: Tensor, cost: Tensor) -> Tensor:
    """`best` is a flow, and then its cost. It may be overwritten."""
    return torch.where(cost < best[:, 2:], torch.cat([candidate, cost], 1), best)


@on_cpu(matching.mismatch)
def _mismatch(now: Tensor, then: Tensor, flow: Tensor) -> Tensor:
    """Each cell's mean difference from where its vector points."""
    return shrink(_change(now, then, flow).abs_(), _side(now, flow))


def _refine(now: Tensor, then: Tensor, flow: Tensor, smoothness: float) -> Tensor:
    """A Lucas-Kanade step, tied to the neighbours' vectors as in Horn and Schunck's method."""
    sums = _normal_equations(now, then, flow, _OUTLIER_LEVELS).mul_(_stays_inside(flow, _side(now, flow)))
    # Each cell's equations are put in terms of the whole vector, so that they can be pooled with others'.
    sums[:, 3:5].addcmul_(sums[:, 0:2], flow[:, :1]).addcmul_(sums[:, 1:3], flow[:, 1:])
    sums = blur(sums)
    sums[:, 5].mul_(_NOISE_SMOOTHNESS).add_(smoothness)
    return _solve(sums, flow, _BOUNDARY, _SWEEPS).clamp(flow - _TRUSTED_STEP, flow + _TRUSTED_STEP)


@on_cpu(matching.normal_equations)
def _normal_equations(now: Tensor, then: Tensor, flow: Tensor, outlier: float) -> Tensor:
    """Each cell's weighted means of xx, xy, yy, xt, yt and tt, for gradients x and y and a change t."""
    above, below, left, right = neighbours(now / 2, 1)
    across, down, change = right - left, below - above, _change(now, then, flow)
    weight = (change / outlier).square_().add_(1).reciprocal_()
    wx, wy, wt = across * weight, down * weight, change * weight
    pairs = (wx, across), (wx, down), (wy, down), (wx, change), (wy, change), (wt, change)
    return shrink(torch.cat([first * second for first, second in pairs], 1), _side(now, flow))


@on_cpu(matching.solve)
def _solve(sums: Tensor, flow: Tensor, boundary: float, sweeps: int) -> Tensor:
    """Jacobi's method, from `flow`. The last of the sums is how strongly a cell's neighbours pull on it."""
    xx, xy, yy, target, pull = sums.split([1, 1, 1, 2, 1], 1)
    gaps = ((other - flow).square_().sum(1, keepdim=True) for other in neighbours(flow, 1))
    links = [gap.div_(boundary**2).add_(1).reciprocal_().mul_(pull) for gap in gaps]
    diagonal = torch.cat([yy, xx], 1) + sum(links)
    determinant = diagonal[:, :1] * diagonal[:, 1:] - xy * xy
    diagonal, off_diagonal = diagonal / determinant, -xy / determinant
    for _ in range(sweeps):
        pulled = target.clone()
        for link, other in zip(links, neighbours(flow, 1), strict=True):
            pulled.addcmul_(link, other)
        flow = (pulled * diagonal).addcmul_(pulled.flip(1), off_diagonal)
    return flow


def _change(now: Tensor, then: Tensor, flow: Tensor) -> Tensor:
    """Each sample, less the one that its cell's vector points to."""
    return now - sample(then, functional.interpolate(flow, now.shape[2:]))


def _side(picture: Tensor, flow: Tensor) -> int:
    """Of the cells that have a vector each."""
    return picture.shape[2] // flow.shape[2]


@on_cpu(matching.stays_inside)
def _stays_inside(flow: Tensor, side: int) -> Tensor:
    """1 for each cell whose vector ends within the picture, and 0 for the rest."""
    rows, columns = flow.shape[2:]
    across = torch.add(centres(columns, flow), flow[:, :1], alpha=2 / (columns * side)).abs_()
    down = torch.add(centres(rows, flow)[:, None], flow[:, 1:], alpha=2 / (rows * side)).abs_()
    return torch.maximum(across, down).lt_(1)
