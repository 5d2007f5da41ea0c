import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from upreel.imaging.clip import Box
from upreel.imaging.rng import seeded_noise

CPU = torch.device("cpu")
PICTURE = Box(0, 0, 256, 192)


def correlation(first, second):
    return torch.corrcoef(torch.stack([first.flatten(), second.flatten()]))[0, 1].abs()


@given(st.builds(Box, st.integers(0, 200), st.integers(0, 150), st.integers(1, 56), st.integers(1, 42)))
def test_a_tile_gets_its_part_of_the_pictures_noise(tile):
    whole = seeded_noise(7, CPU)(12, 3, PICTURE)
    torch.testing.assert_close(seeded_noise(7, CPU)(12, 2, tile), tile.of(whole)[:2], rtol=0, atol=1e-6)


@pytest.mark.parametrize(("seed", "frame"), [(0, 0), (1, 3), (2**32 - 1, 10**7)])
def test_noise_is_standard_normal(seed, frame):
    values = seeded_noise(seed, CPU)(frame, 16, PICTURE).flatten().sort().values
    uniform = torch.special.ndtr(values.double())
    assert (uniform - torch.linspace(0, 1, len(values))).abs().max() < 0.003
    assert values.abs().max() < 6


def test_neighbours_in_every_direction_are_unrelated():
    noise = seeded_noise(0, CPU)(0, 16, PICTURE)
    pairs = [
        (noise, seeded_noise(1, CPU)(0, 16, PICTURE)),
        (noise, seeded_noise(0, CPU)(1, 16, PICTURE)),
        (seeded_noise(1, CPU)(0, 16, PICTURE), seeded_noise(0, CPU)(1, 16, PICTURE)),
        (noise[1:], noise[:-1]),
        (noise[:, 1:], noise[:, :-1]),
        (noise[:, :, 1:], noise[:, :, :-1]),
    ]
    assert max(correlation(*pair) for pair in pairs) < 0.005
