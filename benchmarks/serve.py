"""The web page's speed, over HTTP, from a real `upreel serve`."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import requests

from benchmarks.bench import FFMPEG, UPREEL, Bench, report, timed

_JOBS = 10_000
_FILM_SECONDS = 600
_GOAL_SECONDS = 3
_CHANGES = {
    "noise removal": lambda share: {"denoise": share},
    "sharpness": lambda share: {"sharpen": share},
    "the size": lambda share: {"scale": 2 - share / 4},
    "a repair": lambda share: {"repair": f"auto,tape,fade={share}"},
    "steadying": lambda share: {"repair": f"auto,tape,shake={share}"},
}


class _Site:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._base, _, self._token = process.stdout.readline().strip().partition("/?token=")
        self._process = psutil.Process(process.pid)

    def time(self, label: str, route: str, bodies: list[Any], goal: float | None = None) -> None:
        """A GET for each body that is None, and a POST for each other."""
        seconds, cpu_seconds = [], []
        for body in bodies:
            started, used = time.perf_counter(), sum(self._process.cpu_times()[:2])
            method, headers = "POST" if body else "GET", {"authorization": f"Bearer {self._token}"}
            requests.request(method, self._base + route, json=body, headers=headers).raise_for_status()
            seconds.append(time.perf_counter() - started)
            cpu_seconds.append(sum(self._process.cpu_times()[:2]) - used)
        report(label, seconds, "s", most=goal)
        report("  of the server's processor time", cpu_seconds, "s")


@contextmanager
def _serving(folder: Path) -> Iterator[_Site]:
    command = [UPREEL, "serve", folder, "--port", "0", "--workers"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield _Site(process)
        finally:
            process.terminate()


def serve_queue(bench: Bench) -> None:
    """The Queue and Files screens with 10,000 queued jobs."""
    folder, clip = bench.fresh(), bench.footage(2, "64x48")
    folder.mkdir()
    for number in range(_JOBS):
        os.link(clip, folder / f"tape {number}.mp4")
    timed(UPREEL, "submit", folder)
    with _serving(folder) as site:
        for route in ("/queue", "/queue?page=200", "/queue?search=tape+77", "/"):
            site.time(route, route, [None] * bench.rounds)


def serve_still(bench: Bench) -> None:
    """The first still, at the end of ten minutes of DVD-sized MPEG-2."""
    folder, part = bench.fresh(), bench.fresh(".mkv")
    folder.mkdir()
    timed(*FFMPEG, "-i", bench.footage(120), "-c:v", "mpeg2video", "-b:v", "5M", "-bf", 2, part)
    timed(*FFMPEG, "-stream_loop", -1, "-i", part, "-t", _FILM_SECONDS, "-c", "copy", folder / "film.mkv")
    moment = {"path": str(folder / "film.mkv"), "seconds": _FILM_SECONDS - 2}
    with _serving(folder) as site:
        site.time("the first still", "/api/v1/preview", [moment])


def serve_redraw(bench: Bench) -> None:
    """Redrawing a still of a noisy, interlaced 720x480 tape under `vhs`, after each kind of change."""
    folder = bench.fresh()
    folder.mkdir()
    tape = ("-vf", "gblur=sigma=1.2:sigmaV=0.3,noise=alls=12:allf=t,interlace", "-flags", "+ilme+ildct")
    timed(
        *FFMPEG,
        "-r",
        "60000/1001",
        "-i",
        bench.footage(240),
        *tape,
        "-c:v",
        "mpeg2video",
        "-b:v",
        "6M",
        folder / "tape.mpg",
    )
    usual = {"preset": "vhs", "deinterlace": "field"}
    moment = {"path": str(folder / "tape.mpg"), "seconds": 2, "explain": True}
    with _serving(folder) as site:
        site.time("opening it", "/api/v1/preview", [moment | {"options": usual}])
        for label, change in _CHANGES.items():
            changed = [moment | {"options": usual | change(1 / (turn + 2))} for turn in range(bench.rounds)]
            site.time(f"changing {label}", "/api/v1/preview", changed, _GOAL_SECONDS)
