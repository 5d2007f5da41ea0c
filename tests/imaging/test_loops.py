"""Each compiled loop gives what its torch twin gives, which is what a GPU runs."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from upreel.engines.restorer import features
from upreel.engines.restorer.conditioning import Hints
from upreel.engines.restorer.network import Network, Shape
from upreel.engines.restorer.projector import observe_and_project
from upreel.frames import Size
from upreel.imaging import filters, optical_flow
from upreel.imaging.loops import compiling, elementary, vectors
from upreel.imaging.resample import resize
from upreel.imaging.sampling import sample

sides = st.integers(1, 37)
# Samples that move together are read in another way from those that do not.
speeds = st.sampled_from([0.2, 1, 30])
quickly = settings(max_examples=25, deadline=None, derandomize=True)


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def in_torch(function, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiling, "is_plain", lambda tensor: False)
        return function(*arguments)


def assert_twins_agree(function, *arguments, tolerance=1e-4):
    expected = in_torch(function, *arguments)
    torch.testing.assert_close(function(*arguments), expected, atol=tolerance, rtol=tolerance)


@quickly
@given(sides, sides, st.sampled_from([1, 2, 4, 8]))
def test_filters_agree_at_any_size_and_on_views(height, width, step):
    planes = noise(2, 3, width, height).mT
    assert_twins_agree(filters.blur, planes, [step], [1, step])
    assert_twins_agree(filters.slope, planes[0, 0], -2, step)
    assert_twins_agree(filters.ridge, planes[0], -1, step)
    assert_twins_agree(filters.median, planes.movedim(2, 0))
    assert_twins_agree(resize, planes, Size(5 * step, 3 * step))


@quickly
@given(sides, st.integers(1, 70), speeds, st.sampled_from([0, 1.5, -3.7, 100]), st.booleans())
def test_sampling_agrees_within_the_picture_and_far_outside_it(height, width, speed, pan, top_only):
    planes, flow = noise(2, 3, height, width), noise(2, 2, height, width, seed=1) * speed + pan
    for mode in ("bilinear", "bicubic"):
        assert_twins_agree(sample, planes, flow[:, :, : (height + 1) // 2] if top_only else flow, mode)


@quickly
@given(sides, sides, st.sampled_from([1, 2, 4]), speeds)
def test_a_flow_of_cells_is_followed_alike(rows, columns, side, speed):
    now, then = noise(2, 2, 1, rows * side, columns * side)
    flow = noise(2, 2, rows, columns, seed=1) * speed
    assert_twins_agree(sample, then, flow, "bicubic")
    assert_twins_agree(optical_flow._refine, now * 5, then * 5, flow, 0.1, tolerance=2e-3)
    for both_ways in (False, True):
        chosen = optical_flow._propagate(now, then, flow, both_ways)
        expected = in_torch(optical_flow._propagate, now, then, flow, both_ways)
        # Rounding may decide between two vectors that match equally well.
        assert (chosen != expected).float().mean() < 0.01


@quickly
@given(st.integers(1, 9), sides)
def test_every_shift_costs_the_same(rows, columns):
    assert_twins_agree(optical_flow._shift_costs, *noise(2, 2, 1, 2 * rows, 2 * columns), 3)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("width", [7, 40])
@pytest.mark.parametrize("vector", [float("nan"), float("inf"), -float("inf"), 1e30])
def test_a_senseless_vector_reads_from_the_picture_and_nowhere_else(mode, width, vector):
    moved = sample(torch.full((1, 1, 5, width), 3.0), torch.full((1, 2, 5, width), vector), mode)
    assert moved.eq(3).all()


@quickly
@given(st.integers(1, 9), sides, speeds, st.lists(st.booleans(), min_size=28, max_size=28))
def test_the_restorer_sees_and_projects_alike(rows, columns, speed, real_rows):
    luma, chroma = (
        noise(2, 7, 2 * rows, 2 * columns) * 30 + 128,
        noise(2, 7, 2, rows, columns, seed=1) * 9 + 128,
    )
    flows, kinds = (
        noise(2, 6, 2, rows, columns, seed=2) * speed,
        torch.tensor(real_rows).view(2, 7, 2).float(),
    )
    seen = features.Neighbourhood(luma, chroma, flows, kinds)
    torch.manual_seed(0)
    network = Network(Shape(gate_width=10)).requires_grad_(False)
    gate = network.guided(torch.rand(1, len(Hints._fields))).gate
    assert_twins_agree(observe_and_project, seen, gate, tolerance=2e-3)


@compiling.compiled
def elementary_functions(values, into):
    for x in range(0, values.shape[1], vectors.WIDTH):
        vectors.store(into, (0, x), elementary.exp(vectors.load(values, (0, x))))
        vectors.store(into, (1, x), elementary.log(vectors.load(values, (1, x))))
        vectors.store(into, (2, x), elementary.sin_of_turns(vectors.load(values, (2, x))))


def test_elementary_functions_are_right_to_four_places():
    values = torch.stack(
        [torch.linspace(-40, 4, 999), torch.logspace(-3, 3, 999), torch.linspace(-9, 9, 999)]
    )
    elementary_functions(values.numpy(), (found := torch.empty_like(values)).numpy())
    expected = torch.stack([values[0].exp(), values[1].log(), (values[2] * math.tau).sin()])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-5)
