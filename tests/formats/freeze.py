"""Freeze what a release stores. Run it with that release first on the path, and give it a new folder:

    PYTHONPATH=RELEASE_CHECKOUT python -P tests/formats/freeze.py tests/formats/N

It uses only the command line and the public Python names, so it runs on any release.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import imageio_ffmpeg

import upreel

# The database holds absolute paths. The test that thaws it puts its own folder in place of this one.
ROOT = Path("/tmp/upreel-frozen")
SETTINGS = {
    "home/settings.toml": "lease-seconds = 30\nstall_seconds = 500\n",
    "home/presets.toml": '[small]\nmodel = "bicubic"\nheight = 72\ncodec = "ffv1"\nstrip-metadata = true\n',
    "drop/upreel.toml": 'preset = "small"\ncrop = "2:2:2:2"\n',
}
HALF_DONE = {"codec": "ffv1", "segment_seconds": 0.08}
REPORTS = {
    "status": ["status"],
    "workers": ["status", "--workers"],
    "metrics": ["metrics"],
    "inspect": ["inspect", "in/done.mkv"],
    "dry-run": ["restore", "in/done.mkv", "-o", "elsewhere", "--model", "nearest", "--dry-run"],
    "compare": ["compare", "in/done.mkv", "out/done.mkv", "--plot", "elsewhere/plot.png"],
    "preview": ["preview", "in/done.mkv", "-o", "elsewhere", "--model", "nearest"],
    "models-list": ["models", "list"],
    "models-info": ["models", "info", "lite"],
    "doctor": ["doctor"],
}


def run(*arguments):
    command = [sys.executable, "-P", "-c", "from upreel.cli import main; main()", *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout


def make_source(path, *, interlaced=False):
    rate, fields = (50, "interlace,") if interlaced else (25, "")
    picture = f"testsrc2=s=64x48:r={rate}:d=0.32,scroll=h=0.05,{fields}format=yuv420p"
    inputs = ["-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", "sine=d=0.32:r=8000"]
    codecs = ["-c:v", "ffv1", "-c:a", "flac"]
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *inputs, *codecs, path], check=True)
    os.utime(path, (1_700_000_000, 1_700_000_000))


def die_in_the_third_segment(progress):
    if progress.frames_done > 8:
        os._exit(1)


def record_jobs():
    upreel.restore("in/done.mkv", "out/")
    upreel.restore("in/half-done.mkv", "expected/", **HALF_DONE)
    with suppress(upreel.UpreelError):
        upreel.restore("in/failed.mkv", "out/", start=99)
    run("ingest", "drop", "-o", "out/dropped", "--local", "--settle", "0")
    upreel.submit("in/queued.mkv", "out/", preset="small", priority="urgent")
    upreel.submit("in/cancelled.mkv", "out/", model="lanczos", fit="128x128:pad").cancel()
    subprocess.run([sys.executable, "-P", __file__, "--half-done"])


def freeze(target):
    for folder in ("home", "in", "drop"):
        (ROOT / folder).mkdir(parents=True)
    os.chdir(ROOT)
    os.environ.update(UPREEL_HOME=str(ROOT / "home"), UPREEL_BROKER_URL=f"redis+socket://{ROOT}/no.sock")
    for name, text in SETTINGS.items():
        Path(name).write_text(text)
    for name in ("in/done", "in/failed", "in/queued", "in/cancelled", "drop/dropped"):
        make_source(f"{name}.mkv")
    make_source("in/half-done.mkv", interlaced=True)
    record_jobs()

    (target / "json").mkdir(parents=True)
    with closing(sqlite3.connect("home/upreel.db")) as database, database:
        database.execute("UPDATE steps SET worker = 'frozen-local-1' WHERE worker IS NOT NULL")
        (target / "upreel.sql").write_text("\n".join(database.iterdump()) + "\n")
    (running,) = json.loads(run("status", "--state", "running", "--json"))
    checkout = str(Path(upreel.__file__).parents[1])
    for name, command in (REPORTS | {"status-job": ["status", running["id"]]}).items():
        (target / "json" / f"{name}.json").write_text(run(*command, "--json").replace(checkout, "/upreel"))

    unwanted = shutil.ignore_patterns("upreel.db*", "locks", "elsewhere", "thumbnail.jpg")
    shutil.copytree(ROOT, target / "files", ignore=unwanted)
    # Git keeps no modification times, and the record knows a file by its size and time.
    times = {path.as_posix(): path.stat().st_mtime_ns for path in sorted(Path().rglob("*.mkv"))}
    (target / "mtimes.json").write_text(json.dumps(times, indent=1) + "\n")
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    if sys.argv[1] == "--half-done":
        upreel.restore("in/half-done.mkv", "out/", on_progress=die_in_the_third_segment, **HALF_DONE)
    else:
        freeze(Path(sys.argv[1]).absolute())
