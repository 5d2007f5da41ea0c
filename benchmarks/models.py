"""Whole `restore` commands beside their baselines, in turn, with the same encoder settings."""

import sys
from pathlib import Path

from benchmarks.bench import FFMPEG, VERYFAST, Bench, report, report_race, timed

_PLAIN_LOOP = Path(__file__).with_name("plain_loop.py")
ANIME = Path("models", "realesr-animevideov3.pth")


def anime(bench: Bench) -> None:
    """realesr-animevideov3 at x4 on 720x480, against the plain loop with the same checkpoint."""
    _against_plain_loop(bench, "720x480", frames=24, plain_frames=3)


def anime_small(bench: Bench) -> None:
    """The same on 320x240."""
    _against_plain_loop(bench, "320x240", frames=120, plain_frames=17)


def anime_bfloat16(bench: Bench) -> None:
    """The same with --model-option precision=bfloat16, against float32."""
    model, ratios = ("--model", bench.data / ANIME, "--scale", 4, *VERYFAST, "--model-option"), []
    for each in bench.each_round():
        source = each.footage(120, "320x240")
        full, half = (each.restore(source, *model, f"precision={name}") for name in ("float32", "bfloat16"))
        ratios.append(full.seconds / half.seconds)
    report("its speed over float32's", ratios, "x")


def fine(bench: Bench) -> None:
    """fine at x2 on 720x480."""
    frames = 48
    runs = [each.restore(each.footage(frames), "--model", "fine", *VERYFAST) for each in bench.each_round()]
    report(f"upreel on {frames} frames", [frames / run.seconds for run in runs], "frames/s")


def lanczos(bench: Bench) -> None:
    """--model lanczos at x2 on 720x480, planning and verification included, against one FFmpeg command."""
    frames, ours, theirs = 1800, [], []
    same = ("-vf", "scale=iw*2:ih*2:flags=lanczos", "-c:v", "libx264", "-preset", "veryfast", "-crf", 17)
    for each in bench.each_round():
        theirs.append(timed(*FFMPEG, "-i", each.footage(frames), *same, each.fresh(".mp4")).seconds)
        ours.append(each.restore(each.footage(frames), "--model", "lanczos", *VERYFAST).seconds)
    report(f"upreel on {frames} frames", [frames / seconds for seconds in ours], "frames/s")
    report("FFmpeg", [frames / seconds for seconds in theirs], "frames/s")
    ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
    report("upreel's time over FFmpeg's", ratios, "x", most=1.3)


def _against_plain_loop(bench: Bench, size: str, *, frames: int, plain_frames: int) -> None:
    checkpoint, seconds = bench.data / ANIME, []
    bench.restore(bench.footage(1, size), "--model", checkpoint)  # compiles its loops
    for each in bench.each_round():
        # The loop is too slow for the whole clip, so its start-up and its time a frame are measured apart.
        one, few = (
            timed(
                sys.executable, _PLAIN_LOOP, checkpoint, each.footage(count, size), each.fresh(".mp4")
            ).seconds
            for count in (1, plain_frames)
        )
        ours = each.restore(each.footage(frames, size), "--model", checkpoint, "--scale", 4, *VERYFAST)
        seconds.append((ours.seconds, one + (few - one) / (plain_frames - 1) * (frames - 1)))
    report_race(frames, "plain loop", seconds, goal=2.2)
