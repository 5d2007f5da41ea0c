"""From a window of frames to what the network sees of it: the neighbours, and the motion to each."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upreel.engines.restorer.features import Neighbourhood
from upreel.engines.restorer.wobble import wobble
from upreel.imaging.devices import upload
from upreel.imaging.fields import WHOLE, Fields
from upreel.imaging.loops.restorer import LAGS, NEAR
from upreel.imaging.optical_flow import SMOOTHNESS
from upreel.imaging.sampling import sample
from upreel.imaging.shot_motion import ShotMotion
from upreel.imaging.window import Window

# In a field, fine stripes alias into a moiré with a motion of its own, which a less smooth flow would follow.
_FIELD_SMOOTHNESS = 5.0
_LAGS = (0, *LAGS)
_OPPOSITE_LAGS = (0, -1, -2, 1, 2, 1, 2)
"""For each of those, the nearest on the other side that would be the same kind of field."""
_FARTHEST = 128  # cells; content that moves further up or down than this is too blurred to help


def shot_motion(fields: Fields) -> ShotMotion:
    return ShotMotion(_FIELD_SMOOTHNESS if fields.prevail else SMOOTHNESS, is_checked=False)


def neighbourhood(window: Window, fields: Fields) -> Neighbourhood:
    """The frames are 4:2:0 with even sides."""
    planes = ([window.plane(plane, lag) for lag in _LAGS] for plane in range(3))
    return Neighbourhood(*_stacked(*planes), *_followed(window, fields))


def in_bands(window: Window, fields: Fields) -> Callable[[range], Neighbourhood]:
    """A function that gives the neighbourhood of some rows of cells, for frames too large to see at once.

    The neighbours are cut to the rows that the band's motion reaches, and its flows are shifted to match.
    """
    flows, real_rows = _followed(window, fields)
    flows[:, :, 1].nan_to_num_().clamp_(-_FARTHEST, _FARTHEST)

    def band(rows: range) -> Neighbourhood:
        own = flows[..., rows.start : rows.stop, :].clone()
        # Asking a GPU how far they reach would make it wait. Interpolation reads two cells further.
        reach = 3 + (int(own[:, :, 1].abs().max()) if own.is_cpu else _FARTHEST)
        top = max(0, rows.start - reach)
        count = min(flows.shape[3], rows.stop + reach) - top
        own[:, :, 1] += rows.start - top

        def cut(plane: int, lag: int) -> Tensor:
            side, first = 1 if plane else 2, top if lag else rows.start
            part = window.plane(plane, lag)[:, side * first : side * (first + count)]
            missing = side * count - part.shape[1]
            return functional.pad(part, (0, 0, 0, missing), "replicate") if missing else part

        planes = ([cut(plane, lag) for lag in _LAGS] for plane in range(3))
        return Neighbourhood(*_stacked(*planes), own, real_rows)

    return band


def with_stand_ins(seen: Neighbourhood, window: Window) -> Neighbourhood:
    """Past an end of the shot, a neighbour on the other side stands in. A frame that stood in for its own
    neighbour would have its noise taken for something that stays."""
    exist, opposites = window.has(_LAGS).T, np.array(list(map(_LAGS.index, _OPPOSITE_LAGS)))
    if exist.all():
        return seen
    places = upload(np.where(exist | ~exist[:, opposites], range(len(_LAGS)), opposites), seen.luma.device)
    frames = torch.arange(len(places), device=places.device)[:, None]
    luma, chroma, real_rows = (each[frames, places] for each in (seen.luma, seen.chroma, seen.real_rows))
    return Neighbourhood(luma, chroma, seen.flows[frames, places[:, 1:] - 1], real_rows)


def _stacked(lumas: list[Tensor], blues: list[Tensor], reds: list[Tensor]) -> tuple[Tensor, Tensor]:
    chromas = [plane for pair in zip(blues, reds, strict=True) for plane in pair]
    return torch.stack(lumas, 1), torch.stack(chromas, 1).unflatten(1, (-1, 2))


def _followed(window: Window, fields: Fields) -> tuple[Tensor, Tensor]:
    """The flows and the real rows."""
    parities, exist = fields.of(window.numbers + window.offsets(_LAGS)).T, window.has(_LAGS).T
    real_rows = np.stack([exist & (parities != 1 - row) for row in (0, 1)], 2)
    flows = dict(zip(LAGS, [*_chained(window, max(LAGS)), *_chained(window, min(LAGS))], strict=True))
    if (among_fields := (exist & (parities != WHOLE))[:, : NEAR + 1].all(1)).any():
        false_motion = wobble(flows) * window.floats(among_fields)[:, None, None, None]
        flows |= {lag: flow - false_motion for lag, flow in flows.items() if lag % 2}
    return torch.stack([*flows.values()], 1), window.floats(real_rows)


def _chained(window: Window, reach: int) -> list[Tensor]:
    """The flows to the frames from the nearest out to the lag `reach`."""
    steps = (step.vectors for step in window.steps(reach))
    return list(accumulate(steps, lambda near, far: sample(far, near).add_(near)))
