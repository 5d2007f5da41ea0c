import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from upreel.stages.upscale.color_fix import fix_colors

METHODS = ["adain", "wavelet"]


def pictures(seed, frames=2, height=40, width=56):
    return 0.3 + 0.4 * torch.rand(frames, 3, height, width, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("method", METHODS)
@given(height=st.integers(1, 70), width=st.integers(1, 70))
def test_a_cast_is_removed_from_each_frame_and_channel(method, height, width):
    source = pictures(0, height=height, width=width)
    cast = torch.tensor([[0.2, -0.1, 0.9], [-0.5, 0.0, 0.1]])[..., None, None]
    torch.testing.assert_close(fix_colors(source + cast, source, method), source, rtol=0, atol=1e-5)


def test_adain_takes_the_references_contrast_and_keeps_the_restored_detail():
    restored, reference = pictures(1) * 3 - 1, pictures(2)
    fixed = fix_colors(restored, reference, "adain")
    torch.testing.assert_close(fixed.std((2, 3)), reference.std((2, 3)), rtol=1e-3, atol=0)
    assert torch.corrcoef(torch.stack([fixed[0, 0].flatten(), restored[0, 0].flatten()]))[0, 1] > 0.9999


def test_wavelet_removes_a_cast_that_varies_over_the_picture_and_keeps_the_detail():
    reference = torch.full((1, 3, 8, 200), 0.5)
    detail = torch.tensor([0.1, -0.1]).repeat(100)
    fixed = fix_colors(reference + detail + torch.linspace(-0.3, 0.3, 200), reference, "wavelet")
    torch.testing.assert_close(fixed[..., 32:-32], (reference + detail)[..., 32:-32])


@pytest.mark.parametrize("method", METHODS)
def test_results_are_clamped_and_inputs_left_alone(method):
    restored, reference = (pictures(3) - 0.5) * 40, pictures(4).round()
    before = restored.clone(), reference.clone()
    fixed = fix_colors(restored, reference, method)
    assert (fixed.min(), fixed.max()) == (0, 1)
    torch.testing.assert_close((restored, reference), before)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
def test_no_frames_give_no_frames(method):
    assert fix_colors(pictures(0, frames=0), pictures(0, frames=0), method).shape == (0, 3, 40, 56)
