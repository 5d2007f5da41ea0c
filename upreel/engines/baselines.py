"""Plain enlargements, as engines: what every model is measured against."""

from torch import Tensor

from upreel.engines.protocol import Engine, FrameByFrame, Memory, Stream, TileContext, Traits
from upreel.frames import Size
from upreel.imaging.resample import Filter, resize


class ResizeEngine(Engine):
    def __init__(self, name: Filter) -> None:
        self._filter = name
        self.traits = Traits(name, scales=(), halo=0, hdr=True)

    def prepare(self, clip: Tensor, output: Size) -> Tensor:
        return resize(clip, output, self._filter)

    def memory(self, tile: Size, scale: int) -> Memory:
        return Memory(state=0, working=0)

    def open(self, context: TileContext) -> Stream:
        return FrameByFrame(lambda clip: clip, context)
