"""The whole of `upreel preview`: from a file and some choices of options to a page and a contact sheet."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from upreel.jobs.intake.carriers import for_one
from upreel.jobs.intake.folder_options import OptionsFiles, announce, options_under
from upreel.jobs.intake.naming import Destination, check_output
from upreel.jobs.intake.sources import FoundSource, local_source
from upreel.models.resolve import check_models
from upreel.options import Options
from upreel.pipeline.suggestion import with_suggestion
from upreel.presets import restore_command
from upreel.service.preview.page import write_page
from upreel.service.preview.preview import Contender, make_preview
from upreel.service.preview.sheet import write_sheet
from upreel.service.resources import Device, OnProgress
from upreel.service.views import View
from upreel.storage.files import paths

_CONTEXT_SECONDS = 10
"""How much is read on either side of moments that are named."""


class ModelResult(View):
    model: str
    name: str
    """The model, or the values of the options that were varied."""
    frames_per_second: float
    seconds: float
    """For the whole file, as is the command."""
    command: str


class PreviewFiles(View):
    page: Path
    sheet: Path
    models: list[ModelResult]
    warnings: list[str]


def write_preview(
    file: str,
    folder: Path,
    choices: Sequence[Mapping[str, Any]],
    device: Device,
    on_progress: OnProgress,
    *,
    at: Sequence[float] = (),
    removed: bool = False,
) -> PreviewFiles:
    """Each of `choices` holds one set of options, as the user gave them."""
    source = local_source(file)
    varied = [name for name in choices[0] if any(given[name] != choices[0][name] for given in choices)]
    contenders = [_contender(file, source, given, varied, at, device) for given in choices]
    announce(OptionsFiles().above(source))
    page, sheet = (Path(folder, f"{source.stem}.preview.{end}").absolute() for end in ("html", "png"))
    check_output(str(sheet), source, None)
    preview = make_preview(
        Path(source.path), contenders, device.pipeline, on_progress, at=at, removed=removed
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    write_page(preview, page)
    write_sheet(preview, sheet)
    models = [
        ModelResult(
            model=Path(result.contender.options.model).name,
            name=result.contender.name,
            frames_per_second=result.estimate.frames_per_second,
            seconds=result.estimate.seconds,
            command=result.contender.command,
        )
        for result in preview.results
    ]
    return PreviewFiles(page=page, sheet=sheet, models=models, warnings=preview.warnings)


def options_for(source: FoundSource, given: Mapping[str, Any]) -> Options:
    """The options that a job on this source would have, with its output beside it."""
    options = check_models(options_under(OptionsFiles().above(source), given)).with_side_files(paths.absolute)
    options = for_one(options, source)
    return options.replace(container=Destination().container(source, options))


def _contender(
    file: str,
    source: FoundSource,
    given: Mapping[str, Any],
    varied: Sequence[str],
    at: Sequence[float],
    device: Device,
) -> Contender:
    whole = {name: value for name, value in given.items() if name not in ("start", "end", "duration")}
    if at:
        given = whole | {"start": max(0, min(at) - _CONTEXT_SECONDS), "end": max(at) + _CONTEXT_SECONDS}
    on_device = {"device": None if device.name == "auto" else device.name, "gpu_memory": device.memory_gb}
    options, for_whole = (
        with_suggestion(Path(source.path), options_for(source, each), lambda done: None)
        for each in (given, whole)
    )
    model = Path(options.model).name
    words = (model if name == "model" else f"{name.replace('_', '-')} {whole.get(name)}" for name in varied)
    return Contender(
        ", ".join(words) or model, options, for_whole, restore_command([file], whole | on_device)
    )
