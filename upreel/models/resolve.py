"""From what a user calls a model to its files, without torch: names, paths, checks and identity."""

import difflib
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upreel.errors import ModelError, OptionError
from upreel.models.catalog import BASELINES, ENTRIES, FLASHVSR_DECODERS, GENERAL, Download, Entry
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
    read_header,
)
from upreel.options import Lora, Options
from upreel.settings import home

PRECISIONS = ("auto", "float32", "float16", "bfloat16")
NOT_DOWNLOADED = "not downloaded"

# Other ways that people write the values of model options.
_SPELLINGS = {
    **dict.fromkeys(("1", "1.0", "v1.0"), "v1"),
    "1.1": "v1.1",
    "full": "vae",
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
}


def entries() -> list[Entry]:
    """Every model that has a name on this machine."""
    return [*ENTRIES, *added_entries()]


def named(model: str) -> Entry | None:
    return next((entry for entry in entries() if entry.name == model.strip().lower()), None)


def find(model: str) -> Entry | Path:
    """A published or built-in model, or else the path of a user's own. A name wins over a file so named."""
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
        return Path(typed).expanduser().resolve(strict=True)
    except (OSError, RuntimeError):
        raise ModelError(f"{typed}: there is no such file or folder; check the path") from None


@dataclass(frozen=True)
class ModelFiles:
    """The downloads that an entry needs under some model options, and the folder where they are kept."""

    downloads: list[Download]
    folder: Path
    chosen: dict[str, str]
    """The options that chose them, defaults included."""

    @classmethod
    def of(cls, entry: Entry, model_options: Mapping[str, str]) -> "ModelFiles":
        chosen = {key: choice(model_options, key, values) for key, values in entry.choices.items()}
        downloads = [download for download in entry.downloads if download.when.items() <= chosen.items()]
        # Versions give their files the same names.
        folder = f"{entry.name}-{chosen['version']}" if "version" in chosen else entry.name
        return cls(downloads, home() / "models" / folder, chosen)

    @property
    def paths(self) -> list[Path]:
        return [self.folder / download.name for download in self.downloads]


def pull(model: Entry | Path, model_options: Mapping[str, str]) -> list[Path]:
    """A model's files on this machine, after downloading those that are missing or damaged."""
    if isinstance(model, Path):
        return _files_in_use(model, model_options)
    if not model.downloads:
        return list(model.files)
    from upreel.models.downloads import fetch

    wanted = ModelFiles.of(model, model_options)
    return [fetch(download, path) for download, path in zip(wanted.downloads, wanted.paths, strict=True)]


def facts(entry: Entry, model_options: Mapping[str, str]) -> dict[str, Any]:
    """An entry as `upreel models` reports it."""
    wanted = ModelFiles.of(entry, model_options)
    if entry.downloads:
        state = "downloaded" if all(path.is_file() for path in wanted.paths) else NOT_DOWNLOADED
    else:
        state = "built in" if entry in ENTRIES else "added"
    files = [{"path": str(path), "url": None, "sha256": None} for path in entry.files] + [
        {"path": str(path), "url": download.url, "sha256": download.sha256}
        for download, path in zip(wanted.downloads, wanted.paths, strict=True)
    ]
    return {
        "name": entry.name,
        "state": state,
        "purpose": entry.purpose,
        "licence": entry.licence,
        "files": files,
    }


def choice(model_options: Mapping[str, str], key: str, values: tuple[str, ...]) -> str:
    """The value of a model option that takes one of `values`; the first is its default."""
    typed = model_options.get(key, values[0]).lower()
    if (value := _SPELLINGS.get(typed, typed)) not in values:
        raise OptionError(f"model-option {key}={model_options[key]}: choose from {', '.join(values)}")
    return value


