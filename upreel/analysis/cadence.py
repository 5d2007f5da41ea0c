"""Which fields show the same moment, judged from the pictures, and so how to make whole frames of them.

Two frames hold four fields, and each way of spreading pictures over fields leaves its own mark on which
top and bottom fields differ. One frame's mark is faint or absent, so the likeliest run of patterns through
the whole video is found at once, with a cost on every change of pattern.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from upreel.analysis.fields import FieldMeasures
from upreel.analysis.pooling import Floats
from upreel.analysis.viterbi import cheapest_states
from upreel.options import Deinterlace
from upreel.plan.series import Integers
from upreel.plan.timeline import Cadence, FieldSource

Booleans = NDArray[np.bool_]


class _Pattern(NamedTuple):
    """The pictures in the previous frame's fields and in this one's, as letters in order of time."""

    cadence: Cadence
    pictures: str
    follows: tuple[int, ...]
    """The places in `_ONE_ORDER` of the patterns that may come before it."""
    cost: float = 0


_ONE_ORDER = (
    _Pattern("progressive", "aabb", (0, 9)),
    _Pattern("interlaced", "abcd", (1,)),
    _Pattern("shifted", "abbc", (2, 8)),
    # 3:2 pulldown.
    _Pattern("telecined", "aabb", (7,)),
    _Pattern("telecined", "aaab", (3,)),
    _Pattern("telecined", "abbc", (4,)),
    _Pattern("telecined", "abbb", (5,)),
    _Pattern("telecined", "aabb", (6,)),
    # In any other pulldown, a picture held for three fields shifts those after it, or shifts them back.
    _Pattern("shifted", "aaab", (0, 9), cost=0.7),
    _Pattern("shifted", "abbb", (2, 8), cost=0.7),
)
# How `FieldMeasures.combs` rank, from least to most, when the top field is first.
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
_LEADS_TO = np.kron(
    np.eye(2), [[place in pattern.follows for pattern in _ONE_ORDER] for place in range(len(_ONE_ORDER))]
).astype(bool)
_CADENCES = np.array([pattern.cadence for pattern in _PATTERNS])
_TOP_FIRST_MARKS = np.array([_MARKS[pattern.pictures] for pattern in _ONE_ORDER], np.float32)
_STATE_MARKS = np.vstack([_TOP_FIRST_MARKS, _TOP_FIRST_MARKS[:, _OTHER_ORDER]])
_JOINS_PREVIOUS = np.array([pattern.pictures[1] == pattern.pictures[2] for pattern in _PATTERNS])
_JOINS_WITHIN = np.array([pattern.pictures[2] == pattern.pictures[3] for pattern in _PATTERNS])

_FLAGGED_CONTRAST, _UNFLAGGED_CONTRAST = 1.5, 1.9
"""Combs that are within this factor of each other tell nothing."""
_FAINT_COMB = 0.02
_LEAST_COMB_RATIO = 15
_TELLING_BLOCKS = 0.7
_MOST_CERTAINTY = 2.0
_CONTRARY_COST = 2.5
"""Fine detail can look like either field order by turns, which real fields never do."""
_IRREGULAR_COST = 0.35
"""Interlaced video may show any pattern for a frame: motion is uneven, and some pulldowns are odd."""
_CHANGE_COST = 3.0
_UNFLAGGED_COST = 2.0
"""What the evidence must outweigh for a source to be combed when its flags say that it is not."""
_INSERT_SHARE = 0.03
"""So little interlacing in a progressive video is mended without changing the frame rate."""
_LEAST_UNFLAGGED_EVIDENCE = 6
_FIELD_RATE_SHARE = 0.25
"""With this much true interlacing, every field becomes a frame, which keeps the rate steady."""
_INSERT_CONTRAST, _FRAMES_AROUND = 1.4, 25
_MIXED_SHARE = 0.05
_PLAINLY_DIFFERENT = 5
"""Times the usual comb between two fields of one picture."""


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

    def without(self, dropped: Booleans) -> "Frames":
        """Each dropped frame's fields go to the frame before it."""
        return replace(
            self,
            fields=self.fields[np.append(~dropped, True)],
            source_frames=self.source_frames[~dropped],
            field_sources=self.field_sources[~dropped],
        )


