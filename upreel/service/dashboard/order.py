"""What Tune asks for. Its command, its estimate and its button all come from this one reading of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from upreel.errors import UpreelError
from upreel.file_kinds import DISC_FOLDER
from upreel.jobs.intake.decide import Decision
from upreel.jobs.intake.sidecars import FOUND_OPTIONS
from upreel.jobs.intake.sources import FoundSource
from upreel.models.resolve import models_of
from upreel.presets import restore_command
from upreel.service.dashboard.folders import Folders, Found
from upreel.service.dashboard.words import without_flags
from upreel.service.jobs import Batch, make_request
from upreel.service.resources import Callbacks
from upreel.service.views import JobView, View
from upreel.states import Priority
from upreel.storage.sql.values import NewJob
from upreel.video.sources.kinds import source_at

_LISTED_VIDEOS = 200


class Video(View):
    name: str
    path: str
    options: dict[str, Any]
    """What a preview needs beside `path`: its title on a disc, or the later files of its clip."""
    output: str | None
    """The folder, if it is split. None if it is refused."""


class Proposal(View):
    command: str
    """A line for each folder of results."""
    videos: list[Video]
    """The first 200."""
    to_do: int
    done: int
    refusals: list[str]
    needs_overwrite: bool
    downloads: list[str]
    """The models that are not on this machine."""


class Order:
    """Making one records nothing."""

    def __init__(
        self,
        folders: Folders,
        typed_paths: Sequence[str],
        given: Mapping[str, Any],
        *,
        local: bool,
        overwrite: bool = False,
        priority: Priority | None = None,
    ) -> None:
        folders.check_options(given)
        self._errors: list[UpreelError] = []
        self._chosen = folders.sources(typed_paths, self._errors.append)
        self._batches, self._commands = list[Batch](), list[str]()
        for output, paths in _by_output(folders, self._chosen).items():
            request = make_request(output, given, local=local, overwrite=overwrite, priority=priority)
            self._batches.append(batch := Batch(paths, request, Callbacks(on_error=self._errors.append)))
            batch.keep_outputs(folders.inside)
            flags = {
                "output": output,
                "overwrite": overwrite or None,
                "priority": None if local else priority,
            }
            self._commands.append(
                restore_command(paths, {**given, **flags}, "restore" if local else "submit")
            )

    @property
    def decisions(self) -> list[Decision]:
        return [decision for batch in self._batches for decision in batch.decisions]

    @property
    def refusals(self) -> list[str]:
        return [without_flags(str(error)) for error in self._errors]

    def submit(self) -> list[JobView]:
        return [job for batch in self._batches for job in batch.submit()]

    def proposal(self) -> Proposal:
        """One video by itself is opened, since nothing could come of a job if it cannot be."""
        decisions = self.decisions
        to_do = [each.wanted for each in decisions if each.action != "skip"]
        if len(decisions) == 1:
            source_at(Path(decisions[0].source.path), decisions[0].wanted.options).claims()
        videos = [_video(each.source, each.wanted) for each in decisions[:_LISTED_VIDEOS]]
        refused = [
            _video(source, None)
            for found in self._chosen.values()
            for source in found.sources[:_LISTED_VIDEOS]
        ]
        alike = {job.weights_identity: job.options for job in to_do}
        models = (model for options in alike.values() for model in models_of(options))
        return Proposal(
            command="\n".join(self._commands),
            videos=videos or refused[:_LISTED_VIDEOS],
            to_do=len(to_do),
            done=len(decisions) - len(to_do),
            refusals=self.refusals,
            needs_overwrite=any("--overwrite" in str(error) for error in self._errors),
            downloads=sorted({model.name for model in models if not all(map(Path.exists, model.files))}),
        )


def _by_output(folders: Folders, chosen: Mapping[Path, Found]) -> dict[str | None, list[str]]:
    """Each command's paths, by its `-o`. A folder is named whole if a command would find the same in it."""
    calls: dict[str | None, list[str]] = defaultdict(list)
    for path, (sources, is_plain) in chosen.items():
        if not chosen.keys().isdisjoint(path.parents):
            continue
        is_tree = is_plain and all(Path(source.path) != path for source in sources)
        for each in [path] if is_tree else (Path(source.path) for source in sources):
            # A disc is named after the folder that holds its own, and takes that one's place.
            is_disc = each.name.upper() == DISC_FOLDER and each.parent not in folders.roots
            folder = each if is_tree else each.parent.parent if is_disc else each.parent
            output = folders.destination(folder)
            # A served folder of stills would have its output beside it, which is outside.
            folders.inside(output or folder)
            calls[f"{output}/" if output else None].append(str(each))
    return calls


def _video(source: FoundSource, job: NewJob | None) -> Video:
    later = [path for path in source.sidecars if Path(path).suffix.lower() in FOUND_OPTIONS["companion"]]
    own = {"disc_title": source.title, "companion": later}
    output = job and (f"{Path(job.output).parent}/" if job.options.splits else job.output)
    name = source.stem if source.title else str(source.named)
    return Video(
        name=name, path=source.path, options={key: own[key] for key in own if own[key]}, output=output
    )
