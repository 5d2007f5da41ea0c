"""A quick check that a device computes correctly, run before it takes jobs."""

import torch

from upreel.engines.loader import load_engine
from upreel.engines.protocol import TileContext
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES, Box
from upreel.imaging.resample import resize
from upreel.imaging.rng import seeded_noise

_SIZE = Size(32, 32)
_TOLERANCE = 0.05


@torch.inference_mode()
def check_device(device: torch.device) -> None:
    """The built-in model must enlarge a smooth ramp into nearly the same ramp."""
    engine = load_engine("lite").engine
    engine.place(device)
    ramp = torch.linspace(0.2, 0.8, _SIZE.width, device=device).repeat(CLIP_FRAMES, 3, _SIZE.height, 1)
    stream = engine.open(TileContext(0, Box(0, 0, *_SIZE), _SIZE, 2, seeded_noise(0, device)))
    error = float((stream.push(ramp) - resize(ramp, _SIZE.times(2))).abs().mean())
    if not error < _TOLERANCE:
        raise ModelError(f"{device} got a test picture wrong by {error:.2f}; check the device and its driver")