def plan_frames(
    measures: FieldMeasures, mode: Deinterlace, *, flagged: bool, flagged_bottom_first: bool
) -> Frames:
    """`flagged` says that the source calls itself interlaced. That lowers the bar, but proves nothing."""
    count = len(measures.combs)
    if mode == "off":
        return _at_frame_rate("progressive", np.zeros(count, bool), np.zeros(count, bool))
    expected = flagged or mode != "auto"
    marks, certainty = _marks(measures, _FLAGGED_CONTRAST if expected else _UNFLAGGED_CONTRAST)
    entry_costs = _entry_costs(mode, flagged, flagged_bottom_first)
    states = cheapest_states(_misfits(marks, certainty), entry_costs, _change_costs(entry_costs))
    shares = _shares(states, certainty)
    combed_share = 1 - shares.get("progressive", 0)
    doubtful = combed_share <= _INSERT_SHARE or combed_share * certainty.sum() < _LEAST_UNFLAGGED_EVIDENCE
    if combed_share == 0 or (doubtful and not expected):
        return _with_inserts(marks, certainty, measures.combs, states)

    bottom_first = _field_orders(states)
    if mode == "frame":
        return _at_frame_rate("interlaced", np.ones(count, bool), bottom_first)
    if shares.get("interlaced", 0) >= _FIELD_RATE_SHARE:
        mixed = shares["interlaced"] < 1 - _MIXED_SHARE
        return _frames("mixed" if mixed else "interlaced", np.arange(2 * count + 1), bottom_first)
    return _frames(_film_cadence(states), _first_fields(states, measures.combs, certainty), bottom_first)


def _marks(measures: FieldMeasures, least_contrast: float) -> tuple[Floats, Floats]:
    """Each frame's combs from 0 for the least to 1 for the most, and how far they can be trusted."""
    combs = measures.combs
    levels = np.sqrt(combs + _FAINT_COMB)
    # Motion shows between frames. What shows only within one is fine detail, such as a striped roof.
    least, most = levels.min(axis=1, keepdims=True), levels[:, 1::2].max(axis=1, keepdims=True)
    marks = ((levels - least) / np.maximum(most - least, 1e-6)).clip(max=1)
    # Steady motion combs a frame by a ninth of the widest pair's difference. With far less, both frames are
    # whole, and one pair across them matches only because the picture moved up or down by a row.
    marks[combs[:, 0::2].max(axis=1) < combs[:, 1::2].max(axis=1) / _LEAST_COMB_RATIO] = _MARKS["aabb"]
    clarity = (1.5 * np.log(np.square(most / least)[:, 0] / least_contrast)).clip(0, _MOST_CERTAINTY)
    clarity *= levels.max(axis=1) < 1.2 * most[:, 0]
    blocks = measures.moving_blocks
    return marks, clarity * blocks / (blocks + _TELLING_BLOCKS)


def _entry_costs(mode: Deinterlace, flagged: bool, flagged_bottom_first: bool) -> NDArray[np.float64]:
    """What it takes to believe each state at all. Where nothing moves, only this decides."""
    costs: NDArray[np.float64] = np.where(flagged_bottom_first == _BOTTOM_FIRST, 0.0, 0.1)
    if mode in ("field", "frame"):
        return np.where(_CADENCES == "interlaced", costs, np.inf)
    if mode == "ivtc":
        costs += np.select([_CADENCES == "telecined", _CADENCES == "interlaced"], [0, np.inf], 1)
        return costs
    costs += np.where(_CADENCES == "progressive", 0, 0.3 if flagged else _UNFLAGGED_COST)
    costs[np.isin(_CADENCES, ("shifted", "telecined"))] += 0.5
    return costs


def _change_costs(entry_costs: NDArray[np.float64]) -> NDArray[np.float64]:
    """From one state to another. What it took to believe in combing at all is not paid again."""
    entering = (entry_costs - np.minimum(entry_costs, _UNFLAGGED_COST)[:, None]).clip(0)
    goes_on = _LEADS_TO & (_CADENCES[:, None] == _CADENCES) & np.isfinite(entry_costs)
    return np.where(goes_on, 0, entering + np.where(_LEADS_TO, 0, _CHANGE_COST))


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
    misfits += [pattern.cost for pattern in _PATTERNS]
    return misfits


