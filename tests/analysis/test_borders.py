import numpy as np
import pytest

from tests.reels import filmed, view
from upreel.analysis.borders.finder import CropFinder
from upreel.frames import Size

SIZE = Size(320, 240)


def shot(seed=0, speed=2.0):
    return np.array([view(speed * time, seed=seed, size=SIZE) for time in range(10)])


def borders(lumas, **coding):
    frames, format = filmed(lumas, **coding)
    finder = CropFinder()
    for frame in frames:
        finder.add(frame, format)
    return finder.finish()[format.size]


@pytest.mark.parametrize("seed", range(6))
def test_clean_footage_is_left_whole(seed):
    assert not any(borders(shot(seed, speed=seed)))


@pytest.mark.parametrize("coding", [{}, {"bit_depth": 10}, {"full_range": True}])
def test_sharp_bars_are_cut_exactly(coding):
    assert borders(np.pad(shot(), ((0, 0), (30, 28), (8, 0))), **coding) == (8, 30, 0, 28)


def test_dark_parts_of_the_scene_are_not_borders():
    rows, columns = np.arange(SIZE.height)[:, None], np.arange(SIZE.width)
    night_sky = shot() * ((rows - 20) / 200).clip(0.02, 1) ** 2
    vignette = shot() * (1 - 0.45 * ((rows / 120 - 1) ** 2 + (columns / 160 - 1) ** 2))
    doorway = shot() * np.where((columns < 8) & (rows < 130), 0.05, 1)
    dim_room_with_window = np.where((abs(columns - 30) < 15) & (abs(rows - 80) < 30), 219, shot() / 4)
    assert not any(any(borders(lumas)) for lumas in (night_sky, vignette, doorway, dim_room_with_window))


def test_a_ticker_and_shallow_diagonals_are_not_torn_lines():
    ticker, awning = shot(speed=0), shot(speed=0)
    ticker[:, -24:-2] = shot(1, speed=5)[:, :22]
    ticker[:, -2:] = 120
    awning[:, :30] = 100 + 60 * np.sin((np.arange(320) + 3 * np.arange(30)[:, None]) / 6)
    assert not any(borders(ticker)) and not any(borders(awning))


def test_a_ragged_edge_is_cut_back_to_where_it_is_always_picture():
    blanking = np.random.default_rng(0).integers(3, 10, (10, SIZE.height, 1))
    assert borders(shot() * (np.arange(SIZE.width) >= blanking)) in [(8, 0, 0, 0), (10, 0, 0, 0)]


def test_head_switching_is_cut_whether_steady_or_noisy():
    skewed, noisy = shot(speed=0), shot(speed=0.3)
    skewed[:, -6:] = np.roll(skewed[:, -6:], 11, 2)
    noisy[:, -4:] += np.random.default_rng(0).normal(0, 20, noisy[:, -4:].shape)
    assert (borders(skewed), borders(noisy)) == ((0, 0, 0, 6), (0, 0, 0, 4))


@pytest.mark.parametrize("mirrored", [False, True])
def test_an_overscan_is_cut_to_the_gate(mirrored):
    film = np.full((10, 300, 440), 25.0)
    film[:, 30:270, 80:400] = shot()
    film[:, :24, 80:400], film[:, 276:, 80:400] = shot()[:, -24:], shot()[:, :24]
    film[:, 120:180, 25:70] = 219
    film[::3, 20:90, 10:30] = 120  # the maker's edge print
    left, top, right, bottom = borders(film[..., ::-1] if mirrored else film)
    found = (right, top, left, bottom) if mirrored else (left, top, right, bottom)
    assert all(true <= edge <= true + 6 for edge, true in zip(found, (80, 30, 40, 30), strict=True))


@pytest.mark.parametrize("size", [Size(2, 2), Size(5, 64), Size(64, 3)])
@pytest.mark.parametrize("level", [0, 1])
def test_tiny_and_black_pictures_have_no_borders(size, level):
    assert not any(borders(np.full((2, size.height, size.width), 100.0 * level)))
