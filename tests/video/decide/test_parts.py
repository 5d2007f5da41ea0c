"""Where a source is divided, and which date it gets."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upreel.dates import date_in
from upreel.errors import OptionError
from upreel.file_kinds import part_names
from upreel.options import parse_options
from upreel.plan.series import Series
from upreel.plan.timeline import Timing
from upreel.presets import resolve_options
from upreel.video.decide.parts import stated_date


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("1994-12-25 Christmas", "1994-12-25"),
        ("VID_20190503_142501", "2019-05-03T14:25:01"),
        ("2005:08:17 11:42:43", "2005-08-17T11:42:43"),
        ("2019-05-03T14:25:01+0200", "2019-05-03T14:25:01+02:00"),
        ("1994-12-25T14:30", "1994-12-25T14:30:00"),
        ("2003-12-25_14-30 tape", "2003-12-25T14:30:00"),
        ("Christmas 2003-12-25 1080", "2003-12-25"),
        ("Weihnachten 5.12.1994", "1994-12-05"),
        ("xmas 12-25-1994", "1994-12-25"),
        ("party 03-04-1994", "1994"),
        ("Dec 25, 1994", "1994-12-25"),
        ("Trip_August_1987", "1987-08"),
        ("1994-13-45", "1994"),
        ("IMG_1994", None),
        ("tape 1920x1080", None),
    ],
)
def test_dates_are_read_as_people_and_cameras_write_them(text, date):
    assert date_in(text) == date


CAPTURED = {"CREATION_TIME": "2021-03-04T10:00:00.000000Z"}


@pytest.mark.parametrize(
    ("tags", "name", "given", "date"),
    [
        ({}, "tape", {}, None),
        ({"DATE": "2005-06-07 08:09:10"}, "MVI_0001", {}, "2005-06-07T08:09:10"),
        ({"CREATION_TIME": "1904-01-01T00:00:00Z"}, "tape", {"split": "events"}, None),
        (CAPTURED, "1994-12-25", {}, "1994-12-25"),
        (CAPTURED | {"DATE": "1999"}, "film", {}, None),
        (CAPTURED, "2021-03-04 party", {"split": "events"}, "2021-03-04T10:00:00+00:00"),
        (CAPTURED, "tape", {"date": 1994}, "1994"),
        (CAPTURED | {"MAJOR_BRAND": "3gp4"}, "clip", {"date": 1994}, "2021-03-04T10:00:00+00:00"),
        (CAPTURED | {"UPREEL_MODEL_SHA256": "3f9a"}, "master", {"date": 1994}, "1994"),
        ({}, "2001 A Space Odyssey", {}, None),
        ({}, "Summer 1994", {"split": "events"}, "1994"),
    ],
)
def test_a_camera_is_believed_first_and_the_day_of_a_capture_last(tags, name, given, date):
    assert stated_date(tags, name, parse_options(given)) == date


def test_parts_whose_names_would_be_alike_are_numbered():
    parts = [(0, None, None), (50, "2003-12-25T10:00:00", None), (90, "2004-01-01", None)]
    assert part_names("2003-12-25 Oma.mp4", parse_options({"split": "events"}), parts) == [
        "2003-12-25 Oma - 01.mp4",
        "2003-12-25 Oma - 02.mp4",
        "2004-01-01 2003-12-25 Oma.mp4",
    ]


def test_an_end_is_another_way_to_give_a_duration():
    assert resolve_options({"duration": 5}, {"start": "1:00", "end": "1:30"}).duration == 30
    for mistake in (
        {"start": 5, "end": 5},
        {"end": 5, "duration": 2},
        {"split": "1:00,soon"},
        {"date": "3/4/94"},
    ):
        with pytest.raises(OptionError):
            parse_options(mistake)


def runs_of(flags):
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [range(*each) for each in edges.tolist()]


@given(st.lists(st.tuples(st.integers(2000, 6000), st.booleans(), st.booleans()), min_size=1, max_size=30))
def test_a_frame_keeps_its_time_in_the_source_however_often_others_are_left_out(frames):
    durations, *choices = np.array([*frames, (4800, True, True)]).T
    ticks, numbers = 700 + np.append(0, durations.cumsum()), np.arange(len(durations))
    rates = {"rate": Fraction(25), "source_rate": Fraction(25), "cadence": "progressive"}
    frames = {"source_frames": Series(numbers), "field_sources": Series(0 * numbers), "ticks": Series(ticks)}
    timing = Timing(**frames, **rates, origin_ticks=9000, skipped_seconds=0, excerpt=False, cuts=())
    for kept in choices:
        timing = timing.only(runs_of(kept[timing.source_frames.values].astype(bool)))
        own, in_source = (
            timing.ticks.values[:-1].tolist(),
            (9000 + ticks[timing.source_frames.values]).tolist(),
        )
        assert list(map(timing.source_ticks, own)) == in_source
        assert list(map(timing.output_ticks, in_source)) == own
