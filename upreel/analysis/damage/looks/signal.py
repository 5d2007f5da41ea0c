"""Measures of a video signal's noise and timing, each from one look at a shot."""

import numpy as np
from einops import rearrange, reduce
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from upreel.analysis.damage.looks.tiles import Floats, Tiles, peak_offset

_QUIET_SHARE = 0.3  # of the tiles; in the rest, motion that was not followed adds to the noise
_FLAT_SHARE = 0.15
_BLOCK = 12
_STREAK_SAMPLES = 4  # 8 pixels
_LAG_REACH = (6, 4)  # samples at half size, across and down
_LAG_DISAGREEMENT = 2.0  # pixels; strips that differ by this much halve the lag
_CLEAR_MATCH = 1.08  # times the worst
_JOLT_REACH = 24  # pixels
_LIT = (22, 232)  # levels between which noise is not clipped


def chroma_noise(tiles: Tiles) -> tuple[float, float]:
    """The standard deviations of chroma's noise, and of the part of it that is streaks."""
    chroma = tiles.chroma[:, _lit(tiles)]
    tints = chroma[1:] - chroma[0]
    tints -= tints.mean((-2, -1), keepdims=True)
    # Grain and compression are alike across and down. Tape's colour noise is drawn out along the lines.
    gap = _STREAK_SAMPLES
    streaks = _dot(tints[..., gap:], tints[..., :-gap]) - _dot(tints[..., gap:, :], tints[..., :-gap, :])
    powers = _dot(tints, tints).mean(-1), streaks.mean(-1)
    color, streaky = (np.sqrt(max(np.quantile(power, _QUIET_SHARE), 0) / 2) for power in powers)
    return float(color), float(streaky)


def luma_noise(tiles: Tiles) -> float:
    """The standard deviation, measured in the flattest blocks, where a poor match changes nothing.

    Flatness is judged from the sum of two frames, whose noise is independent of their difference's.
    """
    luma = tiles.luma[:, _lit(tiles)]
    blocks = rearrange(luma, "frame tile (h y) (w x) -> frame (tile h w) y x", y=_BLOCK, x=_BLOCK)
    blocks = blocks - blocks.mean((-2, -1), keepdims=True)
    sums, changes = blocks[1:] + blocks[0], blocks[1:] - blocks[0]
    texture = _dot(sums, sums)
    flat = texture <= np.quantile(texture, _FLAT_SHARE)
    sums, changes = sums[flat], changes[flat]
    # Tiles are matched only to a whole pixel, so take out what the rest of the shift explains.
    for slopes in np.gradient(sums, axis=(1, 2)):
        changes -= slopes * (_dot(changes, slopes) / (_dot(slopes, slopes) + 1e-3))[:, None, None]
    return float(np.sqrt(np.median(_dot(changes, changes)) / 2))


def _lit(tiles: Tiles) -> NDArray[np.bool_]:
    """The tiles whose noise is not clipped, or all if there are none."""
    brightness = tiles.luma[0].mean((-2, -1))
    lit: NDArray[np.bool_] = (brightness > _LIT[0]) & (brightness < _LIT[1])
    return lit if lit.any() else ~lit


def jitter(tiles: Tiles) -> float:
    """The standard deviation of the shifts of the present's lines, in pixels.

    Each shift is measured twice: in every other tile against the frame before, and in the rest against the
    frame after. Only the present's jitter is common to both, so their product is free of noise and motion.
    """
    shifts, weights = [], []
    for side in (1, 2):
        present, other = tiles.luma[0, :, side - 1 :: 2], tiles.luma[side, :, side - 1 :: 2]
        both, changes = present + other, (other - present)[..., 2:-2]
        slopes = (both[..., 4:] - both[..., :-4]) / 8
        # Two lines are taken together, so that combing does not count.
        pulls, holds = (
            lines[..., 1:] + lines[..., :-1] for lines in ((changes * slopes).sum(3), (slopes**2).sum(3))
        )
        pulls -= holds * pulls.sum(2, keepdims=True) / (holds.sum(2, keepdims=True) + 1)
        weights.append(holds.sum(1) + 100)
        shifts.append((pulls.sum(1) / weights[-1]).clip(-2, 2))
    weight = np.sqrt(np.minimum(*weights))
    return float(np.sqrt(max(np.average(shifts[0] * shifts[1], weights=weight), 0)))


