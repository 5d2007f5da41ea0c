import numpy as np
import pytest
import torch

from tests.stages.contract import assert_same_however_cut, run_stage
from tests.toy_engines import plain_models
from tests.wear import error, footage, noisy, painted, random, resampled, slid
from upreel.engines.protocol import Guidance
from upreel.imaging.filters import blur
from upreel.options.repairs import RepairChoice
from upreel.plan.condition import Condition
from upreel.repairs.tape.finding import Tape
from upreel.stages.build import repair_stages
from upreel.stages.mend import Mend
from upreel.stages.stage import Cascade, Shot

MIDDLE = range(3, 4)
EVERY_FAULT = {"hue_swing": 9, "lag": (2, 1), "jitter": 0.5, "weak_sync": True}


def repair(shot, choice="tape", **measured):
    tape = Tape(**{"found": True, "analog": True, "luma_noise": 2, "chroma_noise": 2} | measured)
    choice = RepairChoice.parse(choice)
    condition, strength = Condition(noise=tape.luma_noise), choice.strength("tape")
    mend = Mend(plain_models(shot.format.size), shot.frames, Guidance(tape.leaves(condition, 1)), strength)
    return Cascade([*repair_stages({"tape": tape}, choice, Shot(shot.frames)), mend])


def mended(shot, wanted=MIDDLE, **measured):
    return run_stage(repair(shot, **measured), shot, wanted)


@pytest.mark.parametrize("analog", [True, False])
@pytest.mark.parametrize("number", [0, 1, 3, 6])
def test_noise_and_smear_fall_in_a_pan_and_at_the_ends_of_a_shot(analog, number):
    truth = footage()
    colors = (blur(plane, (1, 2), ()) if analog else plane for plane in truth.planes[1:])
    shot = noisy(truth._replace(planes=(truth.planes[0], *colors)), 5, 5, streaks=analog)
    made = mended(shot, range(number, number + 1), analog=analog, luma_noise=5, chroma_noise=5)
    for plane, damaged, true in zip(made, shot.planes, truth.planes, strict=True):
        assert error(plane, true[number]) < 0.7 * error(damaged[number], true[number])


def test_half_strength_goes_half_way():
    shot = noisy(footage(), 5, 5)
    half, whole = (
        run_stage(repair(shot, choice, analog=False), shot, MIDDLE) for choice in ("tape=0.5", "tape")
    )
    torch.testing.assert_close(half[0], (shot.planes[0][3] + whole[0]) / 2)


def test_a_dropout_is_filled_and_a_thin_moving_line_is_kept():
    truth = painted(footage(), [(np.s_[n, 20 + 2 * n : 22 + 2 * n, 30:100], 235) for n in range(7)])
    dropout = np.s_[60:62, 30:100]
    luma = mended(painted(noisy(truth, 2, 2), [((3, *dropout), 235)]), dropouts=True)[0][0]
    assert (luma - truth.planes[0][3])[dropout].abs().mean() < 15
    assert luma[26:28, 35:95].mean() > 220


def test_jittered_lines_are_straightened():
    truth = footage(size=(256, 96)).planes[0][3]
    shot = footage(size=(256, 96), starts=blur(random(7, 96), (1, 2), ()) * 2)
    assert error(mended(shot, jitter=0.8, luma_noise=1)[0], truth) < 0.6 * error(shot.planes[0][3], truth)


def test_swinging_top_lines_are_steadied_while_the_pan_goes_on():
    swings = torch.tensor([4.0, -3, 2, -5, 4, -2, 0])[:, None] * torch.linspace(1, -1, 96).clamp(0, 1)
    truth, shot = footage().planes[0][3], footage(starts=swings)
    assert error(mended(shot, weak_sync=True)[0], truth, 12) < 0.35 * error(shot.planes[0][3], truth, 12)


def test_lagging_colour_is_put_back():
    truth = footage()
    shot = truth._replace(
        planes=(truth.planes[0], *(slid(plane, 2.0).roll(1, 1) for plane in truth.planes[1:]))
    )
    true = truth.planes[1][3]
    assert error(mended(shot, lag=(4, 2))[1], true) < 0.5 * error(shot.planes[1][3], true)


@pytest.mark.parametrize("gain", [0, 1j, 0.7 - 0.5j])
def test_a_field_that_loses_its_colour_or_its_hue_gets_it_back(gain):
    truth = footage()
    color = torch.complex(*(plane - 128 for plane in truth.planes[1:]))
    color[3, 10:] *= gain
    shot = noisy(truth._replace(planes=(truth.planes[0], color.real + 128, color.imag + 128)), 1, 2)
    assert error(mended(shot, hue_swing=20)[1], truth.planes[1][3]) < 3.5


def test_a_light_that_changes_colour_for_good_changes_at_once():
    shot = footage(12, (64, 48))
    shot.planes[1][6:] += 40
    blue = mended(shot, range(5, 7), hue_swing=20)[1]
    assert (blue - shot.planes[1][5:7]).mean((1, 2)).abs().max() < 3


def test_segments_do_not_show():
    shot = noisy(footage(6, (48, 32)), 3, 3)
    assert_same_however_cut(repair(shot, **EVERY_FAULT), shot, lengths=(4,))
    long = noisy(footage(22, (32, 32)), 3, 3)
    stage = repair(long, hue_swing=9)
    torch.testing.assert_close(
        run_stage(stage, long, range(1, 2))[1], run_stage(stage, long, range(12))[1][1:2]
    )


@pytest.mark.parametrize(
    ("count", "chroma_step"), [(1, (2, 2)), (2, (4, 1)), (3, (2, 1)), (3, (1, 1)), (3, (4, 4))]
)
def test_odd_sizes_short_shots_and_every_subsampling(count, chroma_step):
    shot = resampled(footage(count, (51, 37)), chroma_step)
    made = run_stage(repair(shot, **EVERY_FAULT | {"lag": (0, 0)}), shot)
    assert all(error(*pair, border=2) < 5 for pair in zip(made, shot.planes, strict=True))
