"""Dot crawl and rainbows, from finding them to giving luma its detail back."""

import pytest
import torch

from tests.scenery import view
from tests.stages.contract import assert_same_however_cut, run_stage
from tests.wear import error, footage, measured, noisy, resampled
from training.optics import gaussian
from upreel.repairs.composite.measure import CompositeAnalyser
from upreel.repairs.composite.stage import Comb
from upreel.repairs.tape.measure import TapeAnalyser
from upreel.stages.stage import Shot

SIZE = (256, 96)
CYCLES = {"ntsc": 3.579545 / 13.5, "pal": 4.433619 / 13.5}


def scene(count=7):
    """A pan over fine detail, in smooth colour."""
    shot = resampled(footage(count, SIZE), (1, 1))
    luma = torch.cat([view(SIZE, 1.3 * n, 0.4 * n, finest=2.8) for n in range(count)])
    return shot._replace(planes=(luma, *shot.planes[1:]))


def through_a_notch(shot, standard):
    luma, chroma = shot.planes[0], torch.stack(shot.planes[1:]) - 128
    lines, turn = (525, 0.5) if standard == "ntsc" else (625, 0.75)
    frame, row = torch.arange(len(luma))[:, None, None], torch.arange(SIZE[1])[:, None]
    line = lines * frame + row // 2 + (lines + 1) // 2 * (row % 2)
    phase = 2 * torch.pi * (line * turn % 1 + CYCLES[standard] * torch.arange(SIZE[0]))
    carrier = torch.stack([phase.sin(), phase.cos() * (1 if standard == "ntsc" else 1 - 2 * (line % 2))])
    signal = luma + (chroma * carrier).sum(0)
    color = gaussian(2 * signal * carrier, 2.6, 0)
    return shot._replace(planes=(signal - (color * carrier).sum(0), *(color + 128)))


@pytest.mark.parametrize("standard", CYCLES)
def test_the_subcarrier_is_found_and_rainbows_go_back_into_luma(standard):
    truth = scene()
    shot = through_a_notch(truth, standard)
    finding = measured(CompositeAnalyser, shot)
    assert finding.found and finding.is_pal == (standard == "pal")
    assert not measured(TapeAnalyser, shot).streaks
    assert finding.subcarrier == pytest.approx(CYCLES[standard], abs=0.001)
    made = run_stage(Comb(Shot(shot.frames), finding, 1), shot, range(3, 4))
    for plane, before, true in zip(made, shot.planes, truth.planes, strict=True):
        assert error(plane, true[3]) < 0.7 * error(before[3], true[3])


@pytest.mark.parametrize("chroma_step", [(1, 1), (2, 1), (2, 2), (4, 1)])
def test_detail_and_noise_are_not_taken_for_it(chroma_step):
    assert not measured(CompositeAnalyser, noisy(resampled(scene(), chroma_step), 3, 3)).found


def test_segments_do_not_show():
    shot = resampled(through_a_notch(scene(6), "ntsc"), (2, 1))
    assert_same_however_cut(Comb(Shot(shot.frames), measured(CompositeAnalyser, shot), 1), shot, lengths=(2,))
