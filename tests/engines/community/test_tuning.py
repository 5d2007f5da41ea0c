"""Winograd's method gives what torch's convolution gives, to within rounding."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

from tests.networks import by_spandrel, placed, random_clip, random_weights, restored, save
from upreel.engines.community import tuning
from upreel.imaging.cores import share_of_threads
from upreel.imaging.loops import vectors, winograd

pytestmark = pytest.mark.skipif(not vectors.HAS_AVX2, reason="this processor has no AVX2")


@pytest.fixture
def convolved(monkeypatch):
    """The shapes of the features that the loop is given."""
    shapes, convolve = set(), winograd.convolve

    def watched(features, *others):
        shapes.add(features.shape)
        convolve(features, *others)

    monkeypatch.setattr(winograd, "convolve", watched)
    return shapes


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(1, 70), st.integers(1, 100), st.integers(1, 150), st.booleans())
@example(1, 1, 64, 64, True)
@example(40, 70, 33, 81, False)
def test_a_layer_of_any_shape_agrees_with_torch(height, width, inputs, outputs, has_bias):
    torch.manual_seed(0)
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=has_bias).requires_grad_(False)
    features = torch.randn(2, inputs, height, width)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "_FEWEST_PIXELS", 0)
        torch.testing.assert_close(tuning._by_winograd(layer, features), layer(features), rtol=0, atol=1e-4)


def test_wide_layers_take_the_loop_and_give_the_same_on_any_number_of_threads(tmp_path, convolved):
    path = save(random_weights(num_feat=48), tmp_path / "model.pth")
    engine, clip = placed(path), random_clip(1, 131, 133)
    result = restored(engine, clip)
    assert convolved == {(131, 133, 48)}
    torch.testing.assert_close(result, by_spandrel(path, clip), rtol=0, atol=1e-5)
    with share_of_threads(torch.get_num_threads()):
        assert torch.equal(restored(engine, clip), result)


@pytest.mark.parametrize(
    ("channels", "side", "precision"),
    [(8, 130, "float32"), (48, 30, "float32"), (48, 130, "bfloat16")],
    ids=["narrow", "small", "half"],
)
def test_other_layers_stay_with_torch(tmp_path, convolved, channels, side, precision):
    path = save(random_weights(num_feat=channels), tmp_path / "model.pth")
    restored(placed(path, {"precision": precision}), random_clip(1, side, side))
    assert not convolved


@pytest.mark.parametrize(
    "name", ["realesr-animevideov3.pth", "liveaction-span-x2.safetensors", "starsample-v1-x2.pth"]
)
def test_real_checkpoints_stay_within_a_fiftieth_of_a_level(shared, convolved, name):
    path, clip = shared / "models" / name, random_clip(1, 130, 131)
    result = restored(placed(path), clip)
    assert convolved
    torch.testing.assert_close(result, by_spandrel(path, clip), rtol=0, atol=0.02 / 255)
