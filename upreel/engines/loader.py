"""From a model's name or path to its engine: the one place that knows the model families.

spandrel and FlashVSR are slow to import, so they are imported only for their own models.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from upreel.engines.baselines import ResizeEngine
from upreel.engines.checkpoints import read_tensors
from upreel.engines.lite import engine as lite
from upreel.engines.lora import merge_lora
from upreel.engines.protocol import Engine
from upreel.imaging.resample import Filter
from upreel.models import resolve
from upreel.models.catalog import BASELINES, FLASHVSR, GENERAL, LITE, Entry
from upreel.models.flashvsr_options import parse_options as parse_flashvsr_options
from upreel.models.weight_files import (
    checkpoint_files,
    file_sha256,
    joint_sha256,
    lora_files,
    refuse_other_kinds,
)
from upreel.options import Lora


@dataclass(frozen=True)
class Loaded:
    engine: Engine
    """Not yet placed, and sharing no weights with any other."""
    files: Sequence[Path]
    """The model's own, without LoRAs."""
    sha256: str
    """Of the weights and LoRAs that were read, wherever they lay. For one plain file, that file's own."""

    @classmethod
    def of(cls, engine: Engine, files: Sequence[Path], *settings: str) -> "Loaded":
        return cls(engine, files, joint_sha256([*map(file_sha256, files), *settings]))


def load_engine(model: str, model_options: Mapping[str, str] = {}, loras: Sequence[Lora] = ()) -> Loaded:
    """Build the engine that a user names, downloading its weights on first use."""
    found = resolve.check_model(model, model_options)
    loaded = (
        _from_path(found, model_options) if isinstance(found, Path) else _from_entry(found, model_options)
    )
    hashes = [loaded.sha256]
    for lora in map(resolve.check_lora, loras):
        merge_lora(loaded.engine.networks(), Path(lora.file), lora.strength)
        hashes += [*map(file_sha256, lora_files(Path(lora.file))), f"strength={lora.strength}"]
    return replace(loaded, sha256=joint_sha256(hashes))


def _from_entry(entry: Entry, model_options: Mapping[str, str]) -> Loaded:
    if entry.name == FLASHVSR.name:
        return _published_flashvsr(entry, model_options)
    files = resolve.pull(entry, model_options)
    if entry in BASELINES:
        return Loaded.of(ResizeEngine(cast(Filter, entry.name)), files, "resize", entry.name)
    if entry.name == LITE.name:
        return Loaded.of(lite.LiteEngine(*map(read_tensors, files)), files)
    if entry.name == GENERAL.name:
        return _blend(files, model_options)
    return Loaded.of(_community(read_tensors(files[0]), files[0], model_options), files)


def _from_path(path: Path, model_options: Mapping[str, str]) -> Loaded:
    if path.is_dir() and _is_flashvsr(path):
        return _flashvsr(path, model_options)
    tensors, files = read_tensors(path), checkpoint_files(path)
    refuse_other_kinds(path, tensors)
    if lite.recognises(tensors):
        resolve.allow_options(str(path), model_options, ())
        return Loaded.of(lite.LiteEngine(tensors), files)
    resolve.allow_options(str(path), model_options, ("precision",))
    return Loaded.of(_community(tensors, path, model_options), files)


def _published_flashvsr(entry: Entry, model_options: Mapping[str, str]) -> Loaded:
    parse_flashvsr_options(model_options)  # a slip should not cost a download of gigabytes
    resolve.pull(entry, model_options)
    wanted = resolve.ModelFiles.of(entry, model_options)
    return _flashvsr(wanted.folder, {**model_options, **wanted.chosen})


def _is_flashvsr(folder: Path) -> bool:
    from upreel.engines.flashvsr.loading import recognises

    return recognises(folder)


def _flashvsr(folder: Path, model_options: Mapping[str, str]) -> Loaded:
    from upreel.engines.flashvsr.loading import load, weight_files

    return Loaded.of(load(folder, model_options), weight_files(folder, model_options))


def _blend(files: Sequence[Path], model_options: Mapping[str, str]) -> Loaded:
    """Two tunings of one network differ so little that the weights between them denoise in between."""
    share = resolve.denoise_share(model_options)
    strong, weak = map(read_tensors, files)
    tensors = {name: torch.lerp(weak[name], strong[name], share) for name in strong}
    return Loaded.of(_community(tensors, files[0], model_options), files, f"denoise={share}")


def _community(tensors: dict[str, Tensor], path: Path, model_options: Mapping[str, str]) -> Engine:
    from upreel.engines.community.engine import CommunityEngine

    return CommunityEngine(tensors, path, resolve.choice(model_options, "precision", resolve.PRECISIONS))
