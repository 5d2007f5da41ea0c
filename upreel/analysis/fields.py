"""How the fields of neighbouring source frames differ, from which their history is judged.

The picture is judged in blocks, and only those in which something moves have weight. So a small moving
object is not drowned by the noise of a still background.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from upreel.analysis.planes import Booleans, pooled, to_levels
from upreel.frames import Frame, FrameFormat
from upreel.plan.rebuilding import STRIPS
from upreel.plan.series import Floats

_COLUMNS, _FIELD_ROWS = 128, 120
_BLOCK = 8
_BATCH_FRAMES = 8
_SMALLEST_SIDE = 12
_ROUGHEST = 4
"""A block is ignored if its horizontal gradients are this many times its change, in mean square."""
_COMB_OF_NOISE = 0.37
"""What `_comb` measures in pure noise, if its change from frame to frame is 1."""
_MOST_COMB = 2.25
"""The comb that steady motion gives between fields that are a frame and a half apart."""
_NOISE_FLOOR = 1.0
"""A mean square difference, in 8-bit levels, that rounding and compression explain."""
_USUAL_ALIASING, _MOST_ALIASING = 0.08, 0.14
"""The two fields of one picture differ by less than these shares of the detail down either."""
_VISIBLE_COMB = 4.0


class FieldMeasures(NamedTuple):
    """A row for each source frame."""

    combs: Floats
    """How far a top and a bottom field differ where the picture moves, if the change from one frame to the
    next is 1. The pairs are: both of the previous frame, this top and the previous bottom, both of this
    frame, and the previous top and this bottom."""
    moving_blocks: Floats
    """The weighted count of the blocks that the combs come from."""
    changes: Floats
    """The change of the top and of the bottom field since the previous frame, in 8-bit levels: first the
    greatest, and then the root mean square."""
    products: Floats
    """4 x 4: the inner products of the horizontal gradients, where the picture moves, of the previous top
    and bottom field and of this frame's."""
    video_strips: Booleans
    """The strips, down and then across, with blocks that comb however the fields are paired."""
    video_order: Floats
    """In those blocks, from 1 if the top field is clearly first to -1 if the bottom one is."""
    video_share: Floats
    """How much of the motion lies in the same rows as those blocks. It is 0 if none combs in this frame."""

    def of_frames(self, kept: Booleans) -> "FieldMeasures":
        return FieldMeasures._make(each[kept] for each in self)


_FIRST_ROW = FieldMeasures(
    combs=np.ones((1, 4), np.float32),
    moving_blocks=np.zeros(1, np.float32),
    changes=np.full((1, 2, 2), 255, np.float32),
    products=np.zeros((1, 4, 4), np.float32),
    video_strips=np.zeros((1, 2 * STRIPS), bool),
    video_order=np.zeros(1, np.float32),
    video_share=np.zeros(1, np.float32),
)


class FieldMeter:
    """Keeps a small copy of the last few frames, and measures them in batches."""

    def __init__(self) -> None:
        self._batches: list[FieldMeasures] = []
        self._frames: list[Floats] = []

    def add(self, frame: Frame, format: FrameFormat) -> None:
        small = to_levels(_shrunk(frame[0]), format)
        if not self._frames or small.shape != self._frames[0].shape:
            self._measure_batch()
            self._frames.clear()
            self._batches.append(_FIRST_ROW)
        self._frames.append(small)
        if len(self._frames) > _BATCH_FRAMES:
            self._measure_batch()

    def finish(self) -> FieldMeasures:
        self._measure_batch()
        return FieldMeasures._make(map(np.concatenate, zip(*self._batches, strict=True)))

    def _measure_batch(self) -> None:
        if len(self._frames) > 1:
            self._batches.append(_measure(np.array(self._frames)))
            del self._frames[:-1]


