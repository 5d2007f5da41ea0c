"""The built-in models with their shipped weights. The contract suite covers tiles, segments and causality."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.utils.flop_counter import FlopCounterMode

from tests.scenery import view
from tests.toy_engines import run_tiled
from training.optics import gaussian
from upreel.engines.loader import load_engine
from upreel.engines.protocol import Guidance
from upreel.engines.restorer import shot
from upreel.engines.restorer.conditioning import Hints
from upreel.engines.restorer.features import CHANNELS
from upreel.engines.restorer.hints import hints_for
from upreel.engines.restorer.loading import load_network
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.imaging.fields import Fields
from upreel.imaging.loops.compiling import without_loops
from upreel.imaging.resample import resize
from upreel.models.catalog import LITE
from upreel.plan.condition import Condition

BUDGETS = {"lite": 40_000, "fine": 200_000}


@pytest.fixture(scope="module", params=BUDGETS)
def engine(request):
    return load_engine(request.param).engine


def pan(speed, count=6, size=(128, 96), finest=1.6):
    """Grey, T x 3 x H x W."""
    return torch.stack(
        [view(size, speed * number, finest=finest).expand(3, -1, -1) / 255 for number in range(count)]
    )


def noisy(frames, levels):
    return (
        frames + torch.randn(frames[:, :1].shape, generator=torch.Generator().manual_seed(0)) * levels / 219
    )


def error(pictures, truth):
    """In levels, of the last frame's middle."""
    return float((pictures - truth)[-1, :, 12:-12, 12:-12].square().mean().sqrt() * 219)


def test_it_keeps_to_its_budget_and_counts_truly(engine):
    network = engine.networks()["network"]
    with FlopCounterMode(display=False) as counter:  # Two examples, as in training, have torch do it all.
        network(torch.zeros(2, CHANNELS, 100, 100), torch.tensor([Hints()] * 2).float(), 4)
    assert counter.get_total_flops() / 4 / 200**2 == pytest.approx(network.multiply_adds, rel=0.03)
    assert engine.traits.multiply_adds <= BUDGETS[engine.traits.name]


@pytest.mark.parametrize("scale", [1, 2, 4])
@pytest.mark.parametrize("color", [(0, 0, 0), (1, 1, 1), (0.8, 0.3, 0.1)])
def test_a_flat_colour_stays_flat_and_true(engine, scale, color):
    frames = torch.tensor(color, dtype=torch.float32)[:, None, None].expand(2, 3, 24, 32)
    assert (run_tiled(engine, frames, scale=scale) - frames[..., :1, :1]).abs().mean() < 1.2 / 255


