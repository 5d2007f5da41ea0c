"""Mends what differs from frame to frame on a tape, and then the blur and halos that every frame shares."""

from pathlib import Path

import torch

from upreel.imaging.clip import Planes
from upreel.imaging.devices import upload
from upreel.plan.repairs.tape import Tape
from upreel.stages.repair.parts.alignment import align, source_size_chroma
from upreel.stages.repair.parts.layers import trained
from upreel.stages.repair.tape.jitter import straightened
from upreel.stages.repair.tape.network import CELL, RADIUS, Condition, TapeNetwork, observe
from upreel.stages.repair.window import Window, WindowStage

_WEIGHTS = Path(__file__).with_name("weights.safetensors")
_USUAL_JITTER = 0.3  # pixels; assumed of any analogue tape, since a flat picture hides it from the analyser
_PLAIN_CHROMA_NOISE = 1.0  # levels; chroma with less is not smeared either, and is changed less


class Denoise(WindowStage):
    radius = RADIUS

    def __init__(self, shot: range, tape: Tape, strength: float) -> None:
        super().__init__(shot)
        self._tape, self._strength = tape, strength
        self._chroma_strength = strength * min((tape.chroma_noise + tape.hue_swing) / _PLAIN_CHROMA_NOISE, 1)
        self._condition = Condition(tape.luma_noise, tape.chroma_noise, tape.analog, tape.response).tensor()

    def mend(self, window: Window) -> Planes:
        present, tape = window.present, self._tape
        frames = align(*window, RADIUS)
        if tape.analog:
            frames = straightened(frames, max(tape.jitter, _USUAL_JITTER), tape.luma_noise, self._strength)
        if self._condition.is_cpu:
            self._condition = upload(self._condition.numpy(), present.device)
        whole = frames.padded(CELL)
        features = observe(whole.luma, whole.chroma, whole.confidence, self._condition)
        luma, chroma = trained(TapeNetwork, _WEIGHTS, present.device)(features)
        width, height = present.format.size
        colors = source_size_chroma(chroma, present.format).unbind(1)
        return (
            frames.luma[:1].lerp(luma[:, 0, :height, :width], self._strength),
            *(
                torch.lerp(*pair, self._chroma_strength)
                for pair in zip(present.planes[1:], colors, strict=True)
            ),
        )
