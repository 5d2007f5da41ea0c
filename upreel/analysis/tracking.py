"""Following patches of luma from one small picture to the next. Points and shifts are (down, across)."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from upreel.frames import FrameFormat
from upreel.plan.series import Floats

Indices = NDArray[np.intp]
Spectrum = NDArray[np.complexfloating[Any, Any]]

_DAMPING = 0.3
"""In squared levels a pixel. It holds a patch still in any direction in which the patch has no detail."""
_LONGEST_STEP = 1.5
"""In pixels. A gradient says nothing of the picture further away."""
_MOST_CONTRAST = 0.3
"""The share by which a patch's contrast may change between frames without counting as a mismatch."""
_PEAK_FREQUENCY = 0.2
"""In cycles a pixel. Phase correlation fades out finer detail, which is mostly grain and aliasing."""


def above_black(luma: NDArray[Any], format: FrameFormat) -> Floats:
    """Luma in levels from 0 for black to 219 for white, whatever its depth and range."""
    black, span = format.luma_range
    levels: Floats = np.multiply(luma, 219 / span / 2 ** (format.bit_depth - 8), dtype=np.float32)
    levels -= black
    return levels


def thumbnail(luma: NDArray[Any], format: FrameFormat, factor: int) -> Floats:
    """Luma above black, smaller by a whole factor. Of a large square, a sample of the pixels is enough."""
    skip = max(divisor for divisor in range(1, max(1, factor // 4) + 1) if factor % divisor == 0)
    return above_black(shrink(luma[skip // 2 :: skip, skip // 2 :: skip], factor // skip), format)


def shrink(plane: NDArray[Any], factor: int) -> Floats:
    """The mean of each square of pixels. A side shorter than the factor becomes one pixel."""
    for _ in range(2):
        step = min(factor, len(plane))
        groups = plane[: len(plane) // step * step].reshape(-1, step, plane.shape[1])
        plane = np.ascontiguousarray(groups.sum(1, dtype=np.float32).T) / np.float32(step)
    return plane


def at_least(picture: Floats, side: int) -> Floats:
    """A picture too small to hold a patch is enlarged by repeating its pixels."""
    for axis, length in enumerate(picture.shape):
        if length < side:
            picture = picture.repeat(-(-side // length), axis)
    return picture


def soften(picture: Floats) -> Floats:
    """A binomial blur, which makes gradients and bilinear sampling accurate."""
    for _ in range(2):
        padded = np.concatenate([picture[:1], picture, picture[-1:]])
        picture = ((padded[:-2] + padded[2:] + 2 * picture) / 4).T
    return picture


def phase_spectrum(picture: Floats) -> Spectrum:
    """What `whole_shift` compares: the phase alone, so that brightness and contrast do not matter."""
    window, passband = _tapers(*picture.shape)
    spectrum = np.fft.rfft2((picture - picture.mean()) * window, passband.shape[:1] * 2)
    whitened: Spectrum = spectrum * (passband / (abs(spectrum) + 1))
    return whitened


def whole_shift(before: Spectrum, after: Spectrum) -> Floats:
    """How far most of the picture has moved, by phase correlation."""
    match = np.fft.irfft2(after * before.conj())
    side = len(match)
    peak = np.array(divmod(match.argmax(), side))
    around = (peak[:, None] + (-1, 0, 1)) % side
    lower, top, upper = np.array([match[around[0], peak[1]], match[peak[0], around[1]]]).T
    fraction = (upper - lower) / (2 * (2 * top - lower - upper) + 1e-9)
    shift: Floats = ((peak + side // 2) % side - side // 2 + fraction).astype(np.float32)
    return shift


@cache
def _tapers(height: int, width: int) -> tuple[Floats, Floats]:
    side = -(-max(height, width) // 16) * 16
    window = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1])
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    return window.astype(np.float32), np.exp(-((frequency / _PEAK_FREQUENCY) ** 2) / 2).astype(np.float32)


def patch_grid(shape: tuple[int, ...], side: int, spacing: int, margin: int) -> Indices:
    """The top left corners of evenly spread patches."""
    ends = [length - side - margin for length in shape]
    lines = [np.linspace(margin, end, (end - margin) // spacing + 1).astype(np.intp) for end in ends]
    return np.stack(np.meshgrid(*lines, indexing="ij"), -1).reshape(-1, 2)


class Match(NamedTuple):
    """A row for each patch."""

    shifts: Floats
    before: Floats
    """The patch's pixels, flattened."""
    after: Floats
    """The pixels at the place where it was found."""
    mismatch: Floats
    """The mean squared difference of the two, beyond one of brightness and contrast."""
    detail: Floats
    """The 2 x 2 structure tensor: the mean products of the patch's gradients."""
    inside: NDArray[np.bool_]
    """Whether the patch is still wholly in the picture."""


def track(before: Floats, after: Floats, corners: Indices, side: int, shifts: Floats, rounds: int) -> Match:
    """Refine the shifts of square patches by Lucas-Kanade steps that ignore brightness and contrast.

    A patch needs a pixel of the picture on every side of it.
    """
    framed = sliding_window_view(before, (side + 2, side + 2))[corners[:, 0] - 1, corners[:, 1] - 1]
    patches = framed[:, 1:-1, 1:-1].reshape(len(corners), -1)
    slopes: Floats = np.stack(
        [framed[:, 2:, 1:-1] - framed[:, :-2, 1:-1], framed[:, 1:-1, 2:] - framed[:, 1:-1, :-2]], 1
    ).reshape(len(corners), 2, -1)
    pattern = patches - patches.mean(1, keepdims=True)
    contrast = np.sqrt(np.vecdot(pattern, pattern) + side**2)
    pattern /= contrast[:, None]
    slopes = _unexplained(slopes / 2, pattern[:, None])
    detail = slopes @ slopes.mT / side**2
    solver = np.linalg.inv(detail + _DAMPING * np.eye(2, dtype=np.float32)) @ slopes / side**2

    windows = sliding_window_view(after, (side + 1, side + 1))
    last = np.array(windows.shape[:2], np.float32) - np.float32(0.001)
    origins = corners.astype(np.float32)
    found = _sample(windows, (origins + shifts).clip(0, last))
    for _ in range(rounds):
        shifts = shifts - np.vecdot(solver, (found - patches)[:, None]).clip(-_LONGEST_STEP, _LONGEST_STEP)
        found = _sample(windows, (origins + shifts).clip(0, last))
    error = _unexplained(found - patches, pattern)
    # With any contrast allowed, every patch would match a blank one.
    excess = (abs(np.vecdot(found - patches, pattern)) - _MOST_CONTRAST * contrast).clip(0)
    inside = np.all((origins + shifts >= 0) & (origins + shifts <= last), axis=1)
    return Match(shifts, patches, found, (np.vecdot(error, error) + excess**2) / side**2, detail, inside)


def _unexplained(values: Floats, pattern: Floats) -> Floats:
    """What is left after taking out an offset and a multiple of the patch's own pattern."""
    left: Floats = values - values.mean(-1, keepdims=True) - np.vecdot(values, pattern)[..., None] * pattern
    return left


def _sample(windows: Floats, corners: Floats) -> Floats:
    """Patches at fractional corners, by bilinear interpolation."""
    fraction, whole = np.modf(corners)
    pixels = windows[*whole.astype(np.intp).T]
    down, across = fraction.T[..., None, None]
    pixels = pixels[:, :-1] + down * (pixels[:, 1:] - pixels[:, :-1])
    patches: Floats = pixels[:, :, :-1] + across * (pixels[:, :, 1:] - pixels[:, :, :-1])
    return patches.reshape(len(corners), -1)
