from collections import Counter

import numpy as np
import pytest

from tests.reels import filmed, view
from upreel.analysis import blemishes, noise, sampling
from upreel.analysis.borders.finder import BorderFinder
from upreel.analysis.condition import ConditionMeter
from upreel.analysis.sampling import SPARSE, TILED
from upreel.analysis.shot import AnalysedShot
from upreel.frames import FrameFormat, Size
from upreel.repairs.registry import PICTURE_REPAIRS

KINDS = [ConditionMeter, *(repair.analyser for repair in PICTURE_REPAIRS.values())]


def results(kinds, frames, format):
    shot = AnalysedShot(format, len(frames), len(frames) / 25)
    analysers = [shot.analyser(kind) for kind in kinds]
    for frame in frames:
        shot.add(frame)
    return [analyser.result() for analyser in analysers]


@pytest.fixture(scope="module")
def shaky():
    random = np.random.default_rng(0)
    return filmed([view(*random.normal(0, 1, 2)) + random.normal(0, 3, (120, 160)) for _ in range(9)])


@pytest.mark.parametrize(
    ("pictures", "expected"), [(1, [[0]]), (2, [[0], [1, 0]]), (3, [[0], [1, 0, 2], [2, 1]])]
)
def test_a_sample_comes_with_the_neighbours_that_the_shot_has(pictures, expected):
    shot = AnalysedShot(FrameFormat(Size(2, 2)), pictures, seconds=1)
    samples = shot.sample(lambda sample: list(sample.frames), SPARSE)
    for number in range(pictures):
        shot.add(number)
    assert samples == expected


@pytest.mark.parametrize(("pictures", "count"), [(5, 3), (24, 12), (320, 20), (10**6, 40)])
def test_samples_are_spread_evenly_and_their_number_is_bounded(pictures, count):
    numbers = sorted(TILED.numbers(pictures, Size(640, 480)))
    gaps = np.diff([0, *numbers, pictures - 1])
    assert len(numbers) == count and gaps.min() > 0 and gaps.max() <= pictures / count + 1


@pytest.mark.parametrize(("pictures", "size"), [(2, Size(640, 480)), (50, Size(640, 95))])
def test_a_short_or_small_shot_has_no_tiles(pictures, size):
    assert TILED.numbers(pictures, size) == set()


def test_a_result_does_not_depend_on_what_else_is_measured(shaky):
    together = results(KINDS, *shaky)
    assert all(together)
    assert together == [results([kind], *shaky)[0] for kind in KINDS]


def test_all_the_analysers_together_make_each_measurement_once(shaky, monkeypatch):
    calls = Counter()

    def count(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.update([name]) or function(*given))

    count(sampling, "_tile_corners")
    count(blemishes, "_local_range")
    count(noise, "changes")
    count(BorderFinder, "add")
    results(KINDS, *shaky)
    assert calls == {"_tile_corners": 7, "_local_range": 7, "changes": 3, "add": 9}
