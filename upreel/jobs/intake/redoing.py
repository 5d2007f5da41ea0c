"""Making an ended job's outputs again, under the same names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from upreel.errors import OptionError, SourceError
from upreel.jobs.intake.decide import Decision, check_idle, in_place_of_own
from upreel.jobs.intake.folder_options import OptionsFiles
from upreel.jobs.intake.naming import Destination
from upreel.jobs.intake.request import Request, is_same_work
from upreel.jobs.intake.sources import find_sources
from upreel.jobs.side_files import with_side_file_stats
from upreel.presets import merge_layers
from upreel.storage.files import paths
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job, UnreadableOptions


def decide_again(fleet: Fleet, job: Job, given: Mapping[str, Any], *, overwrite: bool) -> Decision:
    """A new job, with `given` over today's shots and parts and the options that this one's command named."""
    history = fleet.record.history_of([job.output])[job.output]
    check_idle(fleet, latest := history[-1])
    found = find_sources(job.source, skip=None, on_error=lambda error: None)
    if not (source := next((each for each in found if each.path == job.source), None)):
        raise SourceError(f"{paths.redact(job.source)}: is no longer a source; put it back as it was")
    if isinstance(job.options, UnreadableOptions):
        raise OptionError(f"{job.id}: its options in the database are not valid; use `restore`")
    # Any later request is only a migration's guess at the preset that its command named.
    kept = {**job.requests[0], "container": job.options.container, "priority": job.priority}
    if own := merge_layers(*OptionsFiles().of(source).values()):
        kept |= {
            "shot": own.get("shot", ()),
            "part": () if kept.get("split") == "off" else own.get("part", ()),
        }
    request = Request.checked(Destination(), merge_layers(kept, given), local=job.local, overwrite=overwrite)
    if request.options.container != job.options.container:
        raise OptionError(f"{paths.redact(job.output)}: keeps its name, and so its container; use `restore`")
    source = replace(source, title=job.source_key[1], sidecars=(*source.sidecars, *job.options.companions))
    wanted = with_side_file_stats(request.job_for(source, job.output))
    wanted = replace(
        in_place_of_own(wanted, source, history),
        fingerprint=job.fingerprint and paths.fingerprint(job.source),
        folders=job.folders or wanted.folders,
    )
    if latest.live and is_same_work(latest, wanted):
        return Decision(source, wanted, same=latest)
    return Decision(source, wanted, superseded=latest)
