"""What every benchmark uses: footage, a fresh home, a stopwatch around whole commands, and the report."""

import os
import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import imageio_ffmpeg

UPREEL = Path(sys.executable).with_name("upreel")
FFMPEG = (imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-nostdin", "-y")
VERYFAST = ("--encoder-preset", "veryfast", "--crf", "17")


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    printed: str


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    rounds: int

    def footage(self, frames: int, size: str = "720x480") -> Path:
        """Hand-held video in H.264, looped to this length."""
        path = self.scratch / f"{size}-{frames}.mp4"
        if not path.exists():
            source = self.data / "training" / "footage" / "rabbit.mp4"
            picture = (
                "-frames:v",
                frames,
                "-an",
                "-s",
                size,
                "-vf",
                "setsar=1",
                "-preset",
                "veryfast",
                "-crf",
                18,
            )
            timed(*FFMPEG, "-stream_loop", -1, "-i", source, *picture, path)
        return path

    def fresh(self, suffix: str = "") -> Path:
        """A name that nothing has used, so that no run is skipped as done."""
        return self.scratch / f"{secrets.token_hex(4)}{suffix}"

    def restore(self, source: Path, *options: object, core: int | None = None) -> Run:
        output = self.fresh(".mp4")
        run = timed(*pinned(core), UPREEL, "restore", source, "-o", output, *options)
        output.unlink()
        return run


def timed(*command: object) -> Run:
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Run(time.perf_counter() - started, usage.ru_maxrss * 1024, printed)


def pinned(core: int | None) -> tuple[object, ...]:
    return () if core is None else ("taskset", "--cpu-list", core)


def report(label: str, values: Sequence[float], unit: str) -> None:
    """The median and, of several rounds, the least and the most."""
    spread = f"  ({min(values):.3g} to {max(values):.3g})" if len(values) > 1 else ""
    print(f"  {label:<52}{statistics.median(values):>8.3g} {unit}{spread}", flush=True)
