"""`upreel compare`: how close a result is to a reference."""

from pathlib import Path

import click

from upreel.cli.printing import columns, json_option, print_json
from upreel.cli.progress import progress
from upreel.errors import OutputError

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command()
@click.argument("a", type=click.Path(readable=False))
@click.argument("b", type=click.Path(readable=False))
@click.option(
    "--plot", type=_FILE, help="The PNG of scores over time.  [default: B's NAME.compare.png, here]"
)
@click.option("--side-by-side", type=_FILE, help="Also write a video with A on the left and B on the right.")
@click.option("--overwrite", is_flag=True, help="Replace the files named, if they exist.")
@json_option
def compare(
    a: str, b: str, plot: Path | None, side_by_side: Path | None, overwrite: bool, as_json: bool
) -> None:
    """Measure PSNR, SSIM, VMAF and flicker of video B against video A.

    The smaller picture is enlarged to the other's size.

    \b
    Example:
      upreel compare holiday.mp4 holiday.upreel.mp4 --side-by-side both.mp4
    """
    from upreel.jobs.intake.naming import check_output
    from upreel.jobs.intake.sources import local_source

    reference, result = local_source(a), local_source(b)
    if side_by_side and side_by_side.suffix.lower() not in (".mp4", ".mkv", ".mov"):
        raise click.BadParameter("end its name with .mp4, .mkv or .mov", param_hint="--side-by-side")
    own_plot = Path(f"{result.stem}.compare.png")
    plot = plot or own_plot
    for named in filter(None, (plot, side_by_side)):
        for source in (reference, result):
            check_output(str(named.absolute()), source, None)
        if named.exists() and not overwrite and named is not own_plot:
            raise OutputError(f"{named}: exists already; give --overwrite to replace it")
        named.parent.mkdir(parents=True, exist_ok=True)

    from upreel.service.compare import compare_videos, mean_scores
    from upreel.service.plot import write_plot

    with progress(result.relative.name) as show:
        paths = Path(reference.path), Path(result.path)
        scores = compare_videos(*paths, side_by_side, lambda done: show("comparing", done, None))
    write_plot(scores, plot)
    means = mean_scores(scores)
    if as_json:
        files = {"plot": plot.absolute(), "side_by_side": side_by_side and side_by_side.absolute()}
        return print_json(
            {"frames": len(scores), **means, **files, "per_frame": [s._asdict() for s in scores]}
        )
    rows = [
        ("Frames", f"{len(scores):,}"),
        ("PSNR", f"{means['psnr']:.2f} dB"),
        ("SSIM", f"{means['ssim']:.4f}"),
        ("VMAF", f"{means['vmaf']:.1f}"),
        ("Flicker", f"{means['flicker']:.2f} levels"),
        ("Plot", plot),
    ]
    return click.echo(columns([*rows, ("Side by side", side_by_side)] if side_by_side else rows))
