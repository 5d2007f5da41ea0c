import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.toy_engines import footage
from upreel.frames import FrameFormat, Size
from upreel.imaging.convert import (
    converted,
    resized,
    rgb_clip,
    to_clip,
    to_codes,
    to_frame,
    to_picture,
    to_rgb,
)
from upreel.imaging.resample import resize

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("matrix", "full_range", "bit_depth", "codes"),
    [
        ("bt601", False, 8, (81, 90, 240)),
        ("bt709", False, 8, (63, 102, 240)),
        ("bt601", True, 8, (76, 85, 255)),
        ("bt2020", False, 10, (294, 387, 960)),
    ],
)
def test_red_gets_its_standard_codes(matrix, full_range, bit_depth, codes):
    red = torch.tensor([1.0, 0, 0])[:, None, None].repeat(1, 4, 4)
    frame = to_frame(red, FrameFormat(Size(4, 4), matrix, full_range, bit_depth))
    assert [set(plane.flat) for plane in frame] == [{code} for code in codes]


@given(
    st.builds(Size, st.integers(1, 40), st.integers(1, 40)),
    st.sampled_from(["bt601", "bt709", "bt2020"]),
    st.booleans(),
    st.sampled_from([8, 10, 16]),
    st.sampled_from([(1, 1), (2, 1), (2, 2)]),
)
def test_luma_survives_the_way_there_and_back(size, matrix, full_range, bit_depth, chroma_step):
    format = FrameFormat(size, matrix, full_range, bit_depth, chroma_step)
    frame = to_frame(footage(1, size)[0] * 0.4 + 0.3, format)
    again = to_frame(to_picture(frame, format), format)
    np.testing.assert_array_equal(again[0], frame[0])
    assert again[1].shape == format.chroma_size[::-1]


@pytest.mark.parametrize(("siting", "first_column"), [("left", 0), ("center", 0.5)])
def test_chroma_is_taken_where_it_is_sited(siting, first_column):
    blue = torch.zeros(3, 4, 32)
    blue[2] = torch.arange(32) / 32
    format = FrameFormat(Size(32, 4), "bt601", True, 16, siting=siting)
    frame = to_frame(blue, format)
    assert (frame[1][0, 8] - 32768) / 65535 * 2 * 32 == pytest.approx(16 + first_column, abs=0.01)
    torch.testing.assert_close(to_picture(frame, format)[..., 10:22], blue[..., 10:22], atol=2e-3, rtol=0)


@pytest.mark.parametrize("kind", ["nearest", "bicubic", "lanczos"])
@pytest.mark.parametrize("size", [Size(150, 90), Size(53, 37), Size(75, 113)])
def test_resizing_agrees_with_pillow_away_from_the_edges(kind, size):
    plane = footage(1, Size(75, 45))[0, 0]
    expected = np.array(Image.fromarray(plane.numpy()).resize(size, Image.Resampling[kind.upper()]))
    different = np.abs(resize(plane, size, kind).numpy() - expected)[8:-8, 8:-8] > 1e-5
    assert different.mean() <= (
        0.05 if kind == "nearest" else 0
    )  # a sample halfway between two may take either


@pytest.mark.parametrize("matrix", ["bt709", "rgb"])
@pytest.mark.parametrize(("bit_depth", "dtype"), [(8, np.uint8), (10, np.uint16), (16, np.uint16)])
def test_every_code_survives_the_way_through_a_clip(matrix, bit_depth, dtype):
    format = FrameFormat(Size(256, 256), matrix, matrix == "rgb", bit_depth, (1, 1))
    plane = (np.arange(2**16) % 2**bit_depth).astype(dtype).reshape(256, 256)
    for result in to_codes(converted(to_clip([(plane,) * 3], 0, format, CPU), format)):
        np.testing.assert_array_equal(result[0], plane)


def test_a_change_of_depth_or_subsampling_leaves_luma_exact_even_beyond_white():
    luma, chroma = np.arange(256, dtype=np.uint8).reshape(16, 16), np.full((8, 8), 90, np.uint8)
    clip = to_clip([(luma, chroma, chroma)], 0, FrameFormat(Size(16, 16)), CPU)
    deeper = to_codes(converted(clip, FrameFormat(Size(16, 16), bit_depth=10, chroma_step=(2, 1))))
    np.testing.assert_array_equal(deeper[0][0], luma.astype(int) * 4)
    np.testing.assert_array_equal(deeper[1][0], np.full((16, 8), 360))


@pytest.mark.parametrize("target", [{"matrix": "bt709"}, {"full_range": True, "chroma_step": (2, 1)}])
def test_a_change_of_matrix_or_range_keeps_the_colours(target):
    picture = resize(footage(1, Size(8, 6)) * 0.6 + 0.2, Size(64, 48))
    clip = converted(rgb_clip(picture, 0), FrameFormat(Size(64, 48)))
    changed = converted(clip, FrameFormat(Size(64, 48), **target))
    torch.testing.assert_close(to_rgb(changed), to_rgb(clip), atol=0.01, rtol=0)


@pytest.mark.parametrize("siting", ["left", "center", "topleft"])
def test_resizing_keeps_chroma_in_its_place(siting):
    picture = resize(footage(1, Size(8, 6)) * 0.6 + 0.2, Size(64, 48))
    clip = converted(rgb_clip(picture, 0), FrameFormat(Size(64, 48), siting=siting))
    errors = to_rgb(resized(clip, Size(150, 96))) - resize(picture, Size(150, 96))
    assert errors[..., 8:-8, 8:-8].abs().max() < 0.006
