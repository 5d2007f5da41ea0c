import itertools
import sys
import threading

import pytest

from upreel.pipeline import threads
from upreel.pipeline.threads import read_ahead, write_behind


def test_reading_stays_a_bounded_way_ahead_and_closes_its_source():
    made, closed = [], []

    def source():
        try:
            for number in itertools.count():
                made.append(number)
                yield number
        finally:
            closed.append(True)

    with read_ahead(source(), 3) as items:
        assert list(itertools.islice(items, 5)) == [0, 1, 2, 3, 4]
    assert len(made) <= 8
    assert closed


def test_a_readers_error_arrives_in_its_place():
    with read_ahead((1 / number for number in (1, 0)), 4) as items:
        assert next(items) == 1
        with pytest.raises(ZeroDivisionError):
            next(items)


def test_everything_given_is_written_in_order():
    written = []
    with write_behind(written.extend, 2) as give:
        for number in range(50):
            give(number)
    assert written == list(range(50))


@pytest.mark.parametrize("count", [2, 1000])
def test_a_writers_error_reaches_the_giver(count):
    def fail(items):
        next(items)
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"), write_behind(fail, 2) as give:
        for number in range(count):
            give(number)


def test_the_givers_error_wins_over_what_it_causes():
    def expect_ten(items):
        assert len(list(items)) == 10

    with pytest.raises(KeyError), write_behind(expect_ten, 2):
        raise KeyError


def copy_until_ctrl_c(line_count, endings):
    """Copy a few items through both threads, with a Ctrl-C once this many of the module's lines have run."""
    lines = itertools.count()

    def trace(frame, event, _):
        if event == "line" and frame.f_code.co_filename == threads.__file__ and next(lines) == line_count:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        with write_behind(list, 2) as give, read_ahead((number for number in range(4)), 2) as items:
            for item in items:
                give(item)
        endings.append("finished")
    except KeyboardInterrupt:
        endings.append("interrupted")
    finally:
        sys.settrace(None)


def test_ctrl_c_at_any_line_ends_the_work():
    endings = []
    while "finished" not in endings:
        line_count = len(endings)
        copier = threading.Thread(target=copy_until_ctrl_c, args=(line_count, endings), daemon=True)
        copier.start()
        copier.join(30)
        assert len(endings) == line_count + 1, f"stuck after a Ctrl-C at step {line_count}"
    assert len(endings) > 30


def test_the_threads_never_hold_up_an_exit():
    threads = []

    def source():
        yield threading.current_thread()

    with (
        write_behind(lambda _: threads.append(threading.current_thread()), 1),
        read_ahead(source(), 1) as made,
    ):
        threads += made
    assert [thread.daemon for thread in threads] == [True, True]
