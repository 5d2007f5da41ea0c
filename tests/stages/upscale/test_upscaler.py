import numpy as np
import pytest
import torch

from tests.toy_engines import Smear, Stateless, doubled, footage, restore_frames
from upreel.engines.baselines import ResizeEngine
from upreel.engines.loader import load_engine
from upreel.engines.restorer import engine as restorer
from upreel.engines.restorer.projector import observe_and_project
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.plan.condition import Condition


def frames(count):
    return (footage(count, Size(32, 24)) * 200 + 20).byte().numpy()


def test_a_picture_shown_twice_is_restored_once():
    engine, on_twos = Stateless(), frames(9).repeat(2, axis=0)
    restored = restore_frames([engine], on_twos)
    assert engine.frames_seen == 9
    np.testing.assert_array_equal(restored[..., ::2, ::2], on_twos)


def test_an_engine_with_memory_sees_every_repeat():
    restored = restore_frames([Smear()], frames(3).repeat(2, axis=0))
    assert not np.array_equal(restored[2], restored[3])


def test_the_restorer_is_spared_the_repeats_that_planning_found_unless_something_in_them_changes(monkeypatch):
    on_twos, edges, observed = frames(7).repeat(2, axis=0), np.arange(0, 15, 2), []
    on_twos[3, :, ::2] += 1
    on_twos[9, :, 11, 15:17] += 30
    monkeypatch.setattr(
        restorer, "observe_and_project", lambda *seen: observed.append(seen) or observe_and_project(*seen)
    )
    lite = [load_engine("lite").engine]
    whole = restore_frames(lite, on_twos, edges=edges)
    assert len(observed) == 8
    assert [np.array_equal(*pair) for pair in whole.reshape(7, 2, -1)] == [True] * 4 + [False, True, True]
    segments = [
        restore_frames(lite, on_twos, edges=edges, wanted=range(*ends)) for ends in ((0, 3), (3, 9), (9, 14))
    ]
    np.testing.assert_array_equal(np.concatenate(segments), whole)


def test_live_action_gets_texture_unasked_and_a_drawing_none():
    lite = [load_engine("lite").engine]
    for drawn in (False, True):
        usual, faithful = (
            restore_frames(lite, frames(2), condition=Condition(drawn=drawn), detail=each)
            for each in ("auto", 0)
        )
        assert np.array_equal(usual, faithful) == drawn


def test_a_tolerance_passes_over_noise_but_not_a_small_mouth():
    still = frames(1).repeat(4, axis=0)
    noisy = still + np.random.default_rng(0).integers(0, 3, still.shape, np.uint8)
    noisy[3, :, 11, 15:17] -= 18
    engine = Stateless()
    restored = restore_frames([engine], noisy, repeat_tolerance=2)
    assert engine.frames_seen == 2
    np.testing.assert_array_equal(restored[..., ::2, ::2], noisy[[0, 0, 0, 3]])


def test_a_slow_fade_is_not_frozen_by_a_tolerance():
    fade = frames(1) + np.arange(12, dtype=np.uint8)[:, None, None, None]
    restored = restore_frames([Stateless()], fade, repeat_tolerance=2)
    assert np.abs(restored[..., ::2, ::2] - fade.astype(int)).max() <= 2


@pytest.mark.parametrize("segment_frames", [1, 7, 25])
def test_a_tolerance_gives_the_same_frames_however_segments_are_cut(segment_frames):
    fade = frames(1) // 2 + np.arange(50, dtype=np.uint8)[:, None, None, None]
    segments = [
        restore_frames([Stateless()], fade, repeat_tolerance=6, wanted=range(50)[start:][:segment_frames])
        for start in range(0, 50, segment_frames)
    ]
    whole = restore_frames([Stateless()], fade, repeat_tolerance=6)
    np.testing.assert_array_equal(np.concatenate(segments), whole)
    assert len(np.unique(whole, axis=0)) == 9


def test_a_pre_model_feeds_the_model_without_rounding():
    dim, brighten = Stateless(lambda clip: clip / 64, scales=(1,)), Stateless(lambda clip: doubled(clip) * 64)
    np.testing.assert_array_equal(restore_frames([dim, brighten], frames(6))[..., ::2, ::2], frames(6))


def test_a_chain_of_late_engines_gives_every_frame():
    assert restore_frames([Smear(delay=5), Smear(delay=2)], frames(7), scale=4).shape == (7, 3, 96, 128)


@pytest.mark.parametrize("strength", [0, 0.25])
def test_strength_blends_with_a_plain_enlargement(strength):
    plain = restore_frames([ResizeEngine("lanczos")], frames(5)).astype(float)
    full = restore_frames([Smear(delay=3)], frames(5))
    blended = restore_frames([Smear(delay=3)], frames(5), strength=strength)
    assert np.abs(blended - (plain + strength * (full - plain))).max() <= 1


@pytest.mark.parametrize("method", ["adain", "wavelet"])
def test_a_colour_fix_removes_a_cast(method):
    tinted = Stateless(lambda clip: doubled(clip) + torch.tensor([0.1, 0, -0.05])[:, None, None])
    restored = restore_frames([tinted], frames(2), color_fix=method)
    np.testing.assert_allclose(restored.mean((2, 3)), frames(2).mean((2, 3)), atol=0.6)


@pytest.mark.parametrize(("value", "cause"), [(torch.nan, "NaN"), (torch.inf, "NaN"), (0, "black")])
@pytest.mark.parametrize("color_fix", ["none", "adain"])
def test_a_broken_model_is_caught(value, cause, color_fix):
    with pytest.raises(ModelError, match=cause):
        restore_frames([Stateless(lambda clip: doubled(clip) * value)], frames(2), color_fix=color_fix)


def test_a_black_source_may_stay_black():
    assert not restore_frames([Stateless()], frames(2) * 0).any()


def test_a_model_that_drops_frames_is_caught():
    with pytest.raises(ModelError, match="too few"):
        restore_frames([Stateless(lambda clip: doubled(clip)[1:])], frames(4))
