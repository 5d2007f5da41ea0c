"""The network's input: each frame beside its aligned past, folded into cells of 2x2 pixels.

A cell is four luma samples and one of each chroma, as in 4:2:0. Alignment has no learned weights.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from upreel.imaging.cores import frames_at_once, side_by_side
from upreel.imaging.kernels import blur, sample, shrink
from upreel.imaging.motion import Motion
from upreel.imaging.optical_flow import follow_back

DEPTH = 4
"""How many earlier frames each frame sees."""
PICTURE_CHANNELS = 6
CUES_PER_FRAME = 5
CHANNELS = PICTURE_CHANNELS + DEPTH * (PICTURE_CHANNELS + CUES_PER_FRAME)

# Levels that the network sees as one. Powers of two keep 8-bit samples exact in bfloat16.
_PICTURE_LEVELS, CHANGE_LEVELS = 64, 16
_FAINTEST_CHANGE = 0.5 / CHANGE_LEVELS


class Past(NamedTuple):
    """The cache that is carried from clip to clip: the last `DEPTH` frames, oldest first.

    It holds inputs and never results, so errors cannot build up over a long shot.
    """

    luma: Tensor
    """T x 1 x H x W, in 8-bit levels."""
    chroma: Tensor
    """T x 2 x H/2 x W/2."""
    flow: Tensor
    """T x 2 x H/2 x W/2: how many cells across and down each cell's content lay in the frame before."""


class Features(NamedTuple):
    """All are T x channels x H/2 x W/2. Earlier frames come nearest first."""

    picture: Tensor
    changes: Tensor
    """For each earlier frame: its aligned samples minus the picture's."""
    cues: Tensor
    """For each earlier frame: how badly it matches here, and the sub-pixel phase of its motion."""

    @classmethod
    def of(cls, joined: Tensor) -> "Features":
        return cls(*joined.split([PICTURE_CHANNELS, DEPTH * PICTURE_CHANNELS, DEPTH * CUES_PER_FRAME], 1))


def observe(
    luma: Tensor, chroma: Tensor, past: Past | None, known: Sequence[Motion | None] = ()
) -> tuple[Tensor, Past]:
    """The joined `Features` of a clip with even sides, and the past for the next clip.

    The first frame of a shot stands in for the frames before it. `known` holds any frame's motion to the one
    before it that a repair has already estimated.
    """
    if past is None:
        past = Past(
            *(part[:1].expand(DEPTH, -1, -1, -1) for part in (luma, chroma, torch.zeros_like(chroma)))
        )
    flow = _flow(torch.cat([past.luma[-1:], luma])[:, 0], known)
    seen = Past(*map(torch.cat, zip(past, (luma, chroma, flow), strict=True)))
    features = _in_parts(_features, seen, DEPTH)
    return features, Past(*(part[-DEPTH:] for part in seen))


def _features(*frames: Tensor) -> Tensor:
    """Takes the parts of a `Past`, and gives the features of all but its first `DEPTH` frames."""
    seen = Past(*frames)
    luma, chroma, flow = (part[DEPTH:] for part in seen)
    present = _cells(luma, chroma)
    changes, cues = [], []
    for lag in range(1, DEPTH + 1):
        earlier = Past(*(part[DEPTH - lag : -lag] for part in seen))
        pixel_flow = functional.interpolate(flow * 2, scale_factor=2.0)
        aligned = _cells(sample(earlier.luma, pixel_flow, "bicubic"), sample(earlier.chroma, flow))
        changes.append(aligned.sub_(present).div_(CHANGE_LEVELS))
        cues += _cues(changes[-1], flow)
        if lag < DEPTH:
            flow = sample(earlier.flow, flow).add_(flow)
    picture = present.sub_(128).div_(_PICTURE_LEVELS)
    return torch.cat([picture, *changes, *cues], 1)


def _flow(lumas: Tensor, known: Sequence[Motion | None]) -> Tensor:
    given = {at: shrink(motion.vectors, 2)[0] / 2 for at, motion in enumerate(known) if motion}
    if len(given) == len(lumas) - 1:
        return torch.stack(list(given.values()))
    flow = _in_parts(follow_back, [lumas], 1)
    for at, vectors in given.items():
        flow[at] = vectors
    return flow


def _in_parts(work: Callable[..., Tensor], frames: Sequence[Tensor], lead_in: int) -> Tensor:
    """`work` gives a result for each frame after the lead-in. A CPU's threads take a run of them each."""
    count, at_once = len(frames[0]) - lead_in, frames_at_once(frames[0].device)
    if at_once == 1:
        return work(*frames)
    run = -(-count // at_once)
    runs = ([part[start : start + lead_in + run] for part in frames] for start in range(0, count, run))
    return torch.cat(side_by_side(lambda parts: work(*parts), runs, at_once))


def _cells(luma: Tensor, chroma: Tensor) -> Tensor:
    return torch.cat([*(luma[..., y::2, x::2] for y in (0, 1) for x in (0, 1)), chroma], 1)


def _cues(change: Tensor, flow: Tensor) -> list[Tensor]:
    """The network needs the phase to undo aliasing, and to allow for the softening of a warp."""
    mismatch = blur(change[:, :4].square().mean(1, keepdim=True)).add_(_FAINTEST_CHANGE**2)
    phase = flow * (2 * math.tau)
    return [mismatch.log_().div_(3).add_(1), phase.sin(), phase.cos()]
