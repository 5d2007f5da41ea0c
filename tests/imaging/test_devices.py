"""Decisions about devices, on faked cards and control groups."""

import sys

import pytest
import torch

from tests.fake_gpus import install_gpus
from upreel.errors import OptionError
from upreel.imaging.devices import cgroup_limit_bytes, choose_device, list_devices, precisions, release_memory

GTX_1080, T4, RTX_3060, RTX_4090, RTX_5090 = (6, 1), (7, 5), (8, 6), (8, 9), (12, 0)


@pytest.mark.parametrize("card", [T4, RTX_3060, RTX_4090, RTX_5090])
def test_a_card_that_torch_has_code_for_is_chosen(monkeypatch, caplog, card):
    install_gpus(monkeypatch, card)
    assert (choose_device("auto"), caplog.messages) == (torch.device("cuda:0"), [])


@pytest.mark.parametrize(
    ("card", "facts", "said"),
    [
        (GTX_1080, {}, r"no code for the Fake GPU \(sm_61\); install a build of torch for an older CUDA"),
        ((13, 0), {}, r"\(sm_130\); upgrade torch"),
        (RTX_3060, {"driver_works": False}, "update the driver"),
    ],
)
def test_an_unusable_card_is_passed_over_with_a_warning_or_refused_if_named(
    monkeypatch, caplog, card, facts, said
):
    install_gpus(monkeypatch, card, **facts)
    with pytest.raises(OptionError, match=said) as refusal:
        choose_device("cuda")
    assert choose_device("auto").type == "cpu"
    assert caplog.messages == [str(refusal.value).replace("device cuda:0", "cuda:0 is not used")]


def test_ptx_runs_on_any_later_card(monkeypatch):
    install_gpus(monkeypatch, (13, 0), built="sm_90a compute_120")
    assert list_devices() == ["cuda:0"]


def test_the_usable_card_of_two_is_chosen(monkeypatch):
    install_gpus(monkeypatch, GTX_1080, RTX_3060)
    assert choose_device("auto") == torch.device("cuda:1")


@pytest.mark.parametrize(
    ("card", "chosen", "expected"),
    [
        (GTX_1080, "auto", [torch.float32]),
        (T4, "auto", [torch.float16, torch.float32]),
        (RTX_3060, "auto", [torch.bfloat16, torch.float32]),
        (RTX_3060, "float32", [torch.float32]),
    ],
)
def test_precision_follows_the_cards_capability(monkeypatch, card, chosen, expected):
    install_gpus(monkeypatch, card)
    assert precisions(torch.device("cuda:0"), [torch.bfloat16, torch.float16], chosen) == expected


def test_apples_gpu_is_emptied_by_its_own_module(monkeypatch):
    emptied = []
    monkeypatch.setattr(torch.mps, "empty_cache", lambda: emptied.append("mps"))
    release_memory(torch.device("mps"))
    assert emptied == ["mps"]


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        ("0::/", {"memory.max": 5}, 5),
        ("0::/system.slice/a.service", {"system.slice/a.service/memory.max": "max"}, sys.maxsize),
        ("0::/job/step/task", {"job/memory.max": 7, "job/step/memory.max": 9}, 7),
        ("0::/a.service", {"a.service/memory.max": 9, "a.service/memory.high": 8}, 8),
        ("5:cpu:/other\n4:memory:/slurm/job\n0::/", {"memory/slurm/job/memory.limit_in_bytes": 6}, 6),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4}, 4),
        (None, {}, sys.maxsize),
    ],
    ids=["container", "unlimited", "slurm", "systemd", "v1", "v1 container", "not linux"],
)
def test_the_memory_limit_is_found_wherever_it_is_set(tmp_path, membership, files, limit):
    contents = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, content in (contents | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert cgroup_limit_bytes(tmp_path) == limit
