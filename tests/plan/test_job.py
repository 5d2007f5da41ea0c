from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from upreel.plan.job import pack_segments


@given(
    st.lists(st.floats(0.01, 3), min_size=1, max_size=200),
    st.floats(0.01, 30),
    st.integers(1, 300),
    st.data(),
)
def test_segments_hold_every_frame_once(durations, seconds, most_frames, data):
    count, times = len(durations), [0, *accumulate(durations)]
    cuts = sorted(data.draw(st.sets(st.integers(1, count))) - {count})
    segments = pack_segments(count, times.__getitem__, cuts, seconds, most_frames)
    assert [frame for segment in segments for frame in segment.frames] == list(range(count))
    for start, end in segments:
        assert 0 < end - start <= most_frames
        assert times[end - 1] - times[start] <= 1.25 * seconds


def test_segments_end_at_nearby_cuts_and_leave_no_scrap():
    segments = pack_segments(1560, lambda frame: frame / 25, [30, 470, 1300], 20, 10_000)
    assert segments == tuple(pairwise([0, 470, 970, 1560]))
