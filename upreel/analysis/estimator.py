"""The small network that reads a shot's blur and halos from its `Statistics`.

It is written with only what numpy's arrays and torch's tensors have in common: planning runs it in numpy,
and training in torch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from upreel.analysis.statistics import PROFILE, SPECTRA

Array = Any

REACH = (14, 6)
"""Of an equaliser, in pixels across and down."""
_EDGE_WIDTH, _HEADS, _WIDTH = 96, 4, 160


class Facts(NamedTuple):
    """What is known of a picture besides."""

    is_field: bool
    is_half_width: bool
    is_tape: bool
    """A tape seldom lacks halos. Elsewhere, what looks like them is as likely to be the scene's."""
    blocks: float


class Estimate(NamedTuple):
    """Each is N x values."""

    across: Array
    down: Array
    """What an equaliser adds to a pixel, as weights for the pixels around it."""
    blur: Array
    """Across and down, as the deviation of a Gaussian in pixels."""


_OUTPUTS = Estimate(2 * REACH[0] + 1, 2 * REACH[1] + 1, 2)
LAYERS = {
    "edge": (PROFILE, _EDGE_WIDTH),
    "edge_features": (_EDGE_WIDTH, _EDGE_WIDTH),
    "edge_weight": (_EDGE_WIDTH, _HEADS),
    "from_across": (_EDGE_WIDTH, _WIDTH),
    "from_down": (_EDGE_WIDTH, _WIDTH),
    "filters": (_WIDTH, _WIDTH),
    "from_facts": (len(Facts._fields), _WIDTH),
    "from_spectra": (SPECTRA, _WIDTH),
    "from_edges": (_WIDTH, _WIDTH),
    "softness": (_WIDTH, _WIDTH),
    **{name: (_WIDTH, outputs) for name, outputs in _OUTPUTS._asdict().items()},
}
"""The inputs and outputs of each."""


def estimate(weights: Mapping[str, Array], edges: Array, spectra: Array, facts: Array) -> Estimate:
    """For N pictures. Each edge is read by itself, and counts by how clearly it shows the filters."""

    def layer(name: str, inputs: Array) -> Array:
        return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    features = layer("edge_features", layer("edge", edges).clip(min=0)).clip(min=0)
    clarity = (layer("edge_weight", features) + 1).clip(min=0) ** 2 + 0.01
    # Each head has its own share of the features: the sharpest edges show the blur, and lone ones the halos.
    by_head = features.reshape(*clarity.shape, -1) * (clarity / clarity.sum(2)[:, :, None])[..., None]
    pooled = by_head.sum(2).reshape(len(edges), 2, -1)
    both_ways = layer("from_across", pooled[:, 0]) + layer("from_down", pooled[:, 1])
    of_edges = (both_ways + layer("from_facts", facts)).clip(min=0)
    of_all = (layer("from_edges", of_edges) + layer("from_spectra", spectra)).clip(min=0)
    # Halos are read from the edges alone: in a spectrum, a soft scene hides them.
    filters, softness = layer("filters", of_edges).clip(min=0), layer("softness", of_all).clip(min=0)
    # An equaliser leaves a flat picture as it is.
    across, down = (
        (each - each.mean(1)[:, None]) / 16 for each in (layer("across", filters), layer("down", filters))
    )
    return Estimate(across, down, layer("blur", softness))
