"""A chain of engines, with its pictures cut into tiles that fit the device's memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch

from upreel.engines.baselines import ResizeEngine
from upreel.engines.protocol import Guidance
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES, Clip
from upreel.imaging.fields import Fields
from upreel.imaging.rng import seeded_noise
from upreel.machine.capacity import steps_for_cores
from upreel.plan.condition import Condition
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

    def run(
        self,
        frames: Iterator[Clip],
        first_frame: int,
        shot: int,
        guidance: Guidance,
        advance: Advance,
    ) -> Iterator[Clip]:
        """Restore a run of one shot's frames, one frame to a clip."""
        noise = seeded_noise(self.seed, self.device)

        def share(done: float) -> None:
            advance(done / len(self._layouts))

        for engine_pass, layout in self._layouts:
            in_turn = layout.takes_turns(engine_pass.engine, engine_pass.scale, self.spare_bytes)
            # What a pre-model makes of the lead-in is the next model's past.
            own = (
                guidance if engine_pass is self._layouts[-1][0] else guidance._replace(wanted=None, detail=0)
            )
            tiler = Tiler(engine_pass, layout, in_turn, noise, share, shot, own)
            shortest, longest = engine_pass.engine.traits.clip_frames
            frames = tiler.restore(frames, first_frame, min(max(self.batch_frames, shortest), longest))
            guidance = guidance._replace(measured=_left_by(engine_pass, guidance.measured), fields=Fields())
        return frames

    def peak_bytes(self, frames: int = 1) -> int:
        """The device memory that a run needs, beyond the weights, with that many frames at once."""
        return sum(layout.least_bytes(each.engine, each.scale, frames) for each, layout in self._layouts)

    @cached_property
    def batch_frames(self) -> int:
        """As many as fit beside tiles that were sized for the shortest clips, so batches shrink first."""
        longest = min(traits.clip_frames[1] for traits in self.chain.traits)
        # A GPU takes several clips at once, as launching small kernels costs more than running them.
        most = CLIP_FRAMES if (is_cpu := self.device.type == "cpu") else longest
        # There, half of the memory is left for the batches of other stages.
        spare = self.spare_bytes // (1 if is_cpu else 2 * steps_for_cores(self.device.type))
        return next(
            frames
            for frames in range(most, 0, -1)
            if self.peak_bytes(frames) <= max(spare, self.peak_bytes())
        )

    def as_plain_resize(self) -> Self:
        engine = ResizeEngine(self.chain.filter)
        engine.place(self.device)
        return replace(self, chain=Chain([engine], self.chain.hashes[-1:]))

    def with_less_memory(self) -> Self | None:
        """What to try after running out of memory: the smallest batches, and then smaller tiles."""
        # With no spare bytes, tiles run in turn. Together, smaller tiles' states would add up to as much.
        tight = replace(self, spare_bytes=0)
        if tight.batch_frames < self.batch_frames or (self.spare_bytes and self.device.type != "cpu"):
            return tight
        tiles = (tile for each, layout in self._layouts if each.engine.traits.tiled for tile in layout.tiles)
        in_use = max((max(tile.core.size) for tile in tiles), default=0) * self.chain.has_network
        side = min(self.tile_side, in_use) * 2 // 3
        return replace(tight, tile_side=side) if side >= SMALLEST_TILE else None

    @cached_property
    def _layouts(self) -> list[tuple[EnginePass, Layout]]:
        passes = self.chain.passes(self.source, self.target)
        return [(each, Layout.cut(each.picture, self.tile_side, each.engine.traits)) for each in passes]


def _left_by(pre_model: EnginePass, measured: Condition) -> Condition:
    """Any pre-model is taken to remove the noise. One that enlarges or is guided deals with the blur too."""
    leaves_blur = pre_model.scale == 1 and not pre_model.engine.traits.guided
    return measured.replace(noise=0) if leaves_blur else Condition(drawn=measured.drawn)