def jolts(tiles: Tiles) -> tuple[int, int, int]:
    """Pixels by which the picture's speed changes: across at its top, across in its lower half, and down."""
    height = len(tiles.sources[0])
    top, lower = np.s_[height // 20 : height // 4 : 4], np.s_[height // 2 : -height // 20 : 8]
    return (
        _jolt([luma[top].mean(0) for luma in tiles.sources]),
        _jolt([luma[lower].mean(0) for luma in tiles.sources]),
        _jolt([luma[:, ::8].mean(1) for luma in tiles.sources]),
    )


def _jolt(profiles: list[Floats]) -> int:
    """From the mean line or column of the three frames. The root keeps one hard edge from deciding."""
    edges = np.array(profiles)[:, 2:] - np.array(profiles)[:, :-2]
    present, *others = np.sign(edges) * np.sqrt(abs(edges))
    shifts = [
        np.correlate(other, present[_JOLT_REACH:-_JOLT_REACH]).argmax() - _JOLT_REACH for other in others
    ]
    return abs(int(sum(shifts))) if present.any() else 0


def edge_matches(tiles: Tiles) -> list[Floats]:
    """Across and down: how well chroma's edges match luma's, as rows x columns x shifts of chroma."""
    luma = (tiles.luma[0, ..., ::2, ::2] + tiles.luma[0, ..., 1::2, ::2])[:, :, None]
    matches = []
    for axis, reach, span in zip((-1, -2), _LAG_REACH, (3, 2), strict=True):
        light, color = (planes.swapaxes(axis, -1) for planes in (luma, tiles.chroma[0]))
        light, color = (planes[..., span:] - planes[..., :-span] for planes in (light, color))
        # Colour may rise or fall with brightness, so each patch counts by the size of its match alone.
        forward = _patch_sums(light[..., reach:-reach], sliding_window_view(color, 2 * reach + 1, -1))
        backward = _patch_sums(color[..., reach:-reach], sliding_window_view(light, 2 * reach + 1, -1))
        matches.append(forward + backward[..., ::-1])
    return matches


def lag(matches: Floats) -> float:
    """Pixels by which chroma trails luma, from the sum of many looks' `edge_matches`.

    Shadows and reflections part colour from brightness too, but only in places. So the picture is judged in
    strips, and the lag is believed as far as they agree.
    """
    strips = [strip for axis in (0, 1) for strip in np.array_split(matches, 3, axis)]
    lags = np.array([_best_shift(strip.sum((0, 1))) for strip in strips if strip.size])
    middle = np.median(lags)
    return float(middle / (1 + (np.median(abs(lags - middle)) / _LAG_DISAGREEMENT) ** 4))


def _best_shift(matches: Floats) -> float:
    best = int(matches.argmax())
    if best in (0, len(matches) - 1) or matches[best] < _CLEAR_MATCH * matches.min():
        return 0
    return 2 * float(best - len(matches) // 2 + peak_offset(matches[best - 1 : best + 2]))


def _patch_sums(still: Floats, shifted: Floats) -> Floats:
    lines = (still[..., None, :] @ shifted)[..., 0, :]
    patches = reduce(lines, "h w plane (patch line) shift -> h w (plane patch) shift", "sum", line=6)
    total: Floats = abs(patches).sum(2)
    return total


def _dot(first: Floats, second: Floats) -> Floats:
    """The mean product over each tile."""
    products: Floats = np.einsum("...yx,...yx->...", first, second) / (first.shape[-1] * first.shape[-2])
    return products
