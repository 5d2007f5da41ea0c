"""Cadence detection and field matching: which fields show the same moment, judged from the pictures.

Two frames hold four fields, and each cadence has a signature: which of the top and bottom fields comb
against each other. One frame's signature is faint or absent, so Viterbi's algorithm finds the likeliest
sequence of patterns over the whole video, with a cost for every change of pattern.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from upreel.analysis.measures import Floats
from upreel.plan.series import Integers
from upreel.plan.timeline import Cadence, FieldSource

Booleans = NDArray[np.bool_]
Mode = Literal["auto", "off", "field", "ivtc"]


class _Pattern(NamedTuple):
    """The pictures in the previous frame's fields and in this one's, as letters in order of time."""

    cadence: Cadence
    pictures: str
    follows: int
    """The place in `_ONE_ORDER` of the pattern before it."""


_ONE_ORDER = (
    _Pattern("progressive", "aabb", 0),
    _Pattern("interlaced", "abcd", 1),
    _Pattern("shifted", "abbc", 2),
    _Pattern("telecined", "aabb", 7),
    _Pattern("telecined", "aaab", 3),
    _Pattern("telecined", "abbc", 4),
    _Pattern("telecined", "abbb", 5),
    _Pattern("telecined", "aabb", 6),
)
# How `Measures.combs` rank, from least to most, when the top field is first.
_MARKS = {
    "aabb": (0, 1, 0, 1),
    "abcd": (0, 0, 0, 1),
    "aaab": (0, 0, 1, 1),
    "abbb": (1, 0, 0, 1),
    "abbc": (0.6, 0, 0.6, 1),
}
_OTHER_ORDER = [0, 3, 2, 1]

# A state is a pattern and a field order: first every pattern top first, then every pattern bottom first.
_PATTERNS = _ONE_ORDER * 2
_BOTTOM_FIRST = np.arange(len(_PATTERNS)) >= len(_ONE_ORDER)
_FOLLOWS = np.array([pattern.follows for pattern in _PATTERNS]) + _BOTTOM_FIRST * len(_ONE_ORDER)
_CADENCES = np.array([pattern.cadence for pattern in _PATTERNS])
_TOP_FIRST_MARKS = np.array([_MARKS[pattern.pictures] for pattern in _ONE_ORDER], np.float32)
_STATE_MARKS = np.vstack([_TOP_FIRST_MARKS, _TOP_FIRST_MARKS[:, _OTHER_ORDER]])
_JOINS_PREVIOUS = np.array([pattern.pictures[1] == pattern.pictures[2] for pattern in _PATTERNS])
_JOINS_WITHIN = np.array([pattern.pictures[2] == pattern.pictures[3] for pattern in _PATTERNS])

_NOISE = 4.0
"""Mean square differences of about this size are grain and compression."""
_FLAGGED_CONTRAST, _UNFLAGGED_CONTRAST = 1.5, 1.9
"""Comb scores within this factor of each other are no evidence."""
_CONTRARY_COST = 2.5
"""Fine detail can look like either field order by turns, which real fields never do."""
_IRREGULAR_COST = 0.35
"""Interlaced video may show any pattern for a frame: motion is uneven, and some pulldowns are odd."""
_CHANGE_COST = 2.5
_UNFLAGGED_COST = 2.0
"""The cost of calling a source interlaced or telecined when it is flagged progressive."""
_LEAST_UNFLAGGED_SHARE = 0.03
_FIELD_RATE_SHARE = 0.25
"""With this much true interlacing, every field becomes a frame, which keeps the rate steady."""
_MIXED_SHARE = 0.05
_PLAINLY_DIFFERENT = 10
"""Times the usual difference between two fields of one picture."""


@dataclass(frozen=True)
class Frames:
    """The frames to make. Fields are numbered in order of time, two to a source frame."""

    cadence: Cadence
    fields: Integers
    """Each frame's first field, and then the number of fields."""
    source_frames: Integers
    field_sources: Integers
    bottom_first: Booleans
    """For each source frame."""


def plan_frames(combs: Floats, mode: Mode, *, flagged: bool, flagged_bottom_first: bool) -> Frames:
    """`flagged` says that the source calls itself interlaced. That lowers the bar, but proves nothing."""
    count = len(combs)
    untouched = _frames("progressive", np.arange(0, 2 * count + 1, 2), np.zeros(count, bool))
    if mode == "off":
        return untouched
    expected = flagged or mode != "auto"
    marks, certainty = _marks(combs, _FLAGGED_CONTRAST if expected else _UNFLAGGED_CONTRAST)
    states = _likeliest_states(_misfits(marks, certainty), _entry_costs(mode, flagged, flagged_bottom_first))
    shares = _shares(states, certainty)
    if 1 - shares.get("progressive", 0) <= (0 if expected else _LEAST_UNFLAGGED_SHARE):
        return untouched

    bottom_first = _field_orders(states)
    if shares.get("interlaced", 0) >= _FIELD_RATE_SHARE:
        mixed = shares["interlaced"] < 1 - _MIXED_SHARE
        return _frames("mixed" if mixed else "interlaced", np.arange(2 * count + 1), bottom_first)
    cadence: Cadence = next(iter(shares)) if len(shares) == 1 else "mixed"
    return _frames(cadence, _first_fields(states, combs, certainty), bottom_first)


