import numpy as np

from upreel.repairs.flicker import measure


def test_a_long_shot_taken_in_stretches_is_corrected_as_it_would_be_whole(monkeypatch):
    frames = np.arange(2305)[:, None]
    exposure = np.random.default_rng(0).normal(0, 4, (len(frames), 3)) + 30 * np.sin(frames / 300)
    given = np.diff(exposure, axis=0), np.eye(3), np.ones(len(frames) - 1, bool)
    whole = measure._corrections(*given)
    monkeypatch.setattr(measure, "_STRETCH_FRAMES", 576)
    assert whole.std() > 3.5
    assert abs(measure._corrections(*given) - whole).max() < 0.06  # half of what is stored
