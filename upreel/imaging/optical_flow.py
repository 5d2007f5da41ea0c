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
from upreel.imaging.filters import adjacent, blur, enlarge, extended, median_filter, shrink, slope
from upreel.imaging.loops import matching
from upreel.imaging.loops.compiling import on_cpu
from upreel.imaging.sampling import centres, sample

SMOOTHNESS = 0.1
"""In squared levels a sample. Where gradients are fainter, a cell follows its neighbours."""

_LEAST_LEVELS = 3
_COARSEST_SIDE = 128  # samples; larger pictures are halved further, and so followed further
_SEARCH_RADIUS = 7  # samples of the coarsest level, so at least 56 pixels
_CONTRAST_KNEE = 30.0  # levels; stronger detail is compressed, so that a speck cannot outweigh its region
_CONTEXT_WEIGHT = 0.5  # of the cost over a wide window, which decides where a narrow one is ambiguous
_GLOBAL_WEIGHT = 0.2  # of the cost over the whole picture, which decides in flat areas
_DEPARTURE_COST = 0.2  # levels for leaving the whole picture's shift, which is more than noise alone can gain
_LENGTH_COST = 0.004  # levels for each sample of a vector's length: of equal matches, the shortest wins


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
        picture = shrink(soft, 2)
        detail = soft.sub_(enlarge(blur(picture), 2))
        levels.append(detail.div_(detail.abs().mul_(1 / _CONTRAST_KNEE).add_(1)))
    return Pyramid(tuple(levels), Size(width, height))


def estimate(first: Pyramid, second: Pyramid, smoothness: float) -> Tensor:
    """The flows from `first` to `second` and then those back, at half size: 2N x 2 x H/2 x W/2."""
    pairs = zip(first.levels, second.levels, strict=True)
    levels = [(torch.cat([one, other]), torch.cat([other, one])) for one, other in pairs]
    return _coarse_to_fine(levels, first.size, smoothness)