def _marks(combs: Floats, least_contrast: float) -> tuple[Floats, Floats]:
    """Each frame's combs from 0 for the least to 1 for the most, and how far they can be trusted."""
    levels = np.sqrt(combs + _NOISE)
    # Motion shows between frames. What shows only within one is fine detail, such as a striped roof.
    least, most = levels.min(axis=1, keepdims=True), levels[:, 1::2].max(axis=1, keepdims=True)
    marks = ((levels - least) / np.maximum(most - least, 1e-6)).clip(max=1)
    return marks, (1.5 * np.log(np.square(most / least)[:, 0] / least_contrast)).clip(0, 1)


def _entry_costs(mode: Mode, flagged: bool, flagged_bottom_first: bool) -> NDArray[np.float64]:
    """The prior cost of each state. It alone decides where nothing moves."""
    costs: NDArray[np.float64] = np.where(flagged_bottom_first == _BOTTOM_FIRST, 0.0, 0.1)
    if mode != "auto":
        return np.where(("interlaced" if mode == "field" else "telecined") == _CADENCES, costs, np.inf)
    costs += np.where(_CADENCES == "progressive", 0, 0.3 if flagged else _UNFLAGGED_COST)
    costs[np.isin(_CADENCES, ("shifted", "telecined"))] += 0.5
    return costs


def _misfits(marks: Floats, certainty: Floats) -> Floats:
    """Frames x states."""
    misfits: Floats = np.stack([np.square(marks - mark).sum(axis=1) for mark in _STATE_MARKS], axis=1)
    looks_bottom_first = marks[:, 1] - marks[:, 3]
    for bottom_first, contrary in ((False, looks_bottom_first), (True, -looks_bottom_first)):
        ordered = bottom_first == _BOTTOM_FIRST
        interlaced = ordered & (_CADENCES == "interlaced")
        irregular = misfits[:, ordered].min(axis=1, keepdims=True) + _IRREGULAR_COST
        misfits[:, interlaced] = np.minimum(misfits[:, interlaced], irregular)
        misfits[:, ordered & (_CADENCES != "progressive")] += _CONTRARY_COST * contrary.clip(0)[:, None] ** 2
    misfits *= certainty[:, None]
    return misfits


def _likeliest_states(misfits: Floats, entry_costs: NDArray[np.float64]) -> Integers:
    """Viterbi's algorithm."""
    count = len(misfits)
    changed = np.zeros(misfits.shape, bool)
    best_before = np.zeros(count, np.int64)
    # Transition costs. The prior cost of combing in an unflagged source is paid only once.
    change_costs = _CHANGE_COST + (entry_costs - np.minimum(entry_costs, _UNFLAGGED_COST)[:, None]).clip(0)
    costs = entry_costs.copy()
    for frame in range(1, count):
        best_before[frame] = best = costs.argmin()
        staying, changing = costs[_FOLLOWS], costs[best] + change_costs[best]
        np.less(changing, staying, out=changed[frame])
        costs = np.minimum(staying, changing) + misfits[frame]
    states = np.empty(count, np.int64)
    state = costs.argmin()
    for frame in reversed(range(count)):
        states[frame] = state
        state = best_before[frame] if changed[frame, state] else _FOLLOWS[state]
    return states


def _shares(states: Integers, certainty: Floats) -> dict[Cadence, float]:
    """Each cadence's part of the motion, since still frames fit any pattern."""
    cadences, weights = _CADENCES[states], certainty.astype(np.float64) + 1e-3
    return {name: weights[cadences == name].sum() / weights.sum() for name in set(cadences.tolist())}


def _field_orders(states: Integers) -> Booleans:
    """Progressive frames have no order of their own, so they take that of the last frame that has."""
    ordered = np.flatnonzero(_CADENCES[states] != "progressive")
    nearest = ordered[(np.searchsorted(ordered, np.arange(len(states)), side="right") - 1).clip(0)]
    orders: Booleans = _BOTTOM_FIRST[states[nearest]]
    return orders


def _first_fields(states: Integers, combs: Floats, certainty: Floats) -> Integers:
    """The fields that begin a new picture."""
    unbroken = _FOLLOWS[states] == np.r_[-1, states[:-1]]
    joins = np.stack([_JOINS_PREVIOUS[states] & unbroken, _JOINS_WITHIN[states]], axis=1)
    # A brief video insert is too short to change the pattern, so never weave fields that plainly differ.
    differences = np.stack([np.where(_BOTTOM_FIRST[states], combs[:, 3], combs[:, 1]), combs[:, 2]], axis=1)
    moving = certainty[:, None] > 0.5
    usual = np.median(differences[joins & moving]) if (joins & moving).any() else 0
    plain = np.maximum(_PLAINLY_DIFFERENT * (usual + _NOISE), combs.max(axis=1, keepdims=True) / 6)
    joins &= differences <= plain
    return np.flatnonzero(~np.r_[joins.ravel(), False])


def _frames(cadence: Cadence, fields: Integers, bottom_first: Booleans) -> Frames:
    first, lengths = fields[:-1], np.diff(fields)
    starts_late = first % 2 == 1
    source_frames = first // 2 + (starts_late & (lengths > 1))
    bottom = bottom_first[source_frames]
    field_sources = np.select(
        [(lengths == 1) & starts_late, lengths == 1, (lengths == 2) & starts_late],
        [
            np.where(bottom, FieldSource.TOP_FIELD_SECOND, FieldSource.BOTTOM_FIELD_SECOND),
            np.where(bottom, FieldSource.BOTTOM_FIELD_FIRST, FieldSource.TOP_FIELD_FIRST),
            np.where(bottom, FieldSource.BOTTOM_WITH_PREVIOUS_TOP, FieldSource.TOP_WITH_PREVIOUS_BOTTOM),
        ],
        FieldSource.WHOLE,
    )
    return Frames(cadence, fields, source_frames, field_sources, bottom_first)
