"""The registry of model families. Nothing else branches on a model's name or kind.

To add a family, write its folder under `engines/`, and give it an entry here.
"""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from upreel.models.flashvsr_options import FlashVsrOptions, flashvsr_files, is_flashvsr
from upreel.models.model_options import BlendOptions, ModelOptions, PrecisionOptions
from upreel.models.weight_files import checkpoint_files, tensor_names


class Family(NamedTuple):
    """A kind of model, described without torch so that intake can check a job's model and options."""

    module: str
    """Below `upreel.engines`, and imported on first use. It has `load(model, files) -> Loaded`."""
    options: type[ModelOptions] = ModelOptions
    recognises: Callable[[Path, Collection[str]], bool] = lambda path, tensor_names: False
    """Whether a user's file or folder is of this family. By default only the catalogue has its models."""
    files: Callable[[Path, Any], list[Path]] = lambda path, options: checkpoint_files(path)
    """The checkpoints in a user's file or folder that these options use."""


def _is_lite(path: Path, tensor_names: Collection[str]) -> bool:
    return any("projector.judge." in name for name in tensor_names)


RESIZE = Family("baselines")
LITE = Family("lite.engine", recognises=_is_lite)
FLASHVSR = Family("flashvsr.loading", FlashVsrOptions, is_flashvsr, flashvsr_files)
BLEND = Family("community.blend", BlendOptions)
# spandrel knows dozens of architectures, and only it can tell whether a checkpoint is one of them.
COMMUNITY = Family("community.engine", PrecisionOptions, lambda path, tensor_names: True)

FAMILIES = (RESIZE, LITE, FLASHVSR, BLEND, COMMUNITY)


def family_of(path: Path) -> Family:
    """The first family that recognises a user's file or folder."""
    names = {name for file in checkpoint_files(path) for name in tensor_names(file)}
    return next(family for family in FAMILIES if family.recognises(path, names))
