"""Jobs with no flags beside their rivals, and how a job's cost follows its length, its size and its files."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.bench import FFMPEG, UPREEL, VERYFAST, Bench, report, report_race, timed
from benchmarks.repairs import DAMAGE, TAPE_NOISE
from upreel.repairs.registry import PICTURE_REPAIRS

_CLEAN_FRAMES, _TAPE_FIELDS, _SHORT_FRAMES, _4K_FRAMES = 600, 300, 60, 12
_LONG_FRAMES = 1800
_RELEASE, _RELEASE_COMMIT = "0.2", "f909a42"
_CAP_BYTES = 3 * 10**9
_PLAN = """
import sys, time, pathlib
from upreel.pipeline.pipeline import Pipeline
from upreel.presets import resolve_options
began = time.perf_counter()
Pipeline("cpu").plan(pathlib.Path(sys.argv[1]), resolve_options({"container": "mp4"}), lambda frames: None)
print(time.perf_counter() - began)
"""


def lite(bench: Bench) -> None:
    """Progressive 720x480 with no flags, against the last release."""
    programs, runs = ((UPREEL,), _last_release(bench)), []
    for program in programs:  # Both compile their loops.
        bench.restore(bench.footage(8), program=program)
    for each in bench.each_round():
        runs.append([each.restore(each.footage(_CLEAN_FRAMES), *VERYFAST, program=one) for one in programs])
    report_race(_CLEAN_FRAMES, _RELEASE, [(ours.seconds, theirs.seconds) for ours, theirs in runs], goal=1.15)
    report("peak memory", [ours.peak_bytes / 1e9 for ours, _ in runs], "GB")


def tape(bench: Bench) -> None:
    """An interlaced, noisy tape with no flags, against QTGMC if QTGMC_PYTHON is set."""
    python, ours, theirs = os.environ.get("QTGMC_PYTHON"), [], []
    bench.restore(bench.filtered(f"interlace,{TAPE_NOISE}", 16))  # compiles its loops
    for each in bench.each_round():
        source = each.filtered(f"interlace,{TAPE_NOISE}", _TAPE_FIELDS)
        ours.append(each.restore(source, *VERYFAST).seconds)
        theirs += [_qtgmc_seconds(each, python, source)] if python else []
    if python:
        report_race(_TAPE_FIELDS, "QTGMC, Degrain3 and Lanczos", [*zip(ours, theirs, strict=True)], goal=1.2)
    else:
        report(
            "upreel alone, since QTGMC_PYTHON is not set", [_TAPE_FIELDS / each for each in ours], "frames/s"
        )


def folder(bench: Bench, clips: int = 10) -> None:
    """A folder of two-second clips against one long file of them, and planning's share of a long job."""
    repeats, shares, planning = min(clips, _LONG_FRAMES // _SHORT_FRAMES), [], []
    for each in bench.each_round():
        (sources := each.fresh()).mkdir()
        for number in range(clips):
            shutil.copy(each.footage(_SHORT_FRAMES), sources / f"clip {number}.mp4")
        # The long file is the same clip end to end, so that both have the same pictures.
        long = each.fresh(".mp4")
        timed(*FFMPEG, "-stream_loop", repeats - 1, "-i", each.footage(_SHORT_FRAMES), "-c", "copy", long)
        clip_seconds = each.restore(long, *VERYFAST).seconds / repeats
        all_seconds = timed(UPREEL, "restore", sources, "-o", each.fresh(), *VERYFAST).seconds
        shares.append(100 * clips * clip_seconds / all_seconds)
        # Planning may be timed on a longer file, of whose job the time is scaled up.
        planned = float(timed(sys.executable, "-c", _PLAN, each.footage(_LONG_FRAMES)).printed)
        planning.append(100 * planned / (clip_seconds * _LONG_FRAMES / _SHORT_FRAMES))
    report(f"rate of {clips} clips, as a share of one file's", shares, "%", least=80)
    report(f"planning's share of a job of {_LONG_FRAMES} frames", planning, "%", most=10)


def large_folder(bench: Bench) -> None:
    """The same with 200 clips. A round takes a quarter of an hour."""
    folder(bench, clips=200)


def memory(bench: Bench) -> None:
    """4K under a cap of 3 GB, and 720x480 with every repair on 60 frames and on 600. One round."""
    mosaic = "scale=960:540,split=4,hstack=4,split=4,vstack=4,setsar=1,noise=c0s=4:allf=t"
    capped = ("prlimit", f"--data={_CAP_BYTES}", UPREEL)
    large = bench.restore(bench.filtered(mosaic, _4K_FRAMES), "--denoise", 0.5, program=capped)
    report("4K, whole and at full detail: peak memory", [large.peak_bytes / 1e9], "GB", most=_CAP_BYTES / 1e9)
    every = ("--repair", ",".join(PICTURE_REPAIRS), *VERYFAST)
    bench.restore(bench.filtered(DAMAGE, 8), *every)  # Compiling takes memory too.
    short, long = (bench.restore(bench.filtered(DAMAGE, times * _SHORT_FRAMES), *every) for times in (1, 10))
    report("every repair: upreel on 600 frames", [10 * _SHORT_FRAMES / long.seconds], "frames/s")
    report("every repair: peak memory", [long.peak_bytes / 1e9], "GB")
    report("memory for ten times the frames", [long.peak_bytes / short.peak_bytes], "x", most=1.1)


def _last_release(bench: Bench) -> tuple[object, ...]:
    """The command that runs it, from the repository's history, with a home of its own."""
    checkout, archive = bench.fresh(), bench.fresh(".tar")
    timed("git", "-C", Path(__file__).parents[1], "archive", "-o", archive, _RELEASE_COMMIT, "upreel")
    shutil.unpack_archive(archive, checkout)
    own = (f"PYTHONPATH={checkout}", f"UPREEL_HOME={checkout / 'home'}")
    return ("env", "-u", "UPREEL_DATABASE_URL", "-u", "UPREEL_STORAGE_URL", *own, UPREEL)


def _qtgmc_seconds(bench: Bench, python: str, source: Path) -> float:
    script = [python, Path(__file__).with_name("qtgmc.py"), source]
    encode = [*FFMPEG, "-i", "-", "-preset", "veryfast", "-crf", "17", bench.fresh(".mp4")]
    started = time.perf_counter()
    with subprocess.Popen(script, stdout=subprocess.PIPE) as frames:
        subprocess.run(encode, stdin=frames.stdout, check=True)
    if frames.returncode:
        raise SystemExit("the QTGMC script failed")
    return time.perf_counter() - started
