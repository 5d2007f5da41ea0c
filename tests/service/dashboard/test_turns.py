import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers import until
from upreel.errors import BusyError, ReplacedError
from upreel.service.dashboard.turns import MOST_WAITING, Turns


def test_a_newer_request_stops_the_same_clients_work():
    turns, began = Turns(), threading.Event()

    def endless(check):
        began.set()
        until(lambda: check(0))

    with ThreadPoolExecutor() as pool:
        older = pool.submit(turns.take, "page", endless)
        began.wait()
        assert turns.take("page", lambda check: "newer") == "newer"
        assert isinstance(older.exception(), ReplacedError)


def test_only_so_many_may_wait():
    turns, gate = Turns(), threading.Event()
    with ThreadPoolExecutor(MOST_WAITING + 1) as pool:
        asked = [pool.submit(turns.take, None, lambda check: gate.wait()) for _ in range(MOST_WAITING + 1)]
        (refused,) = until(lambda: [future for future in asked if future.done()])
        gate.set()
    with pytest.raises(BusyError):
        refused.result()
    assert [future.result() for future in asked if future is not refused] == [True] * MOST_WAITING
