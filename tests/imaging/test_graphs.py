"""A stand-in for a CUDA graph records operators, and replays them on the same memory, as a real one does."""

from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.toy_engines import footage, run_tiled
from upreel.engines.loader import load_engine
from upreel.frames import Size
from upreel.imaging import graphs
from upreel.imaging.loops.compiling import without_loops


class RecordedGraph(TorchDispatchMode):
    replays = 0

    def capture_begin(self, pool, capture_error_mode):
        self.calls = []
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)

    def pool(self):
        return None

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator in (torch.ops.aten.item.default, torch.ops.aten._local_scalar_dense.default):
            raise RuntimeError("operation not permitted when stream is capturing")
        result = operator(*args, **(kwargs or {}))
        self.calls.append((operator, args, kwargs or {}, result))
        return result

    def replay(self):
        RecordedGraph.replays += 1
        for operator, args, kwargs, results in self.calls:
            for old, new in zip(tree_leaves(results), tree_leaves(operator(*args, **kwargs)), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.fixture
def capturing(monkeypatch):
    def start():
        monkeypatch.setattr(graphs, "_can_capture", lambda device: True)
        monkeypatch.setattr(graphs, "_capture_stream", lambda device: None)
        monkeypatch.setattr(torch.cuda, "stream", nullcontext)
        monkeypatch.setattr(torch.cuda, "CUDAGraph", RecordedGraph)
        monkeypatch.setattr(RecordedGraph, "replays", 0)

    return start


def test_repeated_shapes_are_replayed_others_are_not_and_earlier_results_stay(capturing):
    capturing()
    doubled = graphs.Graphed(lambda each: [each * 2])
    inputs = [torch.full([length], float(at)) for at, length in enumerate([1, 2, 2, 2, 2, 3, 2])]
    results = [doubled(each)[0] for each in inputs]
    assert all(torch.equal(result, each * 2) for result, each in zip(results, inputs, strict=True))
    assert RecordedGraph.replays == 3


def test_what_cannot_be_captured_takes_the_plain_path(capturing):
    capturing()
    scaled = graphs.Graphed(lambda each: [each * each.item()])
    assert [scaled(torch.tensor(at))[0] for at in range(5)] == [0, 1, 4, 9, 16]
    assert RecordedGraph.replays == 0


@without_loops()
def test_the_restorer_and_its_motion_give_the_same_frames_when_replayed(capturing, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    engine, frames = load_engine("lite").engine, footage(6, Size(40, 32))
    plain = run_tiled(engine, frames)
    capturing()
    assert torch.equal(run_tiled(engine, frames), plain)
    assert RecordedGraph.replays == (6 - 2) + (5 - 2)
