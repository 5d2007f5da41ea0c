"""A machine of any size, as far as upreel can tell."""

import sys
from types import SimpleNamespace

import psutil

from upreel.machine import capacity


def install_machine(monkeypatch, cores, free_gb):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(capacity, "usable_cores", lambda: cores)
    monkeypatch.setattr(capacity, "cgroup_limit_bytes", lambda: sys.maxsize)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=int(free_gb * 1e9)))
