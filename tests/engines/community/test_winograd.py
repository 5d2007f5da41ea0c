from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from upreel.engines.community.winograd import Stack, is_stack


def layers(*channels):
    torch.manual_seed(0)
    made = []
    for index, (inputs, outputs) in enumerate(pairwise(channels)):
        rectifier = (nn.PReLU(outputs), nn.LeakyReLU(0.1, inplace=True), nn.ReLU())[index % 3]
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=index != 1)
        nn.init.kaiming_normal_(convolution.weight)
        for slopes in rectifier.parameters():
            nn.init.uniform_(slopes, -0.5, 1.5)
        made += [convolution, rectifier]
    return made[:-1]


@given(
    height=st.integers(1, 20),
    width=st.integers(240, 246),
    channels=st.lists(st.sampled_from([1, 4]), min_size=2, max_size=10),
)
def test_a_stack_computes_what_its_layers_do(height, width, channels):
    plain = layers(*channels)
    pictures = torch.rand(2, channels[0], height, width)
    with torch.inference_mode():
        expected = nn.Sequential(*plain)(pictures)
        torch.testing.assert_close(
            Stack(plain)(pictures), expected, rtol=0, atol=1e-4 * expected.abs().max() + 1e-6
        )


@pytest.mark.parametrize("width", [20, 241])
def test_a_stack_with_a_scale_shuffles_channels_into_pixels(width):
    plain, pictures = layers(3, 4, 18), torch.rand(1, 3, 7, width)
    with torch.inference_mode():
        expected = nn.Sequential(*plain, nn.PixelShuffle(3))(pictures)
        torch.testing.assert_close(Stack(plain, scale=3)(pictures), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    "odd_one",
    [
        nn.Conv2d(48, 48, 3, padding=1, padding_mode="reflect"),
        nn.Conv2d(48, 48, 3, padding=1, stride=2),
        nn.Conv2d(48, 48, 3, padding=1, groups=2),
        nn.Conv2d(48, 48, 1),
        nn.BatchNorm2d(48),
    ],
)
def test_only_plain_layers_make_a_stack(odd_one):
    plain = layers(3, 48, 48, 48, 48, 3)
    assert is_stack(plain)
    assert not is_stack([*plain[:2], odd_one, *plain[3:]])
    assert not is_stack([*plain[:3], odd_one, *plain[4:]])
