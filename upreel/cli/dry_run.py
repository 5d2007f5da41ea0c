"""`--dry-run`: what would be done to each file, and how long it would take."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from upreel.cli.batch import Batch
from upreel.cli.printing import duration, plain, print_json
from upreel.errors import UpreelError

if TYPE_CHECKING:
    from upreel.jobs.intake.decide import Decision
    from upreel.pipeline.pipeline import Pipeline
    from upreel.service.estimate import Estimator
    from upreel.storage.fleet import Fleet

_ESTIMATED = ("width", "height", "frames", "output_bytes", "seconds", "basis")


def print_estimates(
    fleet: "Fleet", decisions: Sequence["Decision"], pipeline: "Pipeline", batch: Batch, *, as_json: bool
) -> None:
    from upreel.service.estimate import Estimator

    estimator, rows = Estimator(pipeline), []
    for decision in decisions:
        try:
            rows.append(_facts(fleet, estimator, decision))
        except UpreelError as error:
            batch.fail(error)
            continue
        if not as_json:
            click.echo(_describe(rows[-1]))
    if as_json:
        print_json(rows)
    elif len(rows) > 1:
        seconds, size = (sum(row[name] or 0 for row in rows) for name in ("seconds", "output_bytes"))
        click.echo(f"In all: about {duration(seconds)} for one worker, and roughly {_bytes(size)}.")


def _facts(fleet: "Fleet", estimator: "Estimator", decision: "Decision") -> dict[str, Any]:
    from upreel.storage.files.paths import is_url, redact

    job = decision.wanted
    facts = {"source": redact(job.source), "output": redact(job.output), "action": decision.action}
    if decision.action == "skip" or is_url(job.source):
        return facts | dict.fromkeys(_ESTIMATED) | {"warnings": []}
    estimate = estimator.for_job(fleet, job)
    done = decision.same.frames_done if decision.same else 0
    seconds = max(0, estimate.frames - done) / estimate.frames_per_second
    values = (*estimate.size, estimate.frames, estimate.output_bytes, seconds, estimate.basis)
    return facts | dict(zip(_ESTIMATED, values, strict=True)) | {"warnings": estimate.sample.warnings}


def _describe(row: dict[str, Any]) -> str:
    if row["action"] == "skip":
        what = "done already"
    elif row["seconds"] is None:
        what = "remote, so not estimated"
    else:
        what = (
            f"{row['width']}x{row['height']}, "
            f"about {row['frames']:,} frames and {_bytes(row['output_bytes'])}; "
            f"about {duration(row['seconds'])}{' left' if row['action'] == 'resume' else ''}"
        )
    lines = [
        f"{row['source']} -> {row['output']}",
        f"  {what}",
        *(f"  warning: {each}" for each in row["warnings"]),
    ]
    return "\n".join(map(plain, lines))


def _bytes(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