@pytest.mark.parametrize("scale", [2, 4])
def test_it_beats_the_plain_enlargement(engine, scale):
    truth = (pan(0.7, size=(192, 128), finest=2 / scale) > 0.5) * 0.6 + 0.2
    small = resize(truth, Size(192 // scale, 128 // scale), "bicubic")
    assert error(run_tiled(engine, small, scale=scale), truth) < 0.92 * error(
        resize(small, Size(192, 128)), truth
    )


@pytest.mark.parametrize("speed", [0.6, 20])
def test_the_past_removes_noise_in_slow_and_in_fast_motion(engine, speed):
    truth = pan(speed, size=(256, 96))
    frames, guidance = noisy(truth, 6), Guidance(Condition(noise=6))
    alone, with_past = (
        error(run_tiled(engine, each, scale=1, guidance=guidance)[..., :160], truth[-1:, ..., :160])
        for each in (frames[-1:], frames)
    )
    assert with_past < 0.9 * alone < 0.9 * 6


def test_denoise_0_lets_grain_through_and_more_removes_more(engine):
    truth = pan(0.6, finest=0.5)
    frames = noisy(truth, 4)
    left = [
        error(run_tiled(engine, frames, scale=1, guidance=Guidance(Condition(noise=4), denoise)), truth)
        for denoise in (0, 0.15, "auto")
    ]
    assert left[0] > 0.85 * 4 and left[0] > left[1] > left[2] and left[2] < 0.5 * 4


def test_a_measured_blur_is_undone_unless_sharpen_is_0(engine):
    truth = pan(0.6)
    frames, measured = gaussian(truth, 1.3, 1.3), Condition(blur=(1.3, 1.3))
    off, auto = (
        error(run_tiled(engine, frames, scale=1, guidance=Guidance(measured, sharpen=sharpen)), truth)
        for sharpen in (0, "auto")
    )
    assert off == pytest.approx(error(frames, truth), rel=0.15)
    assert auto < 0.7 * off


def test_a_moving_object_leaves_no_ghost(engine):
    frames = torch.full((6, 3, 48, 128), 0.25)
    for number, frame in enumerate(frames):
        frame[:, 16:32, 8 + 18 * number :][..., :12] = 0.9
    behind = run_tiled(engine, frames, scale=1, guidance=Guidance(Condition(noise=5)))[-1, :, :, 8:88]
    assert (behind - 0.25).abs().max() < 3 / 255


def test_a_gpus_whole_batches_give_the_frames_that_a_cpu_gives(engine, monkeypatch):
    frames = pan(0.6, count=9, size=(50, 34))
    expected = run_tiled(engine, frames)
    monkeypatch.setattr(shot, "batch_length", lambda device, frames: frames)
    torch.testing.assert_close(run_tiled(engine, frames, batch=8), expected, atol=1e-4, rtol=0)
    monkeypatch.setattr("upreel.imaging.loops.compiling.is_plain", lambda tensor: False)
    difference = (run_tiled(engine, frames, batch=8) - expected).abs() * 255
    assert difference.mean() < 0.05 and difference.max() < 0.5


@pytest.mark.parametrize("fields", [Fields(), Fields(0, np.arange(7) % 2)])
@pytest.mark.parametrize("loops", [nullcontext, without_loops])
def test_bands_give_what_whole_frames_do(monkeypatch, fields, loops):
    engine, guidance = load_engine("lite").engine, Guidance(Condition(noise=4), fields=fields)
    frames = noisy(pan(5.3, count=7, size=(195, 48)), 4).mT * torch.tensor([1, 0.8, 0.5])[:, None, None]
    with loops():
        whole = run_tiled(engine, frames, guidance=guidance)
        monkeypatch.setattr(shot, "_MOST_CELLS_ON_A_CPU", 600)
        monkeypatch.setattr(shot, "_FEWEST_BAND_ROWS", 8)
        assert len(shot.bands(Size(24, 98), engine.device)) == 4
        difference = (run_tiled(engine, frames, guidance=guidance) - whole).abs() * 255
    # A vector of exactly half a pixel may round either way.
    assert difference.mean() < 0.02 and difference.quantile(0.999) < 0.1 and difference.max() < 1


def test_detail_adds_texture_by_degrees_and_makes_a_still_picture_hardly_more_restless(engine):
    truth = pan(0, size=(192, 128), finest=3)
    frames = noisy(resize(truth, Size(96, 64), "bicubic"), 3)
    faithful, half, textured = (
        run_tiled(engine, frames, guidance=Guidance(Condition(noise=3), detail=detail))
        for detail in (0, 0.5, 1)
    )
    less, more = ((each - gaussian(each, 1, 1))[2:4].std() for each in (faithful, textured))
    assert 1.03 * less < more < 1.1 * (truth - gaussian(truth, 1, 1)).std()
    assert error(half, (faithful + textured) / 2) < 0.5 * error(faithful, textured)
    assert textured[2:4].diff(dim=0).std() < 1.1 * resize(frames, Size(192, 128)).diff(dim=0).std()


def test_drawn_pictures_have_weights_that_suit_them_better(engine):
    shapes = pan(0.7, size=(576, 384), finest=0.15)
    cel = torch.where((shapes - 0.5).abs() < 0.012, 0.05, (shapes > 0.5) * 0.4 + 0.45)
    truth = resize(cel, Size(192, 128), "bicubic")
    frames = noisy(resize(truth, Size(96, 64), "bicubic"), 2)
    live, drawn = (
        error(run_tiled(engine, frames, guidance=Guidance(Condition(noise=2, drawn=drawn))), truth)
        for drawn in (False, True)
    )
    assert drawn < 0.97 * live


def test_frames_that_are_not_wanted_come_back_untouched_and_change_no_other(engine):
    frames = noisy(pan(0.6, count=14, size=(48, 32)), 4)
    every = run_tiled(engine, frames, scale=1)
    some = run_tiled(engine, frames, scale=1, guidance=Guidance(wanted={1, 10}))
    torch.testing.assert_close(some[[1, 10]], every[[1, 10]], atol=1e-4, rtol=0)
    assert torch.equal(some[2:10], frames[2:10]) and torch.equal(some[11:], frames[11:])


def test_bfloat16_is_within_a_fraction_of_a_level():
    rounded = load_engine("lite", {"precision": "bfloat16"}).engine
    rounded.place(torch.device("cpu"))
    frames = noisy(pan(0.6, size=(64, 48)), 4)
    assert 0 < error(run_tiled(rounded, frames), run_tiled(load_engine("lite").engine, frames)) < 0.5


def test_sharp_footage_is_given_no_blur_to_undo_but_a_setting_always_shows():
    assert hints_for(Guidance()) == Hints()
    assert min(hints_for(Guidance(denoise=0.5, sharpen=1))[:3]) > 0.5


def test_a_tape_is_made_crisper_than_it_measures_except_for_the_most_faithful_picture():
    tape = Condition(tape=1, blur=(0.8, 0))
    assert hints_for(Guidance(tape))[1:3] == (0.8, 0)
    assert hints_for(Guidance(tape, detail=0.25))[1:3] == pytest.approx((1.06, 0.7), abs=0.01)
    assert hints_for(Guidance(tape, sharpen=0, detail=0.25))[1:3] == (0, 0)
    assert hints_for(Guidance(tape.replace(tape=0), detail=0.25))[1:3] == (0.8, 0)


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("luma.layers.3.weight", torch.zeros(5, 5, 2, 2)),
        ("stray.weight", torch.zeros(1)),
        ("projector.filters.bias", torch.full((52,), torch.nan)),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(name, tensor):
    with pytest.raises(ModelError, match="train it again"):
        load_network(load_file(LITE.files[0]) | {name: tensor})
