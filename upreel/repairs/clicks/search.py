"""Finding clicks and dropouts in one channel, and what each has added to the sound.

A click is added to the sound, so a few samples explain it. A drum, a clap, a raindrop or a pulse of the voice
sets something ringing, and no change to a few samples explains that.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from upreel.analysis.sound import block_length, blocks, power_of, spectra
from upreel.plan.series import Floats, Integers, runs
from upreel.repairs.clicks.prediction import Gap, error_filters, gaps_at

_ORDER, _BLOCK_SECONDS, _CELL_SECONDS = 24, 0.04, 0.0005
_REACH_SECONDS, _FAINTEST, _BATCH = 0.001, 0.001, 256
# Energies, as multiples of what is usual nearby.
_LEAP, _COST_PER_SAMPLE, _LEAST_PROMINENCE, _SURE_PROMINENCE = 12, 6, 60, 1000
_ATTACK_RISE, _DROPOUT_EDGE, _DROPOUT_DEPTH = 4, 30, 0.002
_PERIOD_CELLS, _ALIKE_RATIO = np.arange(6, 56), 5
_LONGEST_DROPOUT_CELLS, _CLEAR_CELLS = 40, 48
_SHARP_SHARE = 0.45
"""No pulse of a voice or an instrument has this much of its energy in one sample."""


class Flaw(NamedTuple):
    start: int
    excess: Floats
    prominence: float
    """How far its error of prediction stands over that of the sound around it, for each sample."""


def find_clicks(channel: Floats, rate: int) -> Iterator[Flaw]:
    reach, context = round(_REACH_SECONDS * rate), max(128, block_length(_BLOCK_SECONDS / 2, rate))
    starts, free_from = _leaps(channel, rate) - reach, 0
    starts = starts[(starts > 3 * reach) & (starts < len(channel) - 6 * reach)]
    for batch in (starts[first : first + _BATCH] for first in range(0, len(starts), _BATCH)):
        for start, gap in zip(batch, gaps_at(channel, batch, 3 * reach, context, _ORDER), strict=True):
            if (click := _click_in(gap, channel, start, reach)) and click.start >= free_from:
                free_from = click.start + len(click.excess)
                yield click


def _click_in(gap: Gap, channel: Floats, start: int, reach: int) -> Flaw | None:
    lull = max(2, reach // 4)
    part, gain = gap.narrowed(reach, _COST_PER_SAMPLE * gap.usual, lull)
    first, stop = start + part.start, start + part.stop
    errors = gap.errors[max(0, part.start - 8) : part.stop + _ORDER]
    # A long flaw must stand out further, since enough free samples explain anything.
    prominence = gain / gap.usual / (stop - first) / (1 + 2 * (stop - first) / reach)
    if prominence < _LEAST_PROMINENCE or errors.sum() > 1.02 * gain + 2 * gap.usual * len(errors):
        return None
    inverse = np.linalg.inv(gap.normal[part, part])
    excess, heard = inverse @ gap.pull[part], channel[first:stop]
    before, after = channel[first - 3 * reach : first], channel[stop : stop + 3 * reach]
    # Filling a gap makes an error of its own, which must be well under what it takes out.
    is_clear = excess @ excess > max(3 * gap.usual * inverse.trace(), _FAINTEST**2)
    is_quieter = len(excess) <= lull or np.sum((heard - excess) ** 2) < heard @ heard
    is_attack = after @ after > _ATTACK_RISE * (before @ before) and prominence < _SURE_PROMINENCE
    return Flaw(first, excess, prominence) if is_clear and is_quieter and not is_attack else None


def _leaps(channel: Floats, rate: int) -> Integers:
    """Where the whitened sound leaps, other than at even steps, as it does for a voice or a horn."""
    length, cell = max(256, block_length(_BLOCK_SECONDS, rate)), block_length(_CELL_SECONDS, rate)
    margin = length // 16
    frames = blocks(np.pad(channel, (margin, length)), length, length - 2 * margin)
    power = power_of(spectra(frames, length)[:, 0])
    power[1:-1] = power[1:-1].clip(max=power[:-2] + power[2:])  # Or a click would be part of its own model.
    whitened = np.fft.irfft(np.fft.rfft(frames) * abs(np.fft.rfft(error_filters(power, _ORDER), length)))
    squares = (whitened[:, margin:-margin] ** 2).reshape(len(frames), -1, cell)
    cells = squares @ np.ones(cell, np.float32)
    places = np.flatnonzero(cells > _LEAP * np.median(cells, axis=1, keepdims=True) + _FAINTEST**2)
    middle = 2 * _PERIOD_CELLS[-1] + 1
    ratios = blocks(np.pad(cells.ravel(), middle), 2 * middle + 1, 1)[places] / cells.take(places)[:, None]
    is_alike = (ratios > 1 / _ALIKE_RATIO) & (ratios < _ALIKE_RATIO) & (ratios == _widened(ratios))
    steps = _widened(is_alike)[:, middle + np.outer([-2, -1, 1, 2], _PERIOD_CELLS)]
    is_periodic = (steps[:, 1:] & steps[:, :-1]).any(axis=(1, 2))
    own, near = squares.reshape(-1, cell)[places], ratios[:, middle - 3 : middle + 4]
    is_sharp = own.max(axis=1) > _SHARP_SHARE * own.sum(axis=1) * near[:, 2:-2].sum(axis=1)
    is_leap = (near.argmax(axis=1) == 3) & (is_sharp | ~is_periodic)
    return np.asarray(places[is_leap] * cell + own[is_leap].argmax(axis=1))


def _widened(rows: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.max([np.roll(rows, shift, axis=1) for shift in (-1, 0, 1)], axis=0))


def find_dropouts(channel: Floats, rate: int) -> Iterator[Flaw]:
    """Some milliseconds of near silence, with no other nearby, at which the sound breaks off."""
    cell, context = block_length(_CELL_SECONDS, rate), block_length(2 * _BLOCK_SECONDS, rate)
    cells = np.vecdot(blocks(channel, cell), blocks(channel, cell))
    usual = np.convolve(cells, np.ones(2 * _CLEAR_CELLS, np.float32), "same") / (2 * _CLEAR_CELLS)
    lulls = runs(cells < _DROPOUT_DEPTH * usual)
    lulls = lulls[lulls[:, 1] - lulls[:, 0] > 1]
    is_clear = np.r_[lulls[:, 0], len(cells)] - np.r_[0, lulls[:, 1]] > _CLEAR_CELLS
    for first, stop in lulls[is_clear[1:] & is_clear[:-1]]:
        edge = min(cells[first - 6 : first].mean(), cells[stop : stop + 6].mean())
        if stop - first <= _LONGEST_DROPOUT_CELLS and edge > max(usual[first] / 30, cell * _FAINTEST**2):
            start, length = (first - 1) * cell, (stop - first + 2) * cell
            (gap,) = gaps_at(channel, np.array([start]), length, context, min(512, context // 8))
            if (prominence := gap.errors[: 3 * cell].max() / gap.usual) > _DROPOUT_EDGE:
                yield Flaw(start, np.linalg.solve(gap.normal, gap.pull), prominence)
