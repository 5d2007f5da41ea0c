"""A job's engines in the order they run, pre-models first, and what they need as a whole."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch

from upreel.engines.protocol import Engine, Traits
from upreel.engines.self_test import place_checked
from upreel.frames import Size
from upreel.imaging.resample import Filter
from upreel.stages.upscale.layout import largest_side
from upreel.stages.upscale.tiling import EnginePass


@dataclass(frozen=True)
class Chain:
    engines: Sequence[Engine]
    hashes: Sequence[str]
    """Of each engine's weights."""

    @property
    def traits(self) -> list[Traits]:
        return [engine.traits for engine in self.engines]

    @property
    def name(self) -> str:
        return " then ".join(traits.name for traits in self.traits)

    @property
    def sha256(self) -> str:
        if len(self.hashes) == 1:
            return self.hashes[0]
        return hashlib.sha256(" ".join(self.hashes).encode()).hexdigest()

    @property
    def enlarges(self) -> bool:
        return any(traits.scales != (1,) for traits in self.traits)

    @property
    def has_network(self) -> bool:
        """False for a plain resize."""
        return any(engine.networks() or engine.traits.scales for engine in self.engines)

    @property
    def filter(self) -> Filter:
        """For whatever resizing is left to do after the engines. A plain resize is named after its own."""
        return "lanczos" if self.has_network else cast(Filter, self.traits[-1].name)

    @property
    def remembers(self) -> bool:
        return any(traits.lead_in or traits.delay for traits in self.traits)

    @property
    def guided(self) -> bool:
        return any(traits.guided for traits in self.traits)

    @property
    def mends(self) -> bool:
        return self.traits[0].mends

    @property
    def feathers(self) -> bool:
        """Whether the size of the tiles affects the result."""
        return any(traits.halo is None for traits in self.traits)

    @property
    def color_fix(self) -> str:
        return next((traits.color_fix for traits in self.traits if traits.color_fix != "none"), "none")

    @property
    def weights_bytes(self) -> int:
        networks = [network for engine in self.engines for network in engine.networks().values()]
        return sum(weight.nbytes for network in networks for weight in network.parameters())

    def place(self, device: torch.device) -> None:
        for engine in self.engines:
            place_checked(engine, device)

    def passes(self, source: Size, output: Size) -> list[EnginePass]:
        """Pre-models enlarge as little as they can; the model runs its smallest scale that suffices."""
        passes = []
        for index, engine in enumerate(self.engines, 1):
            wanted = output if index == len(self.engines) else source
            if scales := engine.traits.scales:
                # The lesser ratio, as stretching non-square pixels is no reason for a larger scale.
                needed = min(wanted.width / source.width, wanted.height / source.height)
                scale = next((scale for scale in scales if scale >= needed * 0.99), scales[-1])
                passes.append(EnginePass(engine, source, source, scale))
            else:
                passes.append(EnginePass(engine, source, wanted, 1))
            source = passes[-1].result
        return passes

    def fitting_side(self, source: Size, output: Size, spare_bytes: int) -> int:
        """The largest tile side that every engine can work at with this much memory."""
        sides, limits = [], []
        for engine_pass in self.passes(source, output):
            engine, picture = engine_pass.engine, engine_pass.picture
            sides.append(largest_side(engine, picture, engine_pass.scale, spare_bytes))
            if sides[-1] < max(picture):
                limits.append(sides[-1])
        return min(limits, default=max(sides))

    def multiply_adds(self, source: Size, output: Size) -> int:
        """For one frame."""
        return sum(
            traits.multiply_adds * engine_pass.picture.pixels
            for traits, engine_pass in zip(self.traits, self.passes(source, output), strict=True)
        )

    def frames_to_feed(self, wanted: range, shot: range) -> range:
        """The frames of a shot that the engines must see to restore its share of the wanted ones."""
        alignment = math.lcm(*(traits.frame_alignment for traits in self.traits))
        into_shot = max(0, wanted.start - shot.start - sum(traits.lead_in for traits in self.traits))
        stop = min(shot.stop, wanted.stop + sum(traits.delay for traits in self.traits))
        return range(shot.start + into_shot // alignment * alignment, stop)
