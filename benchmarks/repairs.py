"""What each repair adds to a job, beside what `lite` does."""

from pathlib import Path

from benchmarks.bench import Bench, report
from upreel.repairs.registry import PICTURE_REPAIRS

_FRAMES = 120
_QUICK_ENCODE = ("--encoder-preset", "ultrafast")
TAPE_NOISE = "chromashift=cbh=2:crh=2,noise=c0s=12:c1s=40:c2s=40:allf=t,avgblur=sizeX=5:sizeY=1:planes=6"
# Shake, flicker, lifted blacks, late and streaky colour, and noise, so that every repair has work to do.
DAMAGE = (
    "crop=700:460:10+6*sin(n*1.7):10+6*sin(n*2.3),scale=720:480,setsar=1,"
    "eq=brightness=0.08+0.04*sin(n*2.1):contrast=0.75:eval=frame," + TAPE_NOISE
)


def repairs(bench: Bench) -> None:
    """Each repair on 720x480, with its analysis: the time that it adds to a job, beside lite's at x2."""
    damaged = bench.filtered(DAMAGE, _FRAMES)
    fields = bench.filtered("interlace", _FRAMES)
    added: dict[str, list[float]] = {}
    for _ in range(bench.rounds):

        def seconds(source: Path, *options: object, scale: int = 1) -> float:
            return bench.restore(source, *_QUICK_ENCODE, "--scale", scale, *options).seconds

        plain = ("--model", "lanczos", "--deinterlace", "off")
        base = seconds(damaged, *plain)
        times = {repair: seconds(damaged, *plain, "--repair", repair) - base for repair in PICTURE_REPAIRS}
        by_field = ("--model", "lanczos", "--deinterlace", "field", "--deinterlacer")
        times["deinterlacing"] = seconds(fields, *by_field, "motion") - seconds(fields, *by_field, "bwdif")
        times["lite"] = seconds(damaged, "--deinterlace", "off", "--repair", "off", scale=2) - base
        for name, time in times.items():
            added.setdefault(name, []).append(1000 * time / _FRAMES)
    for name, values in added.items():
        report(name, values, "ms a frame")