def _shares(states: Integers, certainty: Floats) -> dict[Cadence, float]:
    """Each cadence's part of the motion, since still frames fit any pattern."""
    cadences, weights = _CADENCES[states], certainty.astype(np.float64).clip(max=1) + 1e-3
    return {name: weights[cadences == name].sum() / weights.sum() for name in set(cadences.tolist())}


def _film_cadence(states: Integers) -> Cadence:
    cadences: set[Cadence] = set(_CADENCES[states].tolist())
    if cadences == {"progressive", "shifted"} and _LEADS_TO[states[:-1], states[1:]].all():
        return "telecined"
    return cadences.pop() if len(cadences) == 1 else "mixed"


def _field_orders(states: Integers) -> Booleans:
    """Progressive frames have no order of their own, so they take that of the last frame that has."""
    ordered = np.flatnonzero(_CADENCES[states] != "progressive")
    nearest = ordered[(np.searchsorted(ordered, np.arange(len(states)), side="right") - 1).clip(0)]
    orders: Booleans = _BOTTOM_FIRST[states[nearest]]
    return orders


def _first_fields(states: Integers, combs: Floats, certainty: Floats) -> Integers:
    """The fields that begin a new picture."""
    unbroken = np.r_[False, _LEADS_TO[states[:-1], states[1:]]]
    joins = np.stack([_JOINS_PREVIOUS[states] & unbroken, _JOINS_WITHIN[states]], axis=1)
    # A moment of video does not pay for a change of pattern, but fields that plainly differ are not joined.
    differences = np.stack([np.where(_BOTTOM_FIRST[states], combs[:, 3], combs[:, 1]), combs[:, 2]], axis=1)
    moving = certainty[:, None] > 1
    usual = np.median(differences[joins & moving]) if (joins & moving).any() else 0
    plain = np.maximum(_PLAINLY_DIFFERENT * (usual + _FAINT_COMB), combs.max(axis=1, keepdims=True) / 6)
    joins &= ~moving | (differences <= plain)
    return np.flatnonzero(~np.r_[joins.ravel(), False])


def _with_inserts(marks: Floats, certainty: Floats, combs: Floats, states: Integers) -> Frames:
    """Progressive frames, of which a few in a row may be combed: too few to pay for a change of pattern."""
    is_video = (
        np.square(marks[:, None] - _STATE_MARKS[_CADENCES == "interlaced"]).sum(axis=2).min(axis=1) < 0.1
    )
    suspect = (is_video & (certainty > 1)) | (~_JOINS_WITHIN[states] & (certainty > 0.5))
    # Fast motion parts all fields almost alike. Its combing is told from the whole frames around it.
    faint = np.flatnonzero(is_video & (combs.max(axis=1) > _INSERT_CONTRAST * combs.min(axis=1)))
    around = (faint[:, None] + np.arange(-_FRAMES_AROUND, _FRAMES_AROUND + 1)).clip(0, len(combs) - 1)
    suspect[faint] |= combs[faint, 2] > _PLAINLY_DIFFERENT * (np.median(combs[around, 2], 1) + _FAINT_COMB)
    # Two suspects in a row make an insert, which takes in a combed frame at either end.
    inserts = np.convolve(np.r_[suspect[1:] & suspect[:-1], False], np.ones(4))[1:-2] > 0
    bottom_first = combs[inserts, 1].sum() > combs[inserts, 3].sum()
    combed = inserts & (combs[:, 2] > combs.max(axis=1) / _LEAST_COMB_RATIO)
    return _at_frame_rate("progressive", combed, np.full(len(states), bottom_first))


def _at_frame_rate(cadence: Cadence, combed: Booleans, bottom_first: Booleans) -> Frames:
    """A frame for each source frame. One that is combed is made from its first field."""
    whole = _frames(cadence, np.arange(0, 2 * len(combed) + 1, 2), bottom_first)
    first_field = np.where(bottom_first, FieldSource.BOTTOM_FIELD_FIRST, FieldSource.TOP_FIELD_FIRST)
    return replace(whole, field_sources=np.where(combed, first_field, FieldSource.WHOLE))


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
