"""Plain resampling filters as engines: the baselines that models are compared with."""

from pathlib import Path
from typing import cast

from torch import Tensor

from upreel.engines.protocol import Engine, FrameByFrame, Loaded, Memory, Stream, TileContext, Traits
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES
from upreel.imaging.resample import Filter, resize
from upreel.models.resolve import Model


def load(model: Model, files: list[Path]) -> Loaded:
    return Loaded.of(ResizeEngine(cast(Filter, model.name)), files, "resize", model.name)


class ResizeEngine(Engine):
    def __init__(self, name: Filter) -> None:
        self._filter = name
        self.traits = Traits(name, scales=(), halo=0, clip_frames=(1, CLIP_FRAMES), hdr=True)

    def prepare(self, clip: Tensor, output: Size) -> Tensor:
        return resize(clip, output, self._filter)

    def memory(self, tile: Size, scale: int) -> Memory:
        return Memory(state=0, working=0)

    def open(self, context: TileContext) -> Stream:
        return FrameByFrame(lambda clip: clip, context)
