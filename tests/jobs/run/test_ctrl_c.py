import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from upreel.jobs.run.ctrl_c import deferred_ctrl_c


def press():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("then", "reached"),
    [
        (lambda check: check(), ["pressed"]),
        (lambda check: press(), ["pressed"]),
        (lambda check: None, ["pressed", "end"]),
    ],
    ids=["the next check", "a second press", "the end of the block"],
)
def test_a_press_is_held_until(then, reached):
    seen = []
    with pytest.raises(KeyboardInterrupt), deferred_ctrl_c(600) as check:
        check()
        press()
        seen.append("pressed")
        then(check)
        seen.append("end")
    assert seen == reached
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_work_that_never_checks_is_interrupted_all_the_same():
    slept = []
    with pytest.raises(KeyboardInterrupt), deferred_ctrl_c(0.01):
        press()
        slept.append(time.sleep(60))
    assert not slept


def test_a_programs_own_handler_is_left_in_charge():
    heard = []
    signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    with deferred_ctrl_c(600) as check:
        press()
        check()
    assert heard


def test_other_threads_may_use_it():
    def handler_inside():
        with deferred_ctrl_c(600):
            return signal.getsignal(signal.SIGINT)

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(handler_inside).result() is signal.default_int_handler
