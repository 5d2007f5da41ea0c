"""Decisions about devices, on faked cards."""

import pytest
import torch

from tests.fake_gpus import install_gpus
from upreel.errors import OptionError
from upreel.imaging.devices import choose_device, list_devices, precisions, release_memory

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


def test_intels_cards_are_found_and_run_in_half_precision(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("xpu"))
    monkeypatch.setattr(torch.xpu, "device_count", lambda: 2)
    assert list_devices() == ["xpu:0", "xpu:1"]
    assert choose_device("auto") == choose_device("xpu") == torch.device("xpu:0")
    assert precisions(choose_device("xpu:1"), [torch.float16]) == [torch.float16, torch.float32]


def test_amds_cards_go_by_the_name_of_cuda_whatever_their_architecture(monkeypatch):
    install_gpus(monkeypatch, (11, 0), built="gfx1100")
    monkeypatch.setattr(torch.version, "hip", "7.0")
    assert list_devices() == ["cuda:0"]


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
