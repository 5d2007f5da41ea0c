"""A small convolutional network that tells ink and flat paint from a photograph. It runs in numpy."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file

from upreel.plan.series import Floats

WEIGHTS = Path(__file__).with_name("drawing.safetensors")
WIDTHS = (6, 16, 32, 48, 48)
"""The channels before and after each layer. Each has a kernel of 3 and a stride of 2."""
_UNIT = 3.0  # levels; steps much smaller than this are noise, and count for little


def gradients(picture: Floats) -> Floats:
    """The network's input: each plane's steps across and down, compressed. It is not shown the colours."""
    corner = picture[:, :-1, :-1]
    steps: Floats = np.arcsinh(
        np.concatenate([picture[:, :-1, 1:] - corner, picture[:, 1:, :-1] - corner]) / _UNIT
    )
    return steps


def drawn_odds(picture: Floats) -> float:
    """The log odds that a `small_picture` is drawn."""
    weights, features = _weights(), gradients(picture)
    for layer in range(len(WIDTHS) - 1):
        windows = sliding_window_view(features, (3, 3), (1, 2))[:, ::2, ::2]
        features = np.tensordot(weights[f"layers.{layer}.weight"], windows, ([1, 2, 3], [0, 3, 4]))
        features = (features + weights[f"layers.{layer}.bias"][:, None, None]).clip(0)
    return float((weights["head.weight"] @ features.mean((1, 2)) + weights["head.bias"])[0])


@cache
def _weights() -> dict[str, Floats]:
    return load_file(WEIGHTS)