def _coarse_to_fine(levels: list[tuple[Tensor, Tensor]], size: Size, smoothness: float) -> Tensor:
    """Each level is a pair: the pictures that the flows start from, and the pictures that they end in."""
    full, *smaller = levels
    now, then = smaller[-1]
    flow = _refine(now, then, median_filter(_search(now, then)), smoothness)
    for number, (now, then) in reversed(list(enumerate(smaller))):
        flow = _refine(now, then, median_filter(_propagate(now, then, flow, both_ways=True)), smoothness)
        if number:
            flow = functional.interpolate(flow * 2, scale_factor=2.0)
    flow = _refine(*full, flow * 2, smoothness) / 2
    # A last choice for each sample of the half-size level sharpens the outlines of moving things.
    flow = median_filter(_propagate(now, then, enlarge(flow, 2), both_ways=False))
    width, height = size
    return flow[..., : -(-height // 2), : -(-width // 2)]


def _search(now: Tensor, then: Tensor) -> Tensor:
    """Block matching: the best integer shift in the search radius. Costs are N x shifts x rows x columns."""
    narrow = blur(_shift_costs(now, then, _SEARCH_RADIUS))
    offsets = torch.arange(-_SEARCH_RADIUS, _SEARCH_RADIUS + 1, device=now.device, dtype=now.dtype)
    shifts = torch.cartesian_prod(offsets, offsets).flip(1)
    priors = _GLOBAL_WEIGHT * narrow.mean((2, 3)) + _LENGTH_COST * shifts.norm(dim=1)
    priors += (shifts - shifts[priors.argmin(1), None]).abs().amax(2).clamp_(max=1) * _DEPARTURE_COST
    costs = blur(narrow, (2, 1), (2, 1)).mul_(_CONTEXT_WEIGHT).add_(narrow).add_(priors[..., None, None])
    return shifts[costs.min(1).indices].movedim(3, 1).contiguous()


@on_cpu(matching.shift_costs)
def _shift_costs(now: Tensor, then: Tensor, radius: int) -> Tensor:
    """Each cell's mean absolute difference, for each shift."""
    height, width = now.shape[2:]
    # Zeros would match noise better than other noise does, and draw a flat picture's vectors out of it.
    shifted = extended(extended(then[:, 0], 1, radius), 2, radius).unfold(1, height, 1).unfold(2, width, 1)
    differences = torch.sub(shifted, now[:, None], out=now.new_empty(shifted.shape)).abs_()
    return shrink(differences.flatten(1, 2), 2)


@on_cpu(matching.propagate)
def _propagate(now: Tensor, then: Tensor, flow: Tensor, both_ways: bool) -> Tensor:
    """Give each cell the vector that matches best: its own, a neighbour's, the reverse flow's or zero."""
    side = _side(now, flow)
    # An object may have been found in one direction only, so the reverse flow is a candidate too.
    reverse = [-flow.roll(len(flow) // 2, 0)] if both_ways else []
    # Captions, logos and borders stand still, and are often too thin to show at a coarser level.
    candidates = torch.stack([flow, *_around(flow, matching.REACH), *reverse, torch.zeros_like(flow)])
    found = sample(then.repeat(len(candidates), 1, 1, 1), candidates.flatten(0, 1))
    costs = blur(shrink(found.view(-1, *now.shape).sub_(now).abs_(), side))
    # A vector that leaves the picture cannot be checked, so it is kept.
    costs[0].mul_(matching.SWITCH_GAIN).sub_(matching.SWITCH_COST).mul_(_stays_inside(flow, side))
    least, best = costs[:-1].min(0, keepdim=True)
    return candidates.take_along_dim(best, 0)[0] * costs[-1].ge_(least[0] * matching.STILL_GAIN)


@on_cpu(matching.refine)
def _refine(now: Tensor, then: Tensor, flow: Tensor, smoothness: float) -> Tensor:
    """A Lucas-Kanade step, tied to the neighbours' vectors as in Horn and Schunck's method."""
    sums = _normal_equations(now, then, flow).mul_(_stays_inside(flow, _side(now, flow)))
    # Each cell's equations are put in terms of the whole vector, so that they can be pooled with others'.
    sums[:, 3:5].addcmul_(sums[:, 0:2], flow[:, :1]).addcmul_(sums[:, 1:3], flow[:, 1:])
    sums = blur(sums)
    sums[:, 5].mul_(matching.NOISE_SMOOTHNESS).add_(smoothness)
    return _solve(sums, flow).clamp(flow - matching.TRUSTED_STEP, flow + matching.TRUSTED_STEP)


def _normal_equations(now: Tensor, then: Tensor, flow: Tensor) -> Tensor:
    """Each cell's weighted means of xx, xy, yy, xt, yt and tt, for gradients x and y and a change t."""
    across, down, change = slope(now, -1), slope(now, -2), now - sample(then, flow)
    weight = (change / matching.OUTLIER_LEVELS).square_().add_(1).reciprocal_()
    wx, wy, wt = across * weight, down * weight, change * weight
    pairs = (wx, across), (wx, down), (wy, down), (wx, change), (wy, change), (wt, change)
    return shrink(torch.cat([first * second for first, second in pairs], 1), _side(now, flow))


def _solve(sums: Tensor, flow: Tensor) -> Tensor:
    """Jacobi's method, from `flow`. The last of the sums is how strongly a cell's neighbours pull on it."""
    xx, xy, yy, target, pull = sums.split([1, 1, 1, 2, 1], 1)
    gaps = ((other - flow).square_().sum(1, keepdim=True) for other in _around(flow, 1))
    links = [gap.div_(matching.BOUNDARY**2).add_(1).reciprocal_().mul_(pull) for gap in gaps]
    diagonal = torch.cat([yy, xx], 1) + sum(links)
    determinant = diagonal[:, :1] * diagonal[:, 1:] - xy * xy
    diagonal, off_diagonal = diagonal / determinant, -xy / determinant
    for _ in range(matching.SWEEPS):
        pulled = target.clone()
        for link, other in zip(links, _around(flow, 1), strict=True):
            pulled.addcmul_(link, other)
        flow = (pulled * diagonal).addcmul_(pulled.flip(1), off_diagonal)
    return flow


def _around(flow: Tensor, reach: int) -> tuple[Tensor, ...]:
    """The vectors `reach` cells above, below, left and right."""
    return *adjacent(flow, -2, reach), *adjacent(flow, -1, reach)


def _side(picture: Tensor, flow: Tensor) -> int:
    """The side of a cell, in samples."""
    return picture.shape[2] // flow.shape[2]


def _stays_inside(flow: Tensor, side: int) -> Tensor:
    """1 for each cell whose vector ends within the picture, and 0 for the rest."""
    rows, columns = flow.shape[2:]
    across = torch.add(centres(columns, flow), flow[:, :1], alpha=2 / (columns * side)).abs_()
    down = torch.add(centres(rows, flow)[:, None], flow[:, 1:], alpha=2 / (rows * side)).abs_()
    return torch.maximum(across, down).lt_(1)
