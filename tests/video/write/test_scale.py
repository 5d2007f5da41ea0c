"""Resizing in integers agrees with resizing in floats, which keeps chroma in its place."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.toy_engines import footage
from upreel.frames import FrameFormat, Size
from upreel.imaging.convert import resized, to_clip, to_codes, to_frame
from upreel.video.write.scale import Scaler

SIZE = Size(64, 48)


@pytest.mark.parametrize("size", [Size(128, 96), Size(150, 110), Size(40, 30)])
@pytest.mark.parametrize(
    "layout", [{}, {"siting": "center"}, {"siting": "topleft"}, {"bit_depth": 10, "chroma_step": (2, 1)}]
)
def test_it_agrees_with_the_float_resize(size, layout):
    format = FrameFormat(SIZE, "bt709", **layout)
    frame = to_frame(footage(1, SIZE)[0], format)
    expected = to_codes(resized(to_clip([frame], 0, format, torch.device("cpu")), size))
    scaled = Scaler(SIZE, replace(format, size=size), "lanczos")(frame)
    for plane, (wanted,) in zip(scaled, expected, strict=True):
        levels = abs(plane.astype(int) - wanted.numpy()) / (1 << format.bit_depth - 8)
        assert levels.max() <= 2 and levels.mean() < 0.2


def test_nearest_repeats_each_pixel():
    frame = to_frame(footage(1, SIZE)[0], FrameFormat(SIZE))
    luma, *_ = Scaler(SIZE, FrameFormat(SIZE.times(2)), "nearest")(frame)
    assert np.array_equal(luma, frame[0].repeat(2, 0).repeat(2, 1))
