"""Finding, checking and identifying the model that a user names, all without torch."""

import difflib
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from upreel.errors import ModelError, OptionError
from upreel.models.catalog import ENTRIES, Entry
from upreel.models.families import BUILT_IN, PATH_KEYS, Family, family_of, first_design_refusal
from upreel.models.model_options import existing_path
from upreel.models.published import Download
from upreel.models.user_models import added_entries
from upreel.models.weight_files import (
    PEFT_CONFIG,
    SUFFIXES,
    check_checkpoint,
    checkpoint_files,
    checkpoint_format,
    file_sha256,
    is_lora,
    joint_sha256,
    lora_files,
    tensor_names,
    tree_sha256,
)
from upreel.options import BUILT_IN_INTERPOLATOR, Lora, Options
from upreel.settings import home

NOT_DOWNLOADED = "not downloaded"
_FIRST_DESIGN_LAYERS = re.compile(r"(upscaler|tinter|chroma_head)[._]\d|projector[._]judge")


def entries() -> list[Entry]:
    """Every model that has a name on this machine."""
    return [*ENTRIES, *added_entries()]


def restorers() -> list[Entry]:
    """Those that `--model` takes."""
    return [entry for entry in entries() if not entry.family.interpolates]


def named(model: str) -> Entry | None:
    return next((entry for entry in entries() if entry.name == model.strip().lower()), None)


def find(model: str) -> Entry | Path:
    """The catalogue's entry, or else the path of a user's own model. A name takes precedence over a file."""
    if entry := named(model):
        return entry if entry in ENTRIES else _existing(str(entry.files[0]))
    typed = Path(model)
    if typed.name != model or typed.suffix.lower() in SUFFIXES or os.path.lexists(typed):
        return _existing(model)
    close = difflib.get_close_matches(model.lower(), [entry.name for entry in entries()])
    hint = f"did you mean {' or '.join(close)}?" if close else "`upreel models list` shows the names"
    raise ModelError(f"{model}: there is no such model or file; {hint}")


def _existing(typed: str) -> Path:
    if "://" in typed:
        raise ModelError(f"{typed}: is an address; download it first, as `upreel models add NAME URL` does")
    try:
        return existing_path(typed)
    except ValueError as error:
        raise ModelError(f"{typed}: {error}") from None


@dataclass(frozen=True)
class ModelFiles:
    """The downloads that an entry needs under some model options, and the folder where they are kept."""

    downloads: list[Download]
    folder: Path

    @classmethod
    def of(cls, entry: Entry, model_options: Mapping[str, str]) -> "ModelFiles":
        chosen = dict(_parse(entry, model_options)) if entry.downloads else {}
        downloads = [download for download in entry.downloads if download.when.items() <= chosen.items()]
        # Each version has its own folder, since versions give their files the same names.
        folder = f"{entry.name}-{chosen['version']}" if "version" in chosen else entry.name
        return cls(downloads, home() / "models" / folder)

    @property
    def paths(self) -> list[Path]:
        return [self.folder / download.name for download in self.downloads]

    @property
    def pairs(self) -> list[tuple[Download, Path]]:
        return list(zip(self.downloads, self.paths, strict=True))


def _parse(entry: Entry, model_options: Mapping[str, str]) -> Any:
    return entry.family.options.parse(entry.name, {**entry.defaults, **model_options})


@dataclass(frozen=True)
class Model:
    """A model that has been found, with its family and its checked options."""

    source: Entry | Path
    family: Family
    options: Any
    """An instance of `family.options`."""
    local_files: list[Path]
    """The weights that need no download."""
    published: ModelFiles

    @classmethod
    def of(cls, name: str, model_options: Mapping[str, str]) -> "Model":
        source = find(name)
        family = source.family if isinstance(source, Entry) else family_of(source)
        if not all(map(find_spec, family.libraries)):
            raise ModelError(
                f'{name}: needs libraries that are not here; pip install "upreel[{family.extra}]"'
            )
        if isinstance(source, Entry):
            options, published = _parse(source, model_options), ModelFiles.of(source, model_options)
            return cls(source, family, options, list(source.files), published)
        options = family.options.parse(name, model_options)
        published = ModelFiles(family.downloads(options), home() / "models" / "common")
        return cls(source, family, options, family.files(source, options), published)

    @property
    def files(self) -> list[Path]:
        """Where its files are, or will be once they are downloaded."""
        return [*self.local_files, *self.published.paths]

    @property
    def option_hashes(self) -> list[str]:
        """The hash of each file or folder that its options name."""
        return [f"{key}={tree_sha256(path)}" for key, path in self.options.paths.items()]

    @property
    def name(self) -> str:
        return reference(self.source)

    @property
    def hashes(self) -> list[str]:
        """The hash of each file, or its address if that is unknown. Nothing is downloaded."""
        published = [download.sha256 or download.url for download in self.published.downloads]
        return published + [file_sha256(file) for file in self.local_files] + self.option_hashes


def pull(model: Model, on_progress: Callable[[], None] = lambda: None) -> list[Path]:
    """A model's files on this machine, after downloading those that are missing or damaged."""
    for download, path in model.published.pairs:
        from upreel.models.downloads import fetch

        fetch(download, path, on_progress)
    return model.files


