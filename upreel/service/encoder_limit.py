"""Saying when a GPU waits for the encoder, and what to use instead."""

from pathlib import Path

import numpy as np

from upreel.plan.picture import Encoding
from upreel.video.decide.encoder_check import try_encoder

# Some waiting is in every trial, since an encoder finishes its look-ahead after the last frame.
_LIMITING_SHARE = 1 / 3
_WITH_NVENC = ("h264", "hevc", "av1")
_WITH_SPEEDS = (*_WITH_NVENC, "vp9", "vp8")
_FAST_PRESETS = ("veryfast", "superfast", "ultrafast", "p1", "p2")

_WIDTH, _HEIGHT, _FRAMES = 720, 480, 120


def encoder_advice(device: str, encoding: Encoding, waiting_share: float) -> str | None:
    """`waiting_share` is the part of a segment's time in which it waited for its encoders."""
    if device == "cpu" or waiting_share < _LIMITING_SHARE:
        return None
    remedies, nvenc = [], f"{encoding.codec}_nvenc"
    if encoding.codec in _WITH_NVENC and encoding.encoder != nvenc and try_encoder(nvenc):
        remedies.append(f"--codec {nvenc}")
    if encoding.codec in _WITH_SPEEDS and encoding.options.get("preset") not in _FAST_PRESETS:
        remedies.append("--encoder-preset veryfast")
    return (
        f"the encoder is the limit: {device} waits for {encoding.encoder} {waiting_share:.0%} of the time; "
        f"try {' or '.join(remedies) or 'a smaller size, or a machine with more cores'}"
    )


def write_trial_video(folder: Path) -> Path:
    """Four seconds at DVD size of a grainy texture that pans, to stand for footage."""
    random, path = np.random.default_rng(0), folder / "trial.y4m"
    coarse = random.uniform(60, 190, (_HEIGHT // 16, (_WIDTH + _FRAMES) // 16 + 1))
    texture, chroma = np.kron(coarse, np.ones((16, 16))), bytes([128]) * (_WIDTH * _HEIGHT // 2)
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{_WIDTH} H{_HEIGHT} F30:1 Ip A1:1 C420\n".encode())
        for frame in range(_FRAMES):
            luma = texture[:, frame : frame + _WIDTH] + random.integers(-3, 4, (_HEIGHT, _WIDTH))
            file.write(b"FRAME\n" + luma.astype(np.uint8).tobytes() + chroma)
    return path
