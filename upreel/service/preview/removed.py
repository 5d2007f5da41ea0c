"""Pictures of what the repairs take out, so that a user can see that it is only damage."""

from pathlib import Path

import numpy as np
from PIL import Image

from upreel.callbacks import OnFrames
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.repairs.registry import REPAIRS
from upreel.service.preview.loops import Loop, as_shown, restored_loop
from upreel.service.preview.moments import Moment

_GAIN = 4
# Neither a model's changes nor an encoder's belong in these pictures.
_REPAIRS_ALONE = Options(model="lanczos", container="mkv", codec="ffv1")
_REPLACED = (
    *("model", "model_option", "lora", "pre_model"),
    *("container", "codec", "crf", "encoder_preset", "encoder_option", "also", "phone"),
)


def removed_loops(
    source: Path, options: Options, moments: list[Moment], pipeline: Pipeline, on_frames: OnFrames
) -> list[Loop]:
    """The unrepaired frames minus the repaired ones, amplified. Mid-grey is no change."""
    options = as_shown(options).replace(**{name: getattr(_REPAIRS_ALONE, name) for name in _REPLACED})
    plan = pipeline.plan(source, options, on_frames, listens=False)
    # Steadying moves the whole picture, which would hide all else.
    unmoved = tuple(
        {name: shot[name] for name in shot if not REPAIRS[name].moves_picture} for shot in plan.damage
    )
    plans = [plan.replace(damage=damage) for damage in ((), unmoved)]
    pairs = ([restored_loop(source, options, each, at.frames, pipeline) for each in plans] for at in moments)
    return [list(map(_difference, unrepaired, repaired)) for unrepaired, repaired in pairs]


def _difference(before: Image.Image, after: Image.Image) -> Image.Image:
    levels = 128 + _GAIN * (np.array(before, np.int16) - np.array(after))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))
