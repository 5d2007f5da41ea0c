"""CUDA devices that answer questions about themselves, and compute nothing."""

import torch

CUDA_13 = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"


def install_gpus(monkeypatch, *capabilities, built=CUDA_13, driver_works=True):
    answers = {
        "is_available": lambda: driver_works,
        "device_count": lambda: len(capabilities),
        "get_arch_list": built.split,
        "get_device_name": lambda device: "Fake GPU",
        "get_device_capability": lambda device: capabilities[device if type(device) is int else device.index],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
