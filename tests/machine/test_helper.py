import errno
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial

import psutil
import pytest

from tests.fleet.yard import ROOT
from tests.machine import errands
from tests.servers import until
from upreel.machine.crew import Crew
from upreel.machine.helper import Helper


@pytest.fixture
def helper():
    with closing(Helper()) as helper:
        yield helper


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_one_process_serves_call_after_call_with_callbacks_and_log(helper, caplog):
    (pid, answer), (same, _) = (helper.call(errands.converse, [lambda n: n * 2]) for _ in range(2))
    assert (pid, answer, caplog.messages) == (same, 41, ["100% sure"] * 2)


def test_an_error_comes_back_with_its_cause_and_a_death_is_an_error(helper):
    with pytest.raises(RuntimeError, match="UnpicklableError: outer") as raised:
        helper.call(errands.fail, [])
    assert raised.value.__cause__.errno == errno.ENOSPC
    with pytest.raises(ChildProcessError, match="status 7"):
        helper.call(errands.die, [])
    assert helper.call(errands.converse, [abs])[1] == 21


def test_ctrl_c_ends_helpers_that_say_nothing():
    pids = []

    def work(helper, report):
        helper.call(errands.hang, [pids.append])

    def interrupt_once_both_hang(frames):
        if len(pids) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Crew() as crew:
        crew.start(0, work), crew.start(1, work)
        crew.next_result(interrupt_once_both_hang)
    assert len(pids) == 2 and all(map(has_ended, pids))


def test_a_helper_ends_when_its_parent_is_killed():
    program = (
        "from tests.machine.errands import hang; from upreel.machine.helper import Helper;"
        "Helper().call(hang, [lambda pid: print(pid, flush=True)])"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    until(partial(has_ended, pid))
