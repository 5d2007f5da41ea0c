"""Doubling the frame rate, beside FFmpeg's motion-compensated filter."""

from benchmarks.bench import FFMPEG, VERYFAST, Bench, report, timed

_FRAMES = 240
_RATE = 60  # twice the footage's
_PLAIN = ("--model", "lanczos", "--scale", 1, "--deinterlace", "off")
_MINTERPOLATE = {
    "minterpolate, as it comes": "mi_mode=mci",
    "minterpolate, adaptive overlap and block size": "mi_mode=mci:mc_mode=aobmc:me_mode=bidir:vsbmc=1",
}


def interpolation(bench: Bench) -> None:
    """Whole commands that double the rate of 240 frames of 720x480, with the same encoder settings."""
    source = bench.footage(_FRAMES)
    seconds: dict[str, list[float]] = {name: [] for name in ("upreel --fps 2x", *_MINTERPOLATE)}
    for _ in range(bench.rounds):
        seconds["upreel --fps 2x"].append(bench.restore(source, *_PLAIN, "--fps", "2x", *VERYFAST).seconds)
        for name, settings in _MINTERPOLATE.items():
            filtered = ("-vf", f"minterpolate=fps={_RATE}:{settings}", "-preset", "veryfast", "-crf", 17)
            seconds[name].append(timed(*FFMPEG, "-i", source, *filtered, bench.fresh(".mp4")).seconds)
    for name, values in seconds.items():
        report(name, values, "s")