def _shrunk(luma: NDArray[Any]) -> Floats:
    """4 x rows x columns: both fields, the top one's vertical gradients, and a sample of horizontal ones.

    The fields are interpolated onto the same rows, so that they differ only where something moved.
    """
    if min(luma.shape) < _SMALLEST_SIDE:
        luma = np.pad(luma, _SMALLEST_SIDE // 2, "edge")
    rows = pooled(luma[: len(luma) // 2 * 2], 1, _COLUMNS)
    top, bottom = rows[0::2], rows[1::2]
    aligned = (top[:-2] + top[2:]) / 8 + top[1:-1] * 0.75, (bottom[:-2] + bottom[1:-1]) / 2
    fields = pooled(np.stack([*aligned, top[1:-1] - top[:-2]]), 1, _FIELD_ROWS)
    down, across = (
        np.linspace(0, length - 2, count, dtype=int)
        for length, count in zip(luma.shape, fields.shape[1:], strict=True)
    )
    sampled = luma[down // 2 * 2 + np.arange(len(down)) % 2]
    gradients = np.subtract(sampled[:, across + 1], sampled[:, across], dtype=np.float32)
    return np.concatenate([fields, [gradients]])


def _measure(frames: Floats) -> FieldMeasures:
    """A row for each frame but the first."""
    fields, (top, bottom, detail, gradients) = frames[:, :2], frames.swapaxes(0, 1)
    within = _comb(top, bottom)
    combs = np.stack([within[:-1], _comb(top[1:], bottom[:-1]), within[1:], _comb(top[:-1], bottom[1:])], 1)
    squares = np.square(np.diff(fields, axis=0))
    changes = np.sqrt(np.stack([squares.max(axis=(2, 3)), squares.mean(axis=(2, 3))], 1))
    change, least_comb = _in_blocks(squares[:, :, 1:]).max(axis=1), combs.min(axis=1)

    as_change = least_comb / _COMB_OF_NOISE
    # Noise is rough. A pan so fast that no two fields match is smooth.
    roughness = _ROUGHEST * _in_blocks(np.square(np.diff(top[1:, 1:], append=top[1:, 1:, -1:])))
    upper_bounds = np.minimum(np.minimum(change, as_change), roughness)
    noise = np.quantile(upper_bounds, 0.25, axis=(1, 2), keepdims=True) + _NOISE_FLOOR
    # In dither and fine stripes the fields differ because of the picture's own detail.
    is_motion = (as_change < 2 * change) & (_in_blocks(np.square(gradients[1:, 1:])) < _ROUGHEST * change)
    weights = np.square(((change - 2 * noise) / (change + noise)).clip(0)) * is_motion

    relative = (combs / (change[:, None] + _NOISE_FLOOR)).clip(max=_MOST_COMB)
    moving = weights.sum(axis=(1, 2))
    mean = (np.einsum("fpyx,fyx->fp", relative, weights) + 1e-3) / (moving[:, None] + 1e-3)
    vertical = _in_blocks(np.square(detail[1:, 1:])) + 1e-3
    excess = (least_comb - _VISIBLE_COMB) / vertical * is_motion
    return FieldMeasures(mean, moving, changes, _products(fields, weights), *_video(fields, excess, weights))


def _products(fields: Floats, weights: Floats) -> Floats:
    gradients = np.diff(fields, axis=-1)
    both = np.concatenate([gradients[:-1], gradients[1:]], 1) * _spread(weights[:, None], gradients.shape[2:])
    vectors = both.reshape(len(weights), 4, -1)
    products: Floats = vectors @ vectors.swapaxes(1, 2)
    return products


def _video(fields: Floats, excess: Floats, weights: Floats) -> tuple[Booleans, Floats, Floats]:
    """A block counts if it is combed in several frames of the batch, since an overlay keeps to its place."""
    combed, often = excess > _USUAL_ALIASING, max(1, np.count_nonzero((excess > 0).any(axis=(1, 2))) / 4)
    blocks = (combed.sum(axis=0) > often) & ((excess > _MOST_ALIASING).sum(axis=0).max() > often)
    grid, weights = _spread(blocks, (STRIPS, STRIPS)), np.maximum(weights, combed & blocks)
    share = weights[:, blocks.any(axis=1)].sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 1e-3)
    share *= (combed & blocks).any(axis=(1, 2))
    order = _order(fields, blocks) if blocks.any() else np.zeros_like(share)
    return np.tile(np.r_[grid.any(axis=1), grid.any(axis=0)], (len(combed), 1)), order, share


def _order(fields: Floats, blocks: Booleans) -> Floats:
    """Steady motion turns each frequency's phase by equal steps, from field to field in their true order.

    This holds at any speed. The combs tell nothing once text or tiles move by more than their own size.
    """
    mask = _spread(blocks, fields.shape[2:])
    spectra = np.fft.rfft2(((fields - fields.mean(axis=0)) * mask)[:, :, mask.any(axis=1)])
    # Shrinking the picture has aliased the upper half of its horizontal frequencies.
    top, bottom = spectra[..., : fields.shape[3] // 4].swapaxes(0, 1)

    def steadiness(first: NDArray[Any], second: NDArray[Any]) -> Floats:
        turns = first[1:] ** 2 * (second[:-1] * second[1:]).conj()
        return np.asarray(turns.real.sum(axis=(1, 2)) / (abs(turns).sum(axis=(1, 2)) + 1e-6))

    return steadiness(top, bottom) - steadiness(bottom, top)


def _comb(top: Floats, bottom: Floats) -> Floats:
    """The squared difference. A horizontal edge shows in one row only, so the lesser of two rows counts."""
    squares = np.square(top - bottom)
    return _in_blocks(np.minimum(squares[:, 1:], squares[:, :-1]))


def _in_blocks(pictures: Floats) -> Floats:
    """The mean of each block."""
    for axis in (-2, -1):
        pictures = pooled(pictures, axis, -(-pictures.shape[axis] // _BLOCK))
    return pictures


def _spread(blocks: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """The blocks' values on another grid over the same picture."""
    for axis, length in zip((-2, -1), shape, strict=True):
        blocks = blocks.take(np.arange(length) * blocks.shape[axis] // length, axis)
    return blocks
