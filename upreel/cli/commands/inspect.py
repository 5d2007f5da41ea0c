"""`upreel inspect`: what is in a file, and what restoring it would do."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from upreel.cli.job_options import given_options, job_options, read_options
from upreel.cli.printing import columns, json_option, plain, print_json
from upreel.cli.progress import progress

if TYPE_CHECKING:
    from upreel.callbacks import OnFrames
    from upreel.options import Options
    from upreel.plan.video import VideoPlan


@click.command()
@click.argument("file")
@job_options()
@json_option
def inspect(file: str, as_json: bool, **flags: Any) -> None:
    """Say what is in a file and what would be done to it.

    The whole file is read, as it is for a job, but no model runs and nothing is written.

    \b
    Examples:
      upreel inspect tape.avi
      upreel inspect film.mkv --crop auto --container mp4
    """
    from upreel.video.decide.advice import suggest_preset

    options = read_options(flags)
    with progress(Path(file).name) as show:
        plan = _plan(file, options, lambda done: show("reading", done, None))
    advice = None if "preset" in given_options(flags) else suggest_preset(plan)
    if as_json:
        return print_json(_facts(plan) | {"suggested_preset": advice.preset if advice else None})
    rows = [*plan.describe(), *(("Warning", warning) for warning in plan.warnings)]
    if advice:
        rows.append(("Try", f"--preset {advice.preset}: {advice.reason}"))
    return click.echo(f"{plain(file)}\n{columns([('', *row) for row in rows])}")


def _plan(file: str, options: "Options", on_frames: "OnFrames") -> "VideoPlan":
    from upreel.jobs.intake.naming import Destination
    from upreel.jobs.intake.sources import local_source
    from upreel.pipeline.pipeline import Pipeline
    from upreel.video.decide.video_plan import plan_video

    source = local_source(file)
    options = options.model_copy(update={"container": Destination().container(source, options)})
    if not options.model_fields_set & {"model", "pre_model"}:
        return plan_video(Path(source.path), options, on_frames=on_frames)
    # Only a model that was asked for is worth loading, to learn its scale and what it cannot carry.
    plan = Pipeline("cpu").plan(Path(source.path), options, on_frames)
    return plan.video.model_copy(update={"warnings": plan.warnings})


def _facts(plan: "VideoPlan") -> dict[str, Any]:
    pictures, geometry = plan.pictures, plan.pictures.geometry
    return {
        "source": {
            "codec": plan.decode_plan.codec,
            "width": geometry.stored.width,
            "height": geometry.stored.height,
            "pixel_aspect": float(geometry.pixel_aspect),
            "bit_depth": pictures.stored_format.bit_depth,
            "hdr": pictures.source_colorimetry.hdr,
            "rate": float(plan.timing.source_rate),
            "cadence": plan.timing.cadence,
        },
        "output": {
            "container": plan.container,
            "codec": pictures.encoding.codec,
            "width": plan.output_size.width,
            "height": plan.output_size.height,
            "bit_depth": plan.picture_format.bit_depth,
            "hdr": plan.hdr,
            "rate": float(plan.timing.rate),
            "frames": plan.frame_count,
            "seconds": plan.time_seconds(plan.frame_count),
            "estimated_bytes": plan.estimated_bytes,
        },
        "crop": geometry.crop._asdict(),
        "cuts": plan.cuts,
        "tracks": [
            track.model_dump(include={"stream", "kind", "codec", "language", "encoder"})
            for track in plan.tracks
        ],
        "description": plan.describe(),
        "warnings": plan.warnings,
    }