def denoise_share(model_options: Mapping[str, str]) -> float:
    """How much of `general` comes from its strongly denoising weights."""
    try:
        if 0 <= (share := float(model_options.get("denoise", 0.5))) <= 1:
            return share
    except ValueError:
        pass
    raise OptionError(f"model-option denoise={model_options['denoise']}: give a number from 0 to 1")


def allow_options(model: str, model_options: Mapping[str, str], keys: Collection[str]) -> None:
    if unknown := [key for key in model_options if key not in keys]:
        takes = f"it takes {' and '.join(keys)}" if keys else "it takes none"
        raise OptionError(f"model-option {unknown[0]}: {model} has no such option; {takes}")


def check_model(model: str, model_options: Mapping[str, str]) -> Entry | Path:
    """Find a model, and refuse what can be told to be wrong with it or its options without loading it."""
    found = find(model)
    if isinstance(found, Path):
        for file in _files_in_use(found, model_options):
            check_checkpoint(file)
        if found.is_file():  # a folder may be FlashVSR, which has options of its own
            _check_community_options(model, model_options)
    elif found.choices:
        ModelFiles.of(found, model_options)
    elif found.name == GENERAL.name:
        _check_community_options(model, model_options, "denoise")
        denoise_share(model_options)
    elif found.downloads:
        _check_community_options(model, model_options)
    else:
        allow_options(model, model_options, ())
    return found


def _check_community_options(model: str, model_options: Mapping[str, str], *others: str) -> None:
    allow_options(model, model_options, (*others, "precision"))
    choice(model_options, "precision", PRECISIONS)


def _files_in_use(path: Path, model_options: Mapping[str, str]) -> list[Path]:
    """A user's files, less the FlashVSR decoder that is not chosen: that may well be a placeholder."""
    decoder = choice(model_options, "decoder", tuple(FLASHVSR_DECODERS))
    unused = {name for kind, name in FLASHVSR_DECODERS.items() if kind != decoder}
    return [file for file in checkpoint_files(path) if file == path or file.name not in unused]


def check_lora(lora: Lora) -> Lora:
    path, typed = _existing(lora.file), Path(lora.file).expanduser()
    if typed.stem == "adapter_model" and typed.with_name(PEFT_CONFIG).is_file():
        path = typed.parent.resolve()  # its settings must travel with it
    for file in checkpoint_files(path):
        if checkpoint_format(file) == "safetensors" and not is_lora(read_header(file)):
            raise ModelError(f"{file}: is not a LoRA in the kohya or PEFT naming; give a model to --model")
    return lora.model_copy(update={"file": str(path)})


def check_models(options: Options) -> Options:
    """Refuse what is plainly wrong with a job's weights, and name them so that any worker finds them."""
    model = check_model(options.model, options.model_option)
    if options.lora and model in BASELINES:
        raise OptionError(f"lora: {options.model} has no weights to change; name the LoRA's model in --model")
    return options.model_copy(
        update={
            "model": reference(model),
            "pre_model": tuple(reference(check_model(name, {})) for name in options.pre_model),
            "lora": tuple(check_lora(lora) for lora in options.lora),
        }
    )


def reference(model: Entry | Path) -> str:
    """What to call a model so that it is found from any folder and any home."""
    return str(model) if isinstance(model, Path) else model.name


def weights_identity(options: Options) -> str:
    """A digest that changes whenever the weights that the options name do. It downloads nothing."""
    models = [_hashes(name, {}) for name in options.pre_model] + [
        _hashes(options.model, options.model_option)
    ]
    loras = [[file_sha256(file) for file in lora_files(_existing(lora.file))] for lora in options.lora]
    return joint_sha256(["weights", json.dumps([models, loras])])


def _hashes(model: str, model_options: Mapping[str, str]) -> list[str]:
    found = find(model)
    if isinstance(found, Path):
        return [file_sha256(file) for file in _files_in_use(found, model_options)]
    published = [
        download.sha256 or download.url for download in ModelFiles.of(found, model_options).downloads
    ]
    return published + [file_sha256(file) for file in found.files]
