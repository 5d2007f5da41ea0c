import numpy as np
import pytest
import torch

from tests.stages.contract import assert_same_however_cut, run_stage
from tests.wear import error, footage, noisy, painted, resampled, scattered
from upreel.options.repairs import RepairChoice
from upreel.repairs.dust.finding import Dust
from upreel.stages.build import repair_stages
from upreel.stages.stage import Cascade, Shot


def repair(shot, choice="dust", **measured):
    damage = {"dust": Dust(**{"found": True} | measured)}
    return Cascade(list(repair_stages(damage, RepairChoice.parse(choice), Shot(shot.frames))))


def mended_luma(shot, **measured):
    return run_stage(repair(shot, **measured), shot)[0]


@pytest.mark.parametrize(("rows", "columns"), [(4, 5), (30, 1)])
def test_specks_and_hairs_go_from_every_frame_and_the_rest_is_untouched(rows, columns):
    truth = noisy(footage(5), 1.5)
    shot = scattered(truth, 4, rows, columns, [16, 235])
    luma, dirt = mended_luma(shot), shot.planes[0] != truth.planes[0]
    for frame, true, where in zip(luma, truth.planes[0], dirt, strict=True):
        assert (frame - true)[where].abs().median() < 8
    assert (luma != shot.planes[0]).float().mean() < 0.08


def test_a_speck_gets_its_colour_back():
    truth = footage(5)
    shot = painted(truth, [(np.s_[2, 40:48, 60:68], 16)])
    shot = shot._replace(planes=tuple(plane.clone() for plane in shot.planes))
    shot.planes[1][2, 20:24, 30:34] = 190
    blue = run_stage(repair(shot), shot, range(2, 3))[1]
    assert (blue - truth.planes[1][2])[0, 21:23, 31:33].abs().max() < 6


def test_clean_grainy_footage_comes_through_as_it_was():
    shot = noisy(footage(5), 3)
    assert (mended_luma(shot, found=False) != shot.planes[0]).float().mean() < 0.001


def test_a_thrown_ball_and_rain_stay():
    scene = noisy(footage(5), 1)
    ball = painted(scene, [(np.s_[n, 40:46, 30 + 9 * n : 36 + 9 * n], 235) for n in range(5)])
    for shot in (ball, scattered(scene, 60, 10, 1, [190])):
        moving = shot.planes[0] != scene.planes[0]
        kept = (mended_luma(shot) - scene.planes[0])[moving].sum() / (shot.planes[0] - scene.planes[0])[
            moving
        ].sum()
        assert kept > 0.8


@pytest.mark.parametrize(("speed", "scratched"), [(1.5, False), (0, True)])
def test_a_scratch_that_lasts_goes(speed, scratched):
    truth = footage(speed=(speed, 0))
    shot = painted(truth, [(np.s_[:, :, 50:52], 235), (np.s_[:, :, 90], 30)])
    assert (
        error(mended_luma(shot, scratched=scratched), truth.planes[0])
        < error(shot.planes[0], truth.planes[0]) / 4
    )


@pytest.mark.parametrize(("speed", "scratched"), [(2, True), (0, False)])
def test_a_pole_stays(speed, scratched):
    pole = [(np.s_[n, :, 70 - speed * n : 72 - speed * n], 30) for n in range(7)]
    shot = painted(footage(speed=(speed, 0)), pole)
    assert error(mended_luma(shot, scratched=scratched), shot.planes[0]) < 1


def test_segments_do_not_show():
    shot = painted(scattered(footage(10, (48, 32)), 1, 3, 3, [16]), [(np.s_[:, :, 20], 235)])
    assert_same_however_cut(repair(shot), shot, lengths=(3,))


@pytest.mark.parametrize(("count", "chroma_step"), [(1, (2, 2)), (2, (2, 1)), (3, (4, 1)), (3, (1, 1))])
def test_odd_sizes_short_shots_and_every_subsampling(count, chroma_step):
    shot = resampled(footage(count, (51, 37)), chroma_step)
    made = run_stage(repair(shot, found=False), shot)
    assert all(error(*pair, border=1) < 0.5 for pair in zip(made, shot.planes, strict=True))


@pytest.mark.parametrize("kind", ["spark", "flash", "spared"])
def test_a_light_in_one_frame_stays_while_dirt_goes(kind):
    truth = noisy(footage(5), 1)
    shot = painted(truth, [(np.s_[2, 20:24, 30:34], 16), (np.s_[2, 60:64, 80:84], 235)])
    luma, blue, red = (plane.clone() for plane in shot.planes)
    if kind == "spark":
        blue[2, 30:32, 40:42], red[2, 30:32, 40:42] = 80, 165
    if kind == "flash":
        down, across = np.indices((96, 128)) - np.array([61.5, 81.5])[:, None, None]
        luma[2] += (235 - luma[2]) * torch.tensor(1.5 / (1 + (down**2 + across**2) / 6) ** 1.5).clamp(max=1)
    made = mended_luma(shot._replace(planes=(luma, blue, red)), spares_light=kind == "spared")[2]
    assert made[60:64, 80:84].min() > 230
    assert (made - truth.planes[0][2])[20:24, 30:34].abs().median() < 8
