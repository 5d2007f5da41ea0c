"""What every benchmark uses: footage, a fresh home, a stopwatch around whole commands, and the report."""

import os
import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple, Self

import imageio_ffmpeg

UPREEL = Path(sys.executable).with_name("upreel")
FFMPEG = (imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-nostdin", "-y")
VERYFAST = ("--encoder-preset", "veryfast", "--crf", "17")
_SCENES = ("rabbit.mp4", "frog.mp4", "asl-walk.mkv")


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    printed: str


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    rounds: int
    scene: str = _SCENES[0]

    def each_round(self) -> Iterator[Self]:
        """The rounds take the scenes in turn, so that a median is of several inputs too."""
        return (replace(self, scene=scene) for scene in islice(cycle(_SCENES), self.rounds))

    def footage(self, frames: int, size: str = "720x480") -> Path:
        """The scene in H.264, looped to this length."""
        path = self.scratch / f"{Path(self.scene).stem}-{size}-{frames}.mp4"
        if not path.exists():
            looped = ("-stream_loop", -1, "-i", self.data / "training" / "footage" / self.scene)
            picture = ("-vf", f"scale={size}:out_range=tv,setsar=1,format=yuv420p", "-frames:v", frames)
            timed(*FFMPEG, *looped, *picture, "-an", "-preset", "veryfast", "-crf", 18, path)
        return path

    def filtered(self, filters: str, frames: int) -> Path:
        """So many frames of it through FFmpeg's filters, and then kept losslessly."""
        path = self.fresh(".mkv")
        timed(*FFMPEG, "-i", self.footage(frames), "-vf", filters, "-c:v", "ffv1", path)
        return path

    def fresh(self, suffix: str = "") -> Path:
        """A name that nothing has used, so that no run is skipped as done."""
        return self.scratch / f"{secrets.token_hex(4)}{suffix}"

    def restore(self, source: Path, *options: object, program: Sequence[object] = (UPREEL,)) -> Run:
        output = self.fresh(".mp4")
        run = timed(*program, "restore", source, "-o", output, *options)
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


def report(
    label: str, values: Sequence[float], unit: str, *, least: float | None = None, most: float | None = None
) -> None:
    """The median and, of several rounds, their range. `least` or `most` is the goal for the median."""
    median = statistics.median(values)
    line = f"  {label:<52}{median:>8.3g} {unit}"
    if len(values) > 1:
        line += f"  ({min(values):.3g} to {max(values):.3g})"
    if least is not None:
        line += f"  {'meets' if median >= least else 'MISSES'} the goal of at least {least:g}"
    if most is not None:
        line += f"  {'meets' if median <= most else 'MISSES'} the goal of at most {most:g}"
    print(line, flush=True)


def report_race(frames: int, rival: str, seconds: Sequence[tuple[float, float]], goal: float) -> None:
    """`seconds` are upreel's and the rival's in each round. The goal is for the ratio of their speeds."""
    report(f"upreel on {frames} frames", [frames / ours for ours, _ in seconds], "frames/s")
    report(rival, [frames / theirs for _, theirs in seconds], "frames/s")
    report("upreel's speed over that", [theirs / ours for ours, theirs in seconds], "x", least=goal)
