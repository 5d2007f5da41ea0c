"""Each compiled loop gives what its torch twin gives, which is what a GPU runs."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from upreel.imaging import kernels, optical_flow
from upreel.imaging.loops import compiling

sides = st.integers(1, 21)
quickly = settings(max_examples=25, deadline=None, derandomize=True)


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def assert_twins_agree(function, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiling, "_is_plain", lambda tensor: False)
        by_torch = function(*arguments)
    torch.testing.assert_close(function(*arguments), by_torch, atol=1e-4, rtol=1e-4)


@quickly
@given(sides, sides, st.sampled_from([1, 2, 4, 8]))
def test_filters_agree_at_any_size_and_on_views(height, width, step):
    planes = noise(2, 3, width, height).mT
    assert_twins_agree(kernels.blur, planes, step)
    assert_twins_agree(kernels.enlarge, planes, step)
    assert_twins_agree(kernels.median, planes)


@quickly
@given(sides, sides, st.sampled_from(["bilinear", "bicubic"]), st.sampled_from([0, 1, 30]), st.booleans())
def test_sampling_agrees_within_the_picture_and_far_outside_it(height, width, mode, speed, top_only):
    flow = noise(2, 2, (height + 1) // 2 if top_only else height, width, seed=1) * speed
    assert_twins_agree(kernels.sample, noise(2, 3, height, width), flow, mode)


@quickly
@given(sides, sides, st.sampled_from([2, 4]), st.sampled_from([1, 30]))
def test_the_sums_of_optical_flow_agree(rows, columns, side, speed):
    planes, flow = noise(2, 3, rows * side, columns * side) * 10, noise(2, 2, rows, columns, seed=1) * speed
    now, then, cells = planes[:, :1], planes[:, 1:2], optical_flow._cells(planes, side)
    assert_twins_agree(optical_flow._cells, planes, side)
    assert_twins_agree(optical_flow._fetch, then / 10, flow)
    assert_twins_agree(optical_flow._shifted_differences, now, then, 3)
    assert_twins_agree(optical_flow._mean_difference, cells[:, 0], cells[:, 1])
    assert_twins_agree(optical_flow._normal_equations, cells, cells[:, 1], 6.0)
    sums = optical_flow._normal_equations(cells, cells[:, 1].flip(1), 6.0)
    assert_twins_agree(optical_flow._solve, sums, flow / speed, 0.3, 3)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("vector", [float("nan"), float("inf"), -float("inf"), 1e30])
def test_a_senseless_vector_reads_from_the_picture_and_nowhere_else(mode, vector):
    moved = kernels.sample(torch.full((1, 1, 5, 7), 3.0), torch.full((1, 2, 5, 7), vector), mode)
    assert moved.eq(3).all()


def test_gradients_still_flow_for_training():
    planes = noise(1, 1, 4, 4).requires_grad_()
    kernels.blur(planes).sum().backward()
    assert planes.grad.sum() == 16
