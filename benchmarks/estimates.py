"""How far a dry run's time and size are from those of the job."""

import json
from pathlib import Path

from benchmarks.bench import FFMPEG, UPREEL, Bench, report, timed

_QUALITIES = {"no flags": (), "--crf 30": ("--crf", 30), "lossless": ("--preset", "lossless")}


def estimates(bench: Bench) -> None:
    """The estimate over the truth, for a folder of a small clip, an interlaced tape and DVD-sized video."""
    folder = bench.fresh()
    folder.mkdir()
    tape = (
        "-vf",
        "noise=alls=12:allf=t,interlace",
        "-flags",
        "+ilme+ildct",
        "-c:v",
        "mpeg2video",
        "-b:v",
        "6M",
    )
    timed(*FFMPEG, "-i", bench.footage(160, "352x480"), *tape, folder / "tape.mpg")
    bench.footage(300, "176x144").rename(folder / "small.mp4")
    bench.footage(120).rename(folder / "large.mp4")
    for label, flags in _QUALITIES.items():
        command = (UPREEL, "restore", folder, "-o", bench.fresh(), *flags, "--json")
        guesses, jobs = (json.loads(timed(*command, *more).printed) for more in (["--dry-run"], []))
        seconds = sum(each["seconds"] for each in guesses) / sum(job["work_seconds"] for job in jobs)
        size = sum(each["output_bytes"] for each in guesses) / sum(
            Path(job["output"]).stat().st_size for job in jobs
        )
        report(f"time, {label}", [seconds], "x")
        report(f"size, {label}", [size], "x")
