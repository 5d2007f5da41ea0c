"""What blank tape costs."""

from benchmarks.bench import FFMPEG, Bench, report, timed
from benchmarks.repairs import TAPE_NOISE

_FIELDS = 160
_SNOW = "geq=lum='16+180*random(0)':cb=128:cr=128"


def blanks(bench: Bench) -> None:
    """A tape that is half blank, a quarter snow and a quarter blue, against a full one of that length."""
    full, half, frames = (
        bench.filtered(f"interlace,{TAPE_NOISE}", _FIELDS),
        bench.fresh(".mkv"),
        _FIELDS // 2,
    )
    snow = f"{_SNOW}:enable='between(n,{frames // 2},{frames * 3 // 4})'"
    blue = f"drawbox=color=blue:thickness=fill:enable='gt(n,{frames * 3 // 4})'"
    timed(*FFMPEG, "-i", full, "-vf", f"{snow},{blue}", "-c:v", "ffv1", half)
    for label, options in (("--preset home", ("--preset", "home")), ("no flags", ())):
        seconds = [
            [bench.restore(source, *options, "--split", "off").seconds for source in (half, full)]
            for _ in range(bench.rounds)
        ]
        report(f"time of the half blank one, with {label}", [100 * a / b for a, b in seconds], "%")
