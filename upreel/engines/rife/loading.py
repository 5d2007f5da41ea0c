"""Building RIFE from a checkpoint. Its version and widths are read from the tensors' names and shapes."""

import re
from pathlib import Path

from upreel.engines.checkpoints import read_tensors
from upreel.engines.rife.network import Rife, Rife40, Rife425
from upreel.errors import ModelError

_INFERENCE = re.compile(r"(block\d|encode)\.")  # The other parts serve only in training.


def load_rife(file: Path) -> Rife:
    tensors = {name: tensor for name, tensor in read_tensors(file).items() if _INFERENCE.match(name)}
    try:
        if "block4.conv0.1.0.weight" in tensors:
            widths = [len(tensors[f"block{number}.conv0.1.0.weight"]) for number in range(5)]
            network: Rife = Rife425(widths, *tensors["encode.cnn3.weight"].shape[:2])
        else:
            network = Rife40([len(tensors[f"block{number}.conv0.1.1.weight"]) for number in range(4)])
        network.load_state_dict(tensors)
    except (KeyError, RuntimeError):
        raise ModelError(
            f"{file}: is not RIFE 4.25, 4.26, 4.0 or 4.1; use 4.25, which --interpolator rife downloads"
        ) from None
    return network.requires_grad_(False)
