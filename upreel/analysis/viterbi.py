"""Viterbi's algorithm: the cheapest run of states through a whole video."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from upreel.plan.series import Integers


def cheapest_states(misfits: NDArray[Any], first_costs: NDArray[Any], change_costs: NDArray[Any]) -> Integers:
    """`misfits` is frames x states. `change_costs` is states x states, from a row's state to a column's."""
    came_from = np.zeros(misfits.shape, np.uint8)
    costs, every_state = first_costs + misfits[0], np.arange(len(first_costs))
    for frame in range(1, len(misfits)):
        ways = costs[:, None] + change_costs
        came_from[frame] = best = ways.argmin(axis=0)
        costs = ways[best, every_state] + misfits[frame]
    states = np.empty(len(misfits), np.int64)
    state = costs.argmin()
    for frame in reversed(range(len(misfits))):
        states[frame], state = state, came_from[frame, state]
    return states
