"""The noise of a frame's luma and chroma, as standard deviations in 8-bit levels."""

from typing import Any, NamedTuple

import numpy as np
from einops import rearrange
from numpy.typing import NDArray

from upreel.analysis.planes import Booleans
from upreel.analysis.registration import find_shifts, phase_spectrum
from upreel.analysis.sampling import Sample
from upreel.plan.series import Floats

BLOCK = 8
_QUANTILES, _QUANTILE_BIASES = (0.2, 0.1), (0.92, 0.88)
"""The quantiles of the blocks that give the level and the floor, and what they are in pure noise of 1."""
_DARKEST, _BRIGHTEST = 22, 230
"""Beyond these levels noise is clipped."""
_QUIETEST_SHARE = 0.3
"""Of the tiles. In the rest, motion that was not compensated adds to chroma's noise."""
_STREAK_LAG = 4
"""In chroma samples."""


class LumaNoise(NamedTuple):
    level: float = 0
    """From the quietest fifth of the blocks. The built-in models are trained on this."""
    floor: float = 0
    """From the quietest tenth. It is the same in true noise, but lower where texture fills the picture."""


class ChromaNoise(NamedTuple):
    level: float
    streaks: float
    """The part that is drawn out along the lines, as a tape's is. Grain and compression are isotropic."""


def sample_noise(sample: Sample) -> LumaNoise:
    return _noise(sample.centres[0], sample.once(sample_changes))


def sample_changes(sample: Sample) -> Floats | None:
    return changes(*sample.centres) if len(sample.centres) > 1 else None


def luma_noise(present: Floats, previous: Floats) -> LumaNoise:
    """What changes from frame to frame in the quietest blocks. Pictures are in 8-bit levels."""
    return _noise(present, changes(present, previous))


def _noise(present: Floats, change: Floats | None) -> LumaNoise:
    diagonal_detail = np.diff(np.diff(present, axis=0, append=0), axis=1, append=0) / 2
    levels = blocks(diagonal_detail).std(axis=1)
    if change is not None and len(levels):
        # Where motion spoils the difference, spatial detail caps the estimate. Coarse noise has little of
        # that detail, hence the factor.
        levels = np.minimum(2 * levels, change.std(axis=1, ddof=2))
    levels = levels[_unclipped(blocks(present).mean(axis=1))]
    if not len(levels):
        return LumaNoise()
    return LumaNoise(*(np.quantile(levels, _QUANTILES) / _QUANTILE_BIASES).tolist())


def _aligned(previous: Floats, present: Floats) -> Floats:
    """The previous picture, moved by whole pixels to undo a pan."""
    shift = find_shifts(phase_spectrum(previous), phase_spectrum(present))
    return np.roll(previous, np.rint(shift).astype(int), (0, 1))


def changes(present: Floats, previous: Floats) -> Floats:
    """Blocks x pixels: each block's noise, whether it stands still or moves with the picture."""
    still, panned = (_unexplained(present, each) for each in (previous, _aligned(previous, present)))
    return np.where((still.std(axis=1) < panned.std(axis=1))[:, None], still, panned)


def _unexplained(present: Floats, previous: Floats) -> Floats:
    """Each block's change, less the part along its gradients, which slight motion makes."""

    def centred(picture: Floats) -> Floats:
        pixels = blocks(picture)
        return np.asarray(pixels - pixels.mean(axis=1, keepdims=True))

    change = centred(present - previous)
    for gradient in map(centred, reversed(np.gradient(present + previous))):
        motion = np.vecdot(change, gradient) / (np.vecdot(gradient, gradient) + 1e-3)
        change -= gradient * motion[:, None]
    return np.asarray(change / np.sqrt(2))


def blocks(picture: NDArray[Any]) -> Floats:
    """Blocks x pixels."""
    whole = picture[: picture.shape[0] // BLOCK * BLOCK, : picture.shape[1] // BLOCK * BLOCK]
    return rearrange(whole, "(h y) (w x) -> (h w) (y x)", y=BLOCK, x=BLOCK)


def _unclipped(brightness: Floats) -> Booleans:
    return (brightness > _DARKEST) & (brightness < _BRIGHTEST)


def chroma_noise(sample: Sample) -> ChromaNoise:
    """What changes from frame to frame in the quietest tiles."""
    tiles = sample.tiles
    unclipped = _unclipped(tiles.luma[0].mean((-2, -1)))
    chroma = tiles.chroma[:, unclipped if unclipped.any() else ~unclipped]
    changes = chroma[1:] - chroma[0]
    changes -= changes.mean((-2, -1), keepdims=True)
    across = _covariance(changes[..., _STREAK_LAG:], changes[..., :-_STREAK_LAG])
    down = _covariance(changes[..., _STREAK_LAG:, :], changes[..., :-_STREAK_LAG, :])
    powers = (np.quantile(power, _QUIETEST_SHARE) for power in (_covariance(changes, changes), across - down))
    return ChromaNoise(*(float(np.sqrt(power.clip(0) / 2)) for power in powers))


def _covariance(first: Floats, second: Floats) -> Floats:
    """The mean product over both planes of each tile."""
    products: Floats = np.einsum("...pyx,...pyx->...", first, second) / np.prod(first.shape[-3:])
    return products
