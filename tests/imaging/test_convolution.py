"""Stacks of convolutions in fixed point give what they give in floats, to within their rounding."""

from functools import reduce

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from upreel.imaging.convolution import Convolutions, Layer, Layers
from upreel.imaging.loops import fixed_point, vectors

pytestmark = pytest.mark.skipif(not vectors.HAS_AVX2, reason="this processor has no AVX2")

KERNELS = {
    "point": (1, (0, 0), (1, 1)),
    "grows": (2, (1, 1), (1, 1)),
    "centred": (3, (1, 1), (1, 1)),
    "wide": (3, (1, 3), (1, 3)),
    "dilated": (3, (2, 2), (2, 2)),
    "shrinks": (2, (0, 0), (1, 1)),
}


def layer(inputs, outputs, kind, leak=1.0, skips=False):
    side, padding, dilation = KERNELS[kind]
    weight = torch.randn(outputs, inputs, side, side) / (side * inputs**0.5)
    return Layer(weight, torch.randn(outputs), padding, dilation, leak, skips)


def convolved(planes, layers):
    return Convolutions(layers, 64)(planes)


def in_floats(planes, layers):
    return reduce(lambda planes, layer: layer(planes), layers, planes)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(1, 9), st.integers(1, 140)),
    st.tuples(*[st.integers(1, 11)] * 3),
    st.lists(st.sampled_from(list(KERNELS)[:-1]), max_size=3),
    st.sampled_from([0, 0.1]),
)
def test_any_stack_agrees_with_floats(size, widths, kinds, leak):
    torch.manual_seed(0)
    inputs, width, outputs = widths
    hidden = (layer(width, width, kind, leak, skips=kind == "centred") for kind in kinds)
    layers = [layer(inputs, width, "grows", leak), *hidden, layer(width, outputs, "shrinks")]
    planes = torch.randn(2, inputs, *size)
    fixed, fits = Convolutions(layers, 64).in_fixed_point(planes)
    assert fits
    torch.testing.assert_close(fixed, in_floats(planes, layers), atol=0.02, rtol=0)


def test_a_part_of_a_picture_comes_out_exactly_as_in_the_whole():
    torch.manual_seed(0)
    planes, layers = torch.randn(1, 5, 30, 150), [layer(5, 8, "grows", 0.1), layer(8, 3, "shrinks")]
    whole, part = convolved(planes, layers), convolved(planes[..., 7:20, 33:120], layers)
    assert torch.equal(part[..., 1:-1, 1:-1], whole[..., 8:19, 34:119])


def test_weights_with_their_channels_last_give_the_same():
    torch.manual_seed(0)
    planes, plain = torch.randn(1, 3, 4, 5), layer(3, 2, "centred")
    reordered = plain._replace(weight=plain.weight.contiguous(memory_format=torch.channels_last))
    assert torch.equal(convolved(planes, [reordered]), convolved(planes, [plain]))


@pytest.mark.parametrize(
    ("sample", "gain"), [(70, 0.01), (float("nan"), 1), (30, 3), (30, -3), (1, 9), (50, 99)]
)
def test_what_leaves_the_range_is_still_right(sample, gain):
    planes = torch.zeros(1, 1, 3, 70)
    planes[0, 0, 1, 66] = sample
    scaling = Layer(torch.full((1, 1, 1, 1), float(gain)), torch.zeros(1), (0, 0), (1, 1), leak=0.9)
    layers = [scaling, scaling._replace(weight=torch.full((1, 1, 1, 1), 0.5), leak=1)]
    exact = in_floats(planes, layers)
    torch.testing.assert_close(convolved(planes, layers), exact, atol=0.01, rtol=0, equal_nan=True)


def test_rows_whose_difference_leaves_the_range_are_still_right():
    planes = torch.tensor([50.0, -50, 50, 0]).view(1, 1, 4, 1)
    mean = Layer(torch.full((1, 1, 2, 1), 0.5), torch.zeros(1), (0, 0), (1, 1))
    assert convolved(planes, [mean]).flatten().tolist() == [0, 0, 25]


def test_weights_are_packed_once_for_pictures_of_any_size(monkeypatch):
    layers = Layers([torch.nn.Conv2d(3, 2, 3, padding=1)]).requires_grad_(False)
    packings, pack = [], fixed_point.packed
    monkeypatch.setattr(fixed_point, "packed", lambda *given: packings.append(given) or pack(*given))
    for planes in (torch.rand(1, 3, 4, 5), torch.rand(1, 3, 9, 70)):
        torch.testing.assert_close(layers(planes), layers[0](planes), atol=0.01, rtol=0)
    assert len(packings) == 1
