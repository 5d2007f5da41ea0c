from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upreel.plan.job import pack_segments


@given(
    st.lists(st.floats(0.01, 3), min_size=1, max_size=200),
    st.floats(0.01, 30),
    st.integers(1, 300),
    st.none() | st.integers(1, 50),
    st.data(),
)
def test_segments_hold_every_frame_once(durations, seconds, most_frames, taper_to_frames, data):
    count, times = len(durations), [0, *accumulate(durations)]
    cuts = sorted(data.draw(st.sets(st.integers(1, count))) - {count})
    segments = pack_segments(count, times.__getitem__, cuts, seconds, most_frames, taper_to_frames)
    assert [frame for segment in segments for frame in segment.frames] == list(range(count))
    for start, end in segments:
        assert 0 < end - start <= most_frames
        assert times[end - 1] - times[start] <= 1.25 * seconds


def test_segments_end_at_nearby_cuts_and_leave_no_scrap():
    segments = pack_segments(1560, lambda frame: frame / 25, [30, 470, 1300], 20, 10_000)
    assert segments == tuple(pairwise([0, 470, 970, 1560]))


def lengths(seconds, taper_to_frames):
    segments = pack_segments(seconds * 25, lambda frame: frame / 25, [], 20, 10_000, taper_to_frames)
    return [len(segment.frames) for segment in segments]


def idle_frames(lengths, workers):
    """How long the first worker to run out of segments waits for the last."""
    busy = [0] * workers
    for length in lengths:
        busy[busy.index(min(busy))] += length
    return max(busy) - min(busy)


@pytest.mark.parametrize("workers", [2, 3, 4])
def test_workers_finish_a_tapered_job_together_for_a_few_more_segments(workers):
    jobs = [(lengths(seconds, None), lengths(seconds, 120)) for seconds in range(120, 400, 7)]
    assert all(len(tapered) <= len(even) + 4 for even, tapered in jobs)
    even, tapered = (max(idle_frames(job, workers) for job in kind) for kind in zip(*jobs, strict=True))
    assert even >= 500 > 250 >= tapered


def test_a_short_job_is_not_tapered_and_a_long_lead_in_is_tapered_less():
    assert lengths(100, 120) == [500] * 5
    assert lengths(200, 300) == [*[500] * 8, 334, 300, 366]
    assert lengths(200, 600) == [500] * 10
