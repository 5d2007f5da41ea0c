import numpy as np
import pytest
import torch

from tests.wear import footage, measured, noisy, painted, scattered
from upreel.repairs.dust.measure import DustAnalyser

SIZE = (320, 240)


@pytest.fixture(scope="module")
def grainy():
    return noisy(footage(12, SIZE), 3)


@pytest.mark.parametrize(("level", "bit_depth"), [(16, 8), (235, 10)])
def test_dark_and_light_specks_are_found_and_counted(grainy, level, bit_depth):
    finding = measured(DustAnalyser, scattered(grainy, 4, 4, 3, [level]), bit_depth=bit_depth)
    assert finding.found and not finding.scratched
    assert 1.5 < finding.specks < 5


def test_grain_rain_dropouts_and_a_thrown_ball_are_not_dust(grainy):
    rain = scattered(grainy, 150, 12, 1, [220])
    dropouts = scattered(grainy, 4, 1, 60, [235])
    ball = painted(grainy, [(np.s_[n, 100:106, 30 + 14 * n : 36 + 14 * n], 235) for n in range(12)])
    assert [measured(DustAnalyser, shot).found for shot in (grainy, rain, dropouts, ball)] == [False] * 4


def test_a_wandering_line_is_a_scratch_and_a_pole_is_not():
    still = noisy(footage(12, SIZE, speed=(0, 0)), 2)
    scratch = painted(still, [(np.s_[n, :, 100 + 3 * (n // 3)], 235) for n in range(12)])
    assert measured(DustAnalyser, scratch).scratched
    assert not measured(DustAnalyser, painted(still, [(np.s_[:, :, 100], 235)])).found
    panned = painted(footage(12, SIZE, speed=(3, 0)), [(np.s_[n, :, 100 - 3 * n], 235) for n in range(12)])
    assert not measured(DustAnalyser, panned).found


@pytest.mark.parametrize(("count", "size"), [(1, SIZE), (3, (97, 99)), (5, (32, 32))])
@pytest.mark.filterwarnings("error")
def test_short_and_small_shots_are_clean(count, size):
    assert not measured(DustAnalyser, footage(count, size)).found


def test_the_faint_ringing_of_compression_is_not_dust():
    flat = painted(footage(12, SIZE), [(np.s_[:], 120)])
    assert not measured(DustAnalyser, scattered(flat, 10, 3, 3, [112, 128])).found


DOWN, ACROSS = torch.meshgrid(torch.arange(240.0), torch.arange(320.0), indexing="ij")
PLACES = torch.rand(12, 4, 2, generator=torch.Generator().manual_seed(0)) * torch.tensor(SIZE)


def covered(shot, shape, color=(235, 128, 128), places=PLACES):
    """`shape` gives a mark's opacity from the distances across and down."""
    cover = torch.stack([sum(shape(ACROSS - x, DOWN - y).clamp(0, 1) for x, y in each) for each in places])
    covers = cover.clamp(0, 1), *[cover[:, ::2, ::2].clamp(0, 1)] * 2
    planes = zip(shot.planes, color, covers, strict=True)
    return shot._replace(planes=tuple(plane + (level - plane) * share for plane, level, share in planes))


def disc(x, y):
    return 3 - x.hypot(y)


FLIGHT = (PLACES[0] + torch.arange(12)[:, None, None] * torch.tensor([41, 17])) % torch.tensor(SIZE)
SCENERY = {
    "sparse rain": {"shape": lambda x, y: (1.2 - (x - 0.2 * y).abs()) * (y.abs() < 8)},
    "sparks": {"shape": disc, "color": (220, 70, 170)},
    "flashes": {"shape": lambda x, y: 1.5 / (1 + (x**2 + y**2) / 5) ** 1.5},
    "glints": {"shape": disc, "places": PLACES[:, :2] / 3 + 100},
    "birds": {"shape": disc, "color": (20, 128, 128), "places": FLIGHT},
    "posts": {"shape": lambda x, y: 2 - x.abs(), "color": (20, 128, 128), "places": FLIGHT[:, :2]},
}


@pytest.mark.parametrize("kind", SCENERY)
def test_what_has_a_direction_a_colour_a_glow_a_place_or_a_path_is_not_dust(grainy, kind):
    assert not measured(DustAnalyser, covered(grainy, **SCENERY[kind])).found


def test_light_marks_are_spared_in_a_dirty_film_unless_they_are_dirt_too(grainy):
    dirty = scattered(grainy, 3, 4, 3, [16])
    rainy, worn = (
        measured(DustAnalyser, covered(dirty, each)) for each in (SCENERY["sparse rain"]["shape"], disc)
    )
    assert rainy.found and rainy.spares_light and not rainy.when_named().spares_light
    assert worn.found and not worn.spares_light
