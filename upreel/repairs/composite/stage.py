"""Decodes a composite signal again, as a comb filter that follows motion would have.

What a decoder takes for colour it takes out of luma. So rainbows are luma's lost detail: once they are told
from true colour, which holds from line to line and from frame to frame, they go back on the subcarrier.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from upreel.imaging.clip import Planes
from upreel.imaging.filters import blur, shrink
from upreel.imaging.resample import Axis, resample
from upreel.imaging.shot_motion import ShotMotion
from upreel.imaging.window import Window
from upreel.repairs.composite.finding import Composite
from upreel.stages.alignment import Aligned, align, source_size_chroma
from upreel.stages.stage import Shot, Stage
from upreel.stages.window import RepairStage

_SAME_LUMA = 6.0  # levels; places that differ by much more show different things
_PHASE_SPACINGS = (1, 2, 4, 8, 16)
"""A blur over a field's lines, through which the subcarrier keeps its phase."""
_COHERENT = 0.35
"""How far those lines must agree on the phase. They do not where the picture was resized or is a tape's."""
_PUT_BACK = 0.5
"""Some of what passes for a rainbow is noise or true colour, which would go into luma as new dots."""


def stages(shot: Shot, composite: Composite, strength: float) -> Iterator[Stage]:
    if composite.subcarrier:
        yield Comb(shot, composite, strength)


class Comb(RepairStage[Composite]):
    radius = 2
    motion = ShotMotion()

    def mend(self, window: Window) -> Planes:
        (luma, *planes), format = window.present.planes, window.present.format
        chroma, steady = torch.stack(planes, 1), _steady_color(align(window, window.motions(self.radius)))
        # At half size, the lines on which the subcarrier is reversed are one row away, or in PAL two.
        true = source_size_chroma(blur(steady, (), (2 if self.finding.is_pal else 1,)), format)
        rainbows = (chroma - true) * self.strength
        (width, height), (across, down) = format.size, format.chroma_step
        axes = Axis(width, 0, 1 / across), Axis(height, (1 / down - 1) / 2, 1 / down)
        full = resample(rainbows, *axes, "bicubic")
        detail = (full * self._carriers(luma, full)).sum(1)
        return luma + _PUT_BACK * detail, *(chroma - rainbows).unbind(1)

    def _carriers(self, luma: Tensor, chroma: Tensor) -> Tensor:
        """T x 2 x H x W: the waves that carried Cb and Cr, or 0 where their phase cannot be found."""
        height, width = luma.shape[1:]
        angles = torch.arange(width, device=luma.device) * (math.tau * self.finding.subcarrier)
        waves = torch.stack([angles.cos(), angles.sin()])
        products = (chroma - blur(chroma, (1, 2, 4), ())) * (luma - blur(luma, (1, 1), ()))[:, None]
        phases = torch.view_as_complex(products @ waves.T)
        phases = phases / (phases.abs() + width).sqrt()
        # Each line of a field turns NTSC's waves by half a cycle, and PAL's by a quarter, opposite ways.
        turns = torch.tensor([1, -1] if self.finding.is_pal else [2, 2]).to(luma) * (math.pi / 2)
        lines = torch.arange(height, device=luma.device) // 2
        rotation = torch.polar(torch.ones_like(turns)[:, None], turns[:, None] * lines)
        parts = torch.cat([torch.view_as_real(phases * rotation.conj()), phases.abs()[..., None]], 3)
        sums = blur(parts, (), [2 * spacing for spacing in _PHASE_SPACINGS])
        mean = torch.complex(sums[..., 0], sums[..., 1])
        trust = (mean.abs() / (sums[..., 2] + 1e-6) / _COHERENT * 2 - 1).clamp(0, 1)
        return torch.view_as_real(mean.sgn() * rotation * trust) @ waves


def _steady_color(frames: Aligned) -> Tensor:
    """The mean of the aligned frames' chroma, over those whose luma agrees with the present's."""
    mismatch = blur(shrink(frames.luma - frames.luma[0], 2), (1,), ()).div_(_SAME_LUMA)
    weights = (frames.confidence / mismatch.square_().add_(1))[:, :, None]
    weights[3:] /= 2  # The nearer frames have the subcarrier reversed, and the further do not.
    return (frames.chroma * weights).sum(0) / weights.sum(0)
