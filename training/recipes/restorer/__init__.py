"""The recipes of the restorer, in its two sizes."""

from functools import partial

from training.recipes import Lesson, Recipe
from training.recipes.restorer import losses
from training.recipes.restorer.scene import make_scene
from training.recipes.restorer.starting import starting_network
from upreel.engines.restorer.loading import load_network
from upreel.engines.restorer.network import Shape

# Every scene teaches scale 1 as well as its own.
_FAITHFUL = Lesson(2, losses.fidelity, patches=16, side=26)
# Texture must cost the most faithful picture nothing.
_TEXTURED = Lesson(2, losses.texture, patches=8, side=26, frames=2, teaches="changes.detail")
_LARGE_FAITHFUL, _LARGE_TEXTURED = _FAITHFUL._replace(scale=4), _TEXTURED._replace(scale=4, patches=5)
_USUAL = (*(_FAITHFUL, _TEXTURED, _FAITHFUL) * 3, _TEXTURED, _FAITHFUL)

LITE = Recipe(
    lessons=(*_USUAL, _LARGE_FAITHFUL, *_USUAL, _LARGE_TEXTURED),
    scene=make_scene,
    start=partial(starting_network, Shape()),
    load=load_network,
    errors=losses.errors,
    scenes=1000,
    # With 5, the network learns its scenes by heart, and gains 0.3 dB on them and nothing on any others.
    steps_per_scene=1,
    steps=100_000,
    learning_rate=2e-3,
)
FINE = LITE._replace(
    start=partial(starting_network, Shape(gate_width=64, luma_width=112, luma_layers=12, chroma_width=32))
)
