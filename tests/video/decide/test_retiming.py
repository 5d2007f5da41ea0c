"""The output frames of --fps and --slow, on the plan alone."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upreel.errors import OptionError
from upreel.options import parse_options
from upreel.plan.series import Series
from upreel.plan.timeline import TICKS_PER_SECOND, Timing, even_ticks
from upreel.video.decide.retiming import plan_retiming

FILM = Fraction(24000, 1001)


def retimed(frames=0, rate=25, *, seconds=None, cuts=(), repeats=(), **options):
    ticks = np.rint(np.array(seconds) * TICKS_PER_SECOND) if seconds else even_ticks(frames, Fraction(rate))
    numbers = np.arange(len(ticks) - 1)
    timing = Timing(
        source_frames=Series(numbers),
        field_sources=Series(numbers * 0),
        ticks=Series(ticks),
        origin_ticks=0,
        skipped_seconds=0,
        excerpt=False,
        rate=rate,
        source_rate=rate,
        cadence="progressive",
        cuts=cuts,
        repeats=Series(repeats),
    )
    return plan_retiming(Path("in.mkv"), parse_options(options), timing)


def places(retiming):
    """Each output frame as a place among the frames: 2.5 is halfway from the third to the fourth."""
    befores, afters = retiming.befores.values, retiming.afters.values
    return pytest.approx(list(befores + (afters - befores) * retiming.phases.values / 1e6), abs=1e-3)


@pytest.mark.parametrize("rate", [FILM, 25, 18, Fraction(60000, 1001), 7])
def test_doubling_gives_twice_the_frames_and_holds_the_last_to_its_end(rate):
    assert places(retimed(4, rate, fps="2x")) == [0, 0.5, 1, 1.5, 2, 2.5, 3, 3]


@pytest.mark.parametrize("fps", ["60", "59.94"])
def test_an_hour_of_film_ends_within_a_frame_of_its_sound(fps):
    retiming = retimed(86_314, FILM, fps=fps)
    rate = {"60": 60, "59.94": Fraction(60000, 1001)}[fps]
    assert abs(Fraction(retiming.ticks[-1], TICKS_PER_SECOND) - 86_314 / FILM) <= Fraction(1, 2) / rate
    assert set(np.diff(retiming.ticks.values)) == {TICKS_PER_SECOND / rate}
    assert retiming.befores[-1] == 86_313


def test_a_shot_is_held_until_its_cut():
    assert places(retimed(4, fps="3x", cuts=(2,))) == [0, 1 / 3, 2 / 3, 1, 1, 1, 2, 7 / 3, 8 / 3, 3, 3, 3]


def test_drawings_on_twos_and_threes_move_on_every_frame():
    assert places(retimed(6, fps="2x", repeats=(1, 3, 4))) == [*np.arange(11) / 2, 5]
    assert retimed(6, fps="2x", repeats=(1, 3, 4)).pair(7) == (2, 5)


def test_a_hold_is_kept_and_moves_only_in_its_last_interval():
    assert places(retimed(5, fps="2x", repeats=(1, 2, 3))) == [0, 0, 1, 1, 2, 2, 3, 3.5, 4, 4]


def test_phases_come_from_timestamps_and_a_gap_is_held():
    retiming = retimed(rate=10, seconds=[0, 0.1, 0.3, 0.6, 0.7], fps=20)
    assert places(retiming) == [0, 0.5, 1, 1.25, 1.5, 1.75, 2, 2, 2, 2, 2, 2, 3, 3]


def test_times_that_were_rounded_to_the_millisecond_still_fall_on_their_frames():
    retiming = retimed(rate=30, seconds=[0, 0.033, 0.067, 0.1], fps=60)
    assert [retiming.pair(number) for number in (0, 2, 4)] == [(0, 0), (1, 1), (2, 2)]


def test_a_lower_rate_picks_the_nearest_frames():
    assert places(retimed(10, 50, fps=30)) == [0, 2, 3, 5, 7, 8]


def test_slow_motion_keeps_the_rate_unless_one_is_given():
    retiming = retimed(2, slow=4)
    assert (retiming.rate, retiming.ticks[-1]) == (25, 0.32 * TICKS_PER_SECOND)
    assert places(retiming) == [0, 0.25, 0.5, 0.75, 1, 1, 1, 1]
    assert places(retimed(4, 100, slow="4x", fps=25)) == [0, 1, 2, 3]


@given(
    gaps=st.lists(st.sampled_from([0.001, 0.02, 0.04, 0.3]), min_size=1, max_size=30),
    cuts=st.sets(st.integers(1, 29), max_size=4),
    repeats=st.sets(st.integers(1, 29)),
    fps=st.sampled_from([7, 25, "59.94", "2.5x"]),
    slow=st.sampled_from([1, 1.5, 8]),
)
def test_pairs_advance_and_never_span_a_cut(gaps, cuts, repeats, fps, slow):
    cuts, repeats = (sorted(each & set(range(len(gaps)))) for each in (cuts, repeats))
    retiming = retimed(seconds=[0, *np.cumsum(gaps)], cuts=cuts, repeats=repeats, fps=fps, slow=slow)
    befores, afters = retiming.befores.values, retiming.afters.values
    assert np.array_equal(np.searchsorted(cuts, befores, "right"), np.searchsorted(cuts, afters, "right"))
    assert (np.diff(befores) >= 0).all() and (np.diff(afters) >= 0).all() and afters[-1] < len(gaps)
    assert np.array_equal(befores < afters, retiming.phases.values > 0)


@pytest.mark.parametrize(
    "options", [{"fps": 0}, {"fps": "0x"}, {"fps": -30}, {"fps": "60/0"}, {"fps": "fast"}, {"fps": 5000}]
)
def test_a_rate_that_makes_no_sense_is_refused(options):
    with pytest.raises(OptionError, match=r"^fps "):
        parse_options(options)


@pytest.mark.parametrize("slow", [0, 0.5, "nan", 1000, "very"])
def test_a_factor_that_makes_no_sense_is_refused(slow):
    with pytest.raises(OptionError, match=r"^slow "):
        parse_options({"slow": slow})


def test_an_output_past_the_limits_is_refused():
    with pytest.raises(OptionError, match="6,000,000 frames"):
        retimed(30_000, fps="2x", slow=100)
    with pytest.raises(OptionError, match="2,500 frames a second"):
        retimed(2, fps="100x")
