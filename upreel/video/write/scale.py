"""Resizing finished frames in integers, which swscale does several times as fast as torch does in floats."""

from dataclasses import replace

from upreel.frames import Frame, FrameFormat, Size
from upreel.video.filters import FilterGraph
from upreel.video.pixels import blank_frame, planes_of
from upreel.video.read.conform import conversion


class Scaler:
    """Takes frames of `size` that are otherwise in `format`. Every processor gives the same result."""

    def __init__(self, size: Size, format: FrameFormat, filter: str) -> None:
        self._given = replace(format, size=size)
        self._graph = FilterGraph(
            blank_frame(self._given), conversion(self._given, format, format.size, filter=filter)
        )

    def __call__(self, planes: Frame) -> Frame:
        frame = blank_frame(self._given)
        for target, plane in zip(planes_of(frame), planes, strict=True):
            target[:] = plane
        return planes_of(self._graph.apply(frame))
