"""How many cores and how much memory this process may use, and how many steps they are enough for."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

CARDS = ("cuda", "xpu")
"""torch's names for the kinds of GPU that are numbered: NVIDIA's and AMD's, and Intel's."""
# A step's threads scale as far as a clip has frames. Its decoder and encoder share the same cores.
_CORES_PER_STEP = 4
# One step computes while a second encodes and a third plans or assembles. More would only take turns.
_MOST_STEPS_ON_A_CARD = 3


def steps_for_cores(device: str, cards: int = 1) -> int:
    """How many steps to run at once on a device, if memory allows. `cards` GPUs share the cores."""
    steps = usable_cores() // (_CORES_PER_STEP * cards)
    if device.startswith(CARDS):
        return max(1, min(steps, _MOST_STEPS_ON_A_CARD))
    # Whoever sets OMP_NUM_THREADS is dividing the cores among processes of their own.
    return max(1, steps) if device == "cpu" and "OMP_NUM_THREADS" not in os.environ else 1


def usable_cores() -> int:
    allowed = os.cpu_count() if sys.platform == "darwin" else len(psutil.Process().cpu_affinity() or ())
    return max(1, min(allowed or 1, cgroup_limit_cores()))


def spare_host_bytes() -> int:
    """Half of what is free: a process that runs out of host memory is killed, with no error to catch."""
    return min(psutil.virtual_memory().available, cgroup_limit_bytes(), _ulimit_bytes()) // 2


def _ulimit_bytes() -> int:
    """What `ulimit -d` and `ulimit -v` allow. The second counts libraries too."""
    if sys.platform != "linux":
        return sys.maxsize
    process = psutil.Process()
    held = process.memory_info()
    limits = (
        (process.rlimit(psutil.RLIMIT_DATA)[0], 0),
        (process.rlimit(psutil.RLIMIT_AS)[0], held.vms - held.data),
    )
    return min((max(0, limit - taken) for limit, taken in limits if limit > 0), default=sys.maxsize)


def cgroup_limit_bytes(root: Path = Path("/")) -> int:
    """The lowest memory limit on this process's control group and its ancestors."""
    limits = [sys.maxsize]
    for folder in _cgroup_folders("memory", root):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # The file is absent, or says "max".
                limits.append(int((folder / name).read_text()))
    return min(limits)


def cgroup_limit_cores(root: Path = Path("/")) -> int:
    """The lowest processor quota likewise, as `docker run --cpus` sets. It hides no core from the process."""
    limits = [sys.maxsize]
    for folder in _cgroup_folders("cpu", root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                if quota > 0:
                    limits.append(-(-quota // period))
    return min(limits)


def _cgroup_folders(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's control group and its ancestors, in cgroup v2 or v1."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            # A container may see the host's path for its group, and have that group mounted as the root.
            own = PurePosixPath(group.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / folder for folder in (own, *own.parents))
