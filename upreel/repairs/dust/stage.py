"""Takes off the dirt that is in one frame only: specks, hairs and short scratches."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from upreel.engines.shipped import ShippedNetwork
from upreel.imaging.cells import weighted
from upreel.imaging.clip import Planes
from upreel.imaging.filters import blur, dilate, enlarge, shrink
from upreel.imaging.shot_motion import ShotMotion
from upreel.imaging.window import Window
from upreel.repairs.dust.bridging import bridged
from upreel.repairs.dust.finding import Dust
from upreel.repairs.dust.moving_objects import moving_objects
from upreel.repairs.dust.network import CELL, RADIUS, DustNetwork, observe
from upreel.repairs.dust.scratches import Descratch
from upreel.stages.alignment import Aligned, align, source_size_chroma
from upreel.stages.stage import Shot, Stage
from upreel.stages.window import RepairStage

NETWORK = ShippedNetwork("dust", DustNetwork, Path(__file__).with_name("weights.safetensors"))

_CLEAN_SHOT_PRIOR = 2.0  # taken off the log odds of dirt in a shot where the analyser found none
_DIRTY_SHOT_PRIOR = 3.0  # added to the log odds of faint dirt in a dirty shot
_SLIGHT = 20.0  # levels
_INVISIBLE = 0.5  # levels
_WARM, _LIT = 14.0, 3.0  # levels beyond every other frame's: of Cr over Cb, and of luma
_GLOW = 5.5  # times the area of its core that a light's glow covers, and a blurred speck does not
_FRINGE = 2  # pixels around likely dirt, in which its soft edge is mended too


def stages(shot: Shot, dust: Dust, strength: float) -> Iterator[Stage]:
    yield Descratch(shot, dust, strength)
    if len(shot.frames) > 2:  # Of two frames that differ, either may be the dirty one.
        yield Despot(shot, dust, strength)


def aligned(window: Window) -> Aligned:
    """The frames that the network takes, both in a job and in training."""
    return align(window, window.motions(RADIUS, bridged(window))).padded(CELL)


def _shines(luma: Tensor, chroma: Tensor) -> Tensor:
    """T x H x W: true around marks that are warm, as sparks are, or that glow, as flashes do."""
    warmth = chroma[:, :, 1] - chroma[:, :, 0]
    is_warm = warmth[0] - warmth[1:].amax(0).clamp(min=0) > _WARM
    gain = shrink(luma[:, 0] - luma[:, 1:].amax(1), 2)
    half_peak = dilate(gain, 4, 4) / 2
    is_core = (gain > half_peak) & (half_peak > _SLIGHT)
    core, lit = blur(torch.stack([is_core, gain > _LIT]).float(), (1, 2, 4), (1, 2, 4))
    return enlarge(dilate((is_warm | (is_core & (lit > _GLOW * core))).float(), 3, 3), 2) > 0


class Despot(RepairStage[Dust]):
    radius = RADIUS
    motion = ShotMotion()

    def mend(self, window: Window) -> Planes:
        present = window.present
        frames = aligned(window)
        features = observe(frames.luma, frames.confidence)
        log_odds, fill, shares = NETWORK.on(present.device)(features)
        spared = moving_objects(features.luma.transpose(0, 1), frames.offsets)
        mask = self._mask(log_odds[:, 0], (fill[:, 0] - frames.luma[0]).abs())
        mask *= 1 - enlarge(spared[None].float(), CELL.width)[0]
        is_light = frames.luma[0] > fill[:, 0]
        mask *= ~(is_light & (self.finding.spares_light | _shines(features.luma, frames.chroma)))
        width, height = present.format.size
        colors = source_size_chroma(weighted(frames.chroma.transpose(0, 1), shares), present.format).unbind(1)
        color_mask = source_size_chroma(shrink(mask, 2), present.format).clamp(0, 1)
        return (
            present.planes[0].lerp(fill[:, 0, :height, :width], mask[:, :height, :width]),
            *(plane.lerp(color, color_mask) for plane, color in zip(present.planes[1:], colors, strict=True)),
        )

    def _mask(self, log_odds: Tensor, change: Tensor) -> Tensor:
        """How much of each pixel to replace: exactly none, unless it is beside one that is likely dirt.

        A lower strength raises the threshold instead of blending, since a half-removed speck still shows.
        """
        # A slight change does little harm if it is wrong, and does little good where no dirt was found.
        is_dirty = self.finding.found
        prior = _DIRTY_SHOT_PRIOR if is_dirty else -_CLEAN_SHOT_PRIOR
        log_odds = log_odds + (change / -_SLIGHT).exp() * prior
        nearby = dilate(log_odds, _FRINGE, _FRINGE) - _CLEAN_SHOT_PRIOR * (not is_dirty)
        nearby -= 6 * (1 - self.strength)
        mask = log_odds.sigmoid() * (nearby + 1).clamp_(0, 1)
        return mask * ((mask > 0.5) | (mask * change > _INVISIBLE))