def models_of(options: Options) -> list[Model]:
    """A job's models in the order that they run. Model options apply to `--model` alone."""
    return [
        *(Model.of(name, {}) for name in options.pre_model),
        Model.of(options.model, options.model_option),
        *filter(None, [interpolator_of(options)]),
    ]


def interpolator_of(options: Options) -> Model | None:
    """None if the job needs no weights to make new frames."""
    uses_weights = options.retimes and options.interpolator != BUILT_IN_INTERPOLATOR
    return Model.of(options.interpolator, {}) if uses_weights else None


def facts(entry: Entry, model_options: Mapping[str, str]) -> dict[str, Any]:
    """An entry as `upreel models` reports it."""
    wanted = ModelFiles.of(entry, model_options)
    if entry.downloads:
        state = "downloaded" if all(path.is_file() for path in wanted.paths) else NOT_DOWNLOADED
    else:
        state = "built in" if entry in ENTRIES else "added"
    files = [{"path": str(path), "url": None, "sha256": None} for path in entry.files] + [
        {"path": str(path), "url": download.url, "sha256": download.sha256} for download, path in wanted.pairs
    ]
    return {
        "name": entry.name,
        "state": state,
        "purpose": entry.purpose,
        "licence": entry.licence,
        "files": files,
        "options": list(entry.family.options.model_fields) if entry in ENTRIES else [],
    }


def check_model(name: str, model_options: Mapping[str, str]) -> Model:
    """Find a model, and refuse whatever can be seen to be wrong with it or its options without loading it."""
    found = find(name)
    if isinstance(found, Path) and found.is_file():
        check_checkpoint(found)  # A wrong file is a better explanation than an option that it lacks.
    model = Model.of(name, model_options)
    for file in model.local_files:
        check_checkpoint(file)
    return model


def check_restorer(name: str, model_options: Mapping[str, str]) -> Model:
    model = check_model(name, model_options)
    if model.family.interpolates:
        raise ModelError(f"{name}: makes new frames and restores none; give it to --interpolator, with --fps")
    return model


def _check_interpolator(name: str) -> str:
    if name == BUILT_IN_INTERPOLATOR:
        return name
    model = check_model(name, {})
    if not model.family.interpolates:
        raise ModelError(f"{name}: is not RIFE; give --interpolator built-in, rife or a checkpoint of RIFE")
    return model.name


def check_lora(lora: Lora, model: Model) -> Lora:
    path, typed = _existing(lora.file), Path(lora.file).expanduser()
    if typed.stem == "adapter_model" and typed.with_name(PEFT_CONFIG).is_file():
        path = typed.parent.resolve()  # The folder, so that the configuration travels with the weights.
    for file in checkpoint_files(path):
        checkpoint_format(file)
        if not is_lora(names := tensor_names(file)):
            raise ModelError(f"{file}: is not a LoRA in the kohya or PEFT naming; give a model to --model")
        if model.family is BUILT_IN and any(map(_FIRST_DESIGN_LAYERS.search, names)):
            raise first_design_refusal(file)
    return lora.replace(file=str(path))


def check_models(options: Options) -> Options:
    """Refuse what is plainly wrong with a job's weights, and name them so that any worker finds them."""
    model = check_restorer(options.model, options.model_option)
    if options.lora and not model.hashes:
        raise OptionError(f"lora: {options.model} has no weights to change; name the LoRA's model in --model")
    for download, path in model.published.pairs:
        if not path.exists():
            download.show_terms()
    absolute_paths = {key: str(path) for key, path in model.options.paths.items()}
    return options.replace(
        model=model.name,
        model_option=options.model_option | absolute_paths,
        pre_model=tuple(check_restorer(name, {}).name for name in options.pre_model),
        interpolator=_check_interpolator(options.interpolator),
        lora=tuple(check_lora(lora, model) for lora in options.lora),
    )


def named_paths(options: Options) -> list[str]:
    """Everything in the options that may be a path: models, LoRAs, and some model options."""
    in_model_options = [value for key, value in options.model_option.items() if key in PATH_KEYS]
    loras = [lora.file for lora in options.lora]
    return [options.model, *options.pre_model, options.interpolator, *loras, *in_model_options]


def with_paths(options: Options, change: Callable[[str], str]) -> Options:
    """The options, with each of their `named_paths` changed."""
    changed = {key: change(value) for key, value in options.model_option.items() if key in PATH_KEYS}
    return options.replace(
        model=change(options.model),
        interpolator=change(options.interpolator),
        pre_model=tuple(map(change, options.pre_model)),
        lora=tuple(lora.replace(file=change(lora.file)) for lora in options.lora),
        model_option=options.model_option | changed,
    )


def reference(model: Entry | Path) -> str:
    """The name or absolute path by which a model is found from any folder and any UPREEL_HOME."""
    return str(model) if isinstance(model, Path) else model.name


def weights_identity(options: Options) -> str:
    """A digest of all the weights that the options name. It downloads nothing."""
    models = [model.hashes for model in models_of(options)]
    loras = [[file_sha256(file) for file in lora_files(_existing(lora.file))] for lora in options.lora]
    return joint_sha256(["weights", json.dumps([models, loras])])
