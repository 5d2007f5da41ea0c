"""Making a frame out of others: weaving, patching and unmixing them, and parting or softening their rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from upreel.frames import FrameFormat, Size
from upreel.plan.rebuilding import STRIPS, Resize, descaling, enlarging
from upreel.plan.series import Floats
from upreel.video.pixels import blank_frame, planes_of

_Plane = NDArray[Any]
_NOTCH_ROWS = 1.3
"""The spread of the filter that softens combs, in their own rows."""


def weave(format: FrameFormat, top: VideoFrame, bottom: VideoFrame) -> VideoFrame:
    """Rebuild a film frame whose fields telecine put in two source frames."""
    woven = blank_frame(format)
    for plane, top_plane, bottom_plane in zip(*map(planes_of, (woven, top, bottom)), strict=True):
        plane[0::2], plane[1::2] = top_plane[0::2], bottom_plane[1::2]
    return woven


def patch(format: FrameFormat, film: VideoFrame, field: VideoFrame, strips: int) -> VideoFrame:
    """The film, but for the region of an overlay, which comes from one deinterlaced field."""
    rows, columns = (strips >> np.arange(2 * STRIPS) & 1).astype(bool).reshape(2, STRIPS)

    def patched(whole: _Plane, mended: _Plane) -> _Plane:
        down, across = (np.arange(length) * STRIPS // length for length in whole.shape)
        return np.where(rows[down, None] & columns[across], mended, whole)

    return _made(format, patched, film, field)


def unmix(format: FrameFormat, field: VideoFrame, neighbour: VideoFrame, share: float) -> VideoFrame:
    """Cancel a field's ghost by that of its neighbour, which has more of it."""
    gain, ghost = np.float32(1 + share), np.float32(share)
    return _made(format, lambda own, other: own * gain - other * ghost, field, neighbour)


def parted_format(format: FrameFormat, resize: Resize) -> FrameFormat:
    """Chroma gets a row for each of luma's, so that its fields are parted with them."""
    size = Size(format.size.width, resize.whole_rows)
    return replace(format, size=size, chroma_step=(format.chroma_step[0], 1))


def part_rows(format: FrameFormat, frame: VideoFrame, resize: Resize) -> VideoFrame:
    """Undo a resize, which gives the interlaced frame back."""
    parted = parted_format(format, resize)
    return _made(parted, lambda plane: _parting(resize, len(plane), frame.height) @ plane, frame)


def join_rows(format: FrameFormat, frame: VideoFrame, resize: Resize) -> VideoFrame:
    """Bring a frame that was made of parted rows back to the source's size."""
    heights = iter([format.size.height, *[format.chroma_size.height] * 2])
    return _made(format, lambda plane: enlarging(resize, next(heights)) @ plane, frame)


def soften(format: FrameFormat, frame: VideoFrame, resize: Resize) -> VideoFrame:
    """Take out the band of frequencies that resized combs lie in."""
    return _made(format, lambda plane: _notch(resize.rows, len(plane)) @ plane, frame)


@lru_cache(maxsize=4)
def _parting(resize: Resize, plane_rows: int, height: int) -> Floats:
    return descaling(resize, height) @ enlarging(Resize(rows=plane_rows), height)


@lru_cache(maxsize=4)
def _notch(rows: float, height: int) -> Floats:
    """Each row of the matrix has a gain of 1 on a flat picture, and of 0 on the combs."""
    # Chroma that has fewer rows than the combs shows them at an alias.
    rows = abs((rows + height) % (2 * height) - height)
    if rows < height / 6:
        return np.eye(height, dtype=np.float32)
    distances = np.subtract.outer(np.arange(height), np.arange(height)) * rows / height
    window = np.exp(-np.square(distances / _NOTCH_ROWS) / 2) * (abs(distances) < 6)
    wave = np.cos(np.pi * distances)
    band = window * (wave - np.average(wave, 1, window, keepdims=True))
    notch: Floats = np.eye(height) - band / (band * wave).sum(axis=1, keepdims=True)
    return notch.astype(np.float32)


def _made(format: FrameFormat, make: Callable[..., _Plane], *frames: VideoFrame) -> VideoFrame:
    """A new frame, each of whose planes is a function of the same plane of these."""
    made = blank_frame(format)
    for plane, *sources in zip(*map(planes_of, (made, *frames)), strict=True):
        values = make(*sources)
        plane[:] = values if values.dtype == plane.dtype else np.rint(values).clip(0, 2**format.bit_depth - 1)
    return made
