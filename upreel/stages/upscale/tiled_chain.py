"""A chain of engines, with its pictures cut into tiles that fit the device's memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

import torch
from torch import Tensor

from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES
from upreel.imaging.rng import seeded_noise
from upreel.stages.upscale.chain import Chain
from upreel.stages.upscale.layout import SMALLEST_TILE, Layout
from upreel.stages.upscale.tiling import Advance, EnginePass, Tiler


@dataclass(frozen=True)
class TiledChain:
    chain: Chain
    source: Size
    target: Size
    tile_side: int
    spare_bytes: int
    seed: int = 0

    @property
    def device(self) -> torch.device:
        return self.chain.engines[0].device

    @property
    def has_network(self) -> bool:
        return self.chain.has_network

    def run(self, clips: Iterable[Tensor], first_frame: int, shot: int, advance: Advance) -> Iterator[Tensor]:
        """Restore consecutive RGB clips of one shot, and give the results a frame (3 x H x W) at a time."""
        tilers = [
            Tiler(
                engine_pass,
                layout,
                layout.takes_turns(engine_pass.engine, engine_pass.scale, self.spare_bytes),
                seeded_noise(self.seed, self.device),
                lambda frames: advance(frames / len(self._layouts)),
                shot,
            )
            for engine_pass, layout in self._layouts
        ]
        results = tilers[0].run(clips, first_frame)
        for tiler in tilers[1:]:
            results = tiler.run(_regrouped(results), first_frame)
        return (picture for ready in results for picture in ready)

    @property
    def peak_bytes(self) -> int:
        """The device memory that a run needs, beyond the weights."""
        return sum(layout.least_bytes(each.engine, each.scale) for each, layout in self._layouts)

    def with_less_memory(self) -> Self | None:
        """What to try after running out of memory, if tiles can shrink any more."""
        in_use = max(max(tile.core.size) for _, layout in self._layouts for tile in layout.tiles)
        side = min(self.tile_side, in_use) * 2 // 3
        # No spare bytes makes tiles run in turn: the states of smaller tiles would add up to no less.
        return replace(self, tile_side=side, spare_bytes=0) if side >= SMALLEST_TILE else None

    @cached_property
    def _layouts(self) -> list[tuple[EnginePass, Layout]]:
        return [
            (engine_pass, Layout.cut(engine_pass.picture, self.tile_side, engine_pass.engine.traits))
            for engine_pass in self.chain.passes(self.source, self.target)
        ]


def _regrouped(results: Iterable[Tensor]) -> Iterator[Tensor]:
    """One engine's results as clips for the next."""
    frames = (frame for ready in results for frame in ready)
    while four := list(islice(frames, CLIP_FRAMES)):
        yield torch.stack(four).clamp_(0, 1)
