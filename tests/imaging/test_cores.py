import runpy
from concurrent.futures import ThreadPoolExecutor
from threading import current_thread

import pytest
import torch

from upreel.imaging import cores
from upreel.imaging.cores import at_most_frames, mapped, share_of_threads
from upreel.machine import capacity

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def six_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(6)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("at_once", "share"), [(1, 6), (2, 3), (4, 1)])
def test_every_frame_is_worked_on_with_an_even_share_of_threads(at_once, share):
    with at_most_frames(at_once):
        assert list(mapped(lambda frame: torch.get_num_threads(), range(4), CPU)) == [share] * 4
    with ThreadPoolExecutor(1) as another:
        assert torch.get_num_threads() == another.submit(torch.get_num_threads).result() == 6


def test_an_error_in_one_frame_is_raised():
    with pytest.raises(ZeroDivisionError):
        list(mapped(lambda frame: 1 / (frame - 2), range(4), CPU))


def test_stages_share_their_threads_and_may_map_within_their_work():
    threads = set()

    def doubled(frame):
        threads.add(current_thread())
        return sum(mapped(abs, [frame, -frame], CPU))

    with at_most_frames(2):
        assert list(mapped(doubled, mapped(doubled, range(50), CPU), CPU)) == list(range(0, 200, 4))
    assert len(threads) <= 2


def test_a_share_is_never_less_than_one_thread():
    with share_of_threads(8):
        assert torch.get_num_threads() == 1


def test_a_stream_comes_out_in_order_and_is_read_only_a_little_ahead():
    frames = iter(range(100))
    squares = mapped(lambda frame: frame**2, frames, CPU)
    assert [next(squares) for _ in range(6)] == [0, 1, 4, 9, 16, 25]
    assert next(frames) == 10


@pytest.mark.parametrize(("quota", "alone", "halved"), [(4, 4, 2), (64, 6, 3)])
def test_torch_s_threads_stay_within_a_container_s_quota(monkeypatch, quota, alone, halved):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(capacity, "usable_cores", lambda: quota)
    imported = runpy.run_path(cores.__file__)
    assert torch.get_num_threads() == alone
    imported["share_cores"](2)
    assert torch.get_num_threads() == halved
