"""What a machine is found to have, and how many steps it is given, with faked cores, memory and cards."""

import sys

import pytest

from tests.fake_machine import install_machine
from upreel.machine import capacity
from upreel.workers.supervisor import workers_per_device


def with_groups(root, membership, files):
    contents = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, content in (contents | ({"proc/self/cgroup": membership} if membership else {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")
    return root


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
    assert capacity.cgroup_limit_bytes(with_groups(tmp_path, membership, files)) == limit


def test_a_control_groups_limit_bounds_the_memory_that_tiles_may_take(monkeypatch):
    monkeypatch.setattr(capacity, "cgroup_limit_bytes", lambda: 1000)
    assert capacity.spare_host_bytes() == 500


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, sys.maxsize),
        ("3:cpu,cpuacct:/a", {"cpu,cpuacct/cpu.cfs_quota_us": 8, "cpu,cpuacct/cpu.cfs_period_us": 2}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 2}, sys.maxsize),
    ],
)
def test_a_processor_quota_counts_as_that_many_cores(tmp_path, membership, files, cores):
    assert capacity.cgroup_limit_cores(with_groups(tmp_path, membership, files)) == cores


@pytest.mark.parametrize(
    ("cores", "free_gb", "devices", "workers"),
    [
        (2, 64, "cpu", 1),
        (2, 64, "cuda:0", 1),
        (16, 64, "cpu", 4),
        (64, 256, "cpu", 16),
        (64, 16, "cpu", 4),
        (64, 1, "cpu", 1),
        (16, 64, "mps", 1),
        (8, 64, "cuda:0", 2),
        (64, 256, "cuda:0", 3),
        (16, 64, "cuda:0 cuda:1", 2),
        (64, 16, "cuda:0 cuda:1", 2),
    ],
)
def test_workers_fill_the_cores_within_the_memory(monkeypatch, cores, free_gb, devices, workers):
    install_machine(monkeypatch, cores, free_gb)
    assert workers_per_device(devices.split(), None) == workers


def test_whoever_has_set_limits_keeps_one_worker(monkeypatch):
    install_machine(monkeypatch, 64, 256)
    assert workers_per_device(["cuda:0"], 8) == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert workers_per_device(["cpu"], None) == 1
