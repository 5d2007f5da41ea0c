"""Two checkpoints of one network, trained to denoise strongly and weakly, blended into one."""

from pathlib import Path

import torch

from upreel.engines.checkpoints import read_tensors
from upreel.engines.community.engine import CommunityEngine
from upreel.engines.protocol import Loaded
from upreel.models.resolve import Model


def load(model: Model, files: list[Path]) -> Loaded:
    """The checkpoints are so close that interpolating their weights interpolates their denoising."""
    strong, weak = map(read_tensors, files)
    share = model.options.denoise
    tensors = {name: torch.lerp(weak[name], strong[name], share) for name in strong}
    return Loaded.of(CommunityEngine(tensors, files[0], model.options.precision), files, f"denoise={share}")
