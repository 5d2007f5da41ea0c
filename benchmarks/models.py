"""Whole `restore` commands beside their baselines, in turn, with the same encoder settings."""

import sys
import timeit
from functools import cache
from pathlib import Path

from benchmarks.bench import FFMPEG, VERYFAST, Bench, report, timed

PLAIN_LOOP = Path(__file__).with_name("plain_loop.py")


def compact(bench: Bench) -> None:
    """realesr-animevideov3 at x4 on 720x480, against the plain loop with the same checkpoint."""
    file = bench.data / "models" / "realesr-animevideov3.pth"
    _against_plain_loop(bench, str(file), file, scale=4, size=(720, 480), frames=48, plain_frames=5)


def compact_small(bench: Bench) -> None:
    """The same on 360x240."""
    file = bench.data / "models" / "realesr-animevideov3.pth"
    _against_plain_loop(bench, str(file), file, scale=4, size=(360, 240), frames=140, plain_frames=13)


def compact_bfloat16(bench: Bench) -> None:
    """The same with --model-option precision=bfloat16, against float32."""
    model = ("--model", bench.data / "models" / "realesr-animevideov3.pth", "--scale", 4)
    modes = [(*model, "--model-option", f"precision={name}") for name in ("float32", "bfloat16")]
    source, ratios = bench.footage(140, "360x240"), []
    for _ in range(bench.rounds):
        full, half = (bench.restore(source, *mode, *VERYFAST).seconds for mode in modes)
        ratios.append(full / half)
    report("its speed over float32's", ratios, "x")


def fine(bench: Bench) -> None:
    """fine at x2 on 720x480."""
    frames = 48
    runs = [bench.restore(bench.footage(frames), "--model", "fine", *VERYFAST) for _ in range(bench.rounds)]
    report(f"upreel on {frames} frames", [frames / run.seconds for run in runs], "frames/s")


def lanczos(bench: Bench) -> None:
    """--model lanczos at x2 on 720x480, planning and verification included, against one FFmpeg command."""
    for preset, frames in (("medium", 1200), ("veryfast", 2400)):
        source, ours, theirs = bench.footage(frames), [], []
        same = ("-vf", "scale=iw*2:ih*2:flags=lanczos", "-c:v", "libx264", "-preset", preset, "-crf", 17)
        for _ in range(bench.rounds):
            theirs.append(timed(*FFMPEG, "-i", source, *same, bench.fresh(".mp4")).seconds)
            ours.append(bench.restore(source, "--model", "lanczos", "--encoder-preset", preset).seconds)
        report(f"{preset}: upreel on {frames} frames", [frames / seconds for seconds in ours], "frames/s")
        report(f"{preset}: FFmpeg", [frames / seconds for seconds in theirs], "frames/s")
        ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
        report(f"{preset}: upreel's time over FFmpeg's", ratios, "x")


def _against_plain_loop(
    bench: Bench,
    model: str,
    checkpoint: Path,
    *,
    scale: int,
    size: tuple[int, int],
    frames: int,
    plain_frames: int,
) -> None:
    def footage(count: int) -> Path:
        return bench.footage(count, "{}x{}".format(*size))

    def plain(count: int) -> float:
        return timed(sys.executable, PLAIN_LOOP, checkpoint, footage(count), bench.fresh(".mp4")).seconds

    options = ("--model", model, "--scale", scale, *VERYFAST)
    report("start-up: upreel on one frame", [bench.restore(footage(1), *options).seconds], "s")
    runs, plain_seconds = [], []
    for _ in range(bench.rounds):
        # The loop is too slow for the whole clip, so its start-up and its time a frame are measured apart.
        one, few = plain(1), plain(plain_frames)
        plain_seconds.append(one + (few - one) / (plain_frames - 1) * (frames - 1))
        runs.append(bench.restore(footage(frames), *options))
    report(f"upreel on {frames} frames", [frames / run.seconds for run in runs], "frames/s")
    report("plain loop", [frames / seconds for seconds in plain_seconds], "frames/s")
    ratios = [seconds / run.seconds for seconds, run in zip(plain_seconds, runs, strict=True)]
    report("upreel's speed over the plain loop's", ratios, "x")
    work = _multiply_adds(model) * size[0] * size[1] * frames
    shares = [100 * work / run.seconds / _matrix_rate() for run in runs]
    report(f"share of a matrix product's {_matrix_rate() / 1e9:.0f} G multiply-adds/s", shares, "%")


def _multiply_adds(model: str) -> int:
    from upreel.engines.loader import load_engine

    return load_engine(model).engine.traits.multiply_adds


@cache
def _matrix_rate() -> float:
    """The machine's limit in float32, as multiply-adds a second.

    A 1x1 convolution is a matrix product too, by another library, which is the faster on some processors.
    """
    import torch

    side = 2048
    matrix = torch.rand(side, side)
    planes, kernel = matrix.view(1, 1, side, side).movedim(3, 1), matrix[..., None, None]
    products = (lambda: matrix @ matrix, lambda: torch.conv2d(planes, kernel))
    return side**3 / min(min(timeit.repeat(product, number=1, repeat=8)) for product in products)
