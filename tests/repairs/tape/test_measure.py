import pytest
import torch

from tests.wear import footage, measured, noisy, random, resampled, scattered, slid
from upreel.analysis.origin.verdict import weigh
from upreel.imaging.filters import blur
from upreel.repairs.tape.finding import Tape
from upreel.repairs.tape.measure import TapeAnalyser

SIZE = (320, 240)


@pytest.fixture(scope="module")
def clean():
    return footage(9, SIZE)


@pytest.fixture(scope="module")
def tape(clean):
    return noisy(clean, 3, 4, streaks=True)


def judged(shot, **format):
    """The finding, given the origin that its own clues point to."""
    finding = measured(TapeAnalyser, shot, **format)
    return finding.given(weigh([finding.clues() | {"television size": 1}], [9])[0].origins)


def test_clean_footage_and_colour_film_grain_are_left_alone(clean):
    assert not judged(clean).found
    assert not judged(clean, deinterlaced=True).found
    assert not judged(noisy(clean, 6, 4)).found


def test_a_camcorders_noise_is_found_but_not_called_analogue(clean):
    finding = judged(noisy(clean, 6, 4), deinterlaced=True)
    assert finding.found and not finding.analog
    assert "analogue" not in finding.describe()


@pytest.mark.parametrize(("bit_depth", "chroma_step"), [(8, (2, 2)), (10, (2, 1)), (8, (4, 1)), (8, (1, 1))])
def test_streaks_prove_a_tape_and_no_other_fault_is_invented(tape, bit_depth, chroma_step):
    finding = judged(resampled(tape, chroma_step), bit_depth=bit_depth)
    assert finding.found and finding.analog
    assert finding.luma_noise == pytest.approx(3, rel=0.25)
    assert 2 < finding.chroma_noise < 5
    assert not (finding.jitter or finding.dropouts or finding.hue_swing or finding.weak_sync)
    assert finding.lag == pytest.approx((0, 0), abs=1.1)
    assert Tape.model_validate_json(finding.model_dump_json()) == finding


def test_colour_lag_is_measuredboth_ways(tape):
    late = (slid(plane, 2.0).roll(1, 1) for plane in tape.planes[1:])
    finding = judged(tape._replace(planes=(tape.planes[0], *late)))
    assert finding.lag == pytest.approx((4, 2), abs=0.7)


def test_jitter_alone_proves_a_tape():
    finding = judged(footage(9, SIZE, starts=blur(random(9, 240), (1,), ())))
    assert finding.analog
    assert finding.jitter == pytest.approx(0.6, abs=0.2)


def test_dropouts_are_told_from_specks_and_are_mended_only_on_a_tape(clean):
    finding = measured(TapeAnalyser, scattered(clean, 4, 1, 60, [235]))
    assert finding.given(("tape",)).dropouts and not finding.given(("digital",)).dropouts
    assert not measured(TapeAnalyser, scattered(clean, 10, 4, 4, [235, 16])).dropouts


def test_one_field_of_the_wrong_hue_is_noticed(tape):
    blue = tape.planes[1].clone()
    blue[4, :30] += 12
    assert judged(tape._replace(planes=(tape.planes[0], blue, tape.planes[2]))).hue_swing > 8


def test_swinging_top_lines_are_weak_sync_and_a_shaken_camera_is_not():
    swings = torch.tensor([3.0, -3.0] * 5)[:9, None]
    for shape, weak in ((torch.linspace(2, -2, 240).clamp(0, 1), True), (torch.ones(240), False)):
        shot = noisy(footage(9, SIZE, starts=swings * shape), 2, 3, streaks=True)
        assert judged(shot).weak_sync == weak


@pytest.mark.parametrize(
    ("count", "size"), [(1, SIZE), (2, SIZE), (3, (97, 99)), (5, (32, 32)), (4, (96, 700))]
)
@pytest.mark.filterwarnings("error")
def test_short_small_and_blank_shots_are_not_tapes(count, size):
    shot = footage(count, size)
    black = shot._replace(planes=(shot.planes[0] * 0 + 16, *(plane * 0 + 128 for plane in shot.planes[1:])))
    assert not judged(shot).found
    assert not judged(black).found
