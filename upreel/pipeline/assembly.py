"""The assembly step: the segments are joined with the source's other streams, tagged and verified."""

from collections.abc import Sequence
from pathlib import Path

from upreel import __version__
from upreel.callbacks import OnFrames
from upreel.models.resolve import with_paths
from upreel.options import Options
from upreel.plan.job import Plan
from upreel.video.write.assemble import assemble
from upreel.video.write.verify import verify

OPTIONS_TAG = "UPREEL_OPTIONS"


def assemble_output(
    source: Path,
    options: Options,
    plan: Plan,
    segments: Sequence[Path],
    destination: Path,
    on_frames: OnFrames,
) -> None:
    tags = {
        "UPREEL_VERSION": __version__,
        "UPREEL_MODEL_SHA256": plan.weights_sha256,
        OPTIONS_TAG: _without_folders(options).model_dump_json(exclude_defaults=True),
    }
    if plan.invents_detail:
        tags["UPREEL_INVENTED_DETAIL"] = f"{plan.model_name} invents detail that the source does not show"
    assemble(source, plan.video, segments, destination, tags, on_frames)
    verify(destination, plan.video, on_frames)


def _without_folders(options: Options) -> Options:
    """Outputs get shared, and the paths of weights would give away a user's name."""
    return with_paths(options, lambda path: Path(path).name)
