"""Where a picture is cut into tiles, and how large they can be."""

from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import torch
from torch import Tensor

from upreel.engines.protocol import Engine, Traits
from upreel.frames import Size
from upreel.imaging.clip import Box

SMALLEST_TILE = 16

# Whole pictures are on the device too: float32 frames going in, being blended and being finished.
_PICTURE_BYTES_PER_PIXEL = 3 * 3 * 4
# Allocators waste a little, and the estimates of engines are not exact.
_USABLE_SHARE = 0.92
_WORTH_TAKING_TURNS = 0.75


class Tile(NamedTuple):
    fed: Box
    """What its stream sees: the core and a margin."""
    core: Box
    """Its own part. The cores cover the picture exactly once."""


def _spans(length: int, side: int, margin: int, alignment: int) -> list[tuple[range, range]]:
    """Cut one axis into even cores of at most about `side`, each with the span that is fed for it."""
    units = -(-length // alignment)
    count = 1 if length <= side else -(-units // max(1, side // alignment))
    edges = [min(length, -(-units * index // count) * alignment) for index in range(count + 1)]
    margin = -(-margin // alignment) * alignment
    return [
        (range(max(0, start - margin), min(length, stop + margin)), range(start, stop))
        for start, stop in pairwise(edges)
    ]


@dataclass(frozen=True)
class Layout:
    """The tiles of one engine's picture."""

    picture: Size
    tiles: tuple[Tile, ...]
    feathered: bool
    """Whether margins are blended with the neighbours' instead of cropped."""

    @classmethod
    def cut(cls, picture: Size, side: int, traits: Traits) -> "Layout":
        side = side if traits.tiled else max(picture)
        margin = traits.overlap // 2 if traits.halo is None else traits.halo
        columns, rows = (_spans(length, side, margin, traits.tile_alignment) for length in picture)
        tiles = tuple(
            Tile(*(Box(x.start, y.start, len(x), len(y)) for x, y in zip(column, row, strict=True)))
            for row, column in product(rows, columns)
        )
        return cls(picture, tiles, feathered=traits.halo is None)

    def feathers(self, scale: int, device: torch.device) -> list[Tensor]:
        """Each tile's share of each output pixel that it covers (H x W). Shares add up to one everywhere."""

        def ramp(start: int, length: int, core_start: int, core_length: int) -> Tensor:
            before, after = core_start - start, start + length - core_start - core_length
            centres = torch.arange(length, device=device) + 0.5
            # An edge of the picture has no margin: dividing by zero then leaves that side at one.
            return torch.minimum(centres / (2 * before), (length - centres) / (2 * after)).clamp(max=1)

        boxes = [(fed.times(scale), core.times(scale)) for fed, core in self.tiles]
        shares = [
            torch.outer(
                ramp(fed.top, fed.height, core.top, core.height),
                ramp(fed.left, fed.width, core.left, core.width),
            )
            for fed, core in boxes
        ]
        total = torch.zeros(self.picture.height * scale, self.picture.width * scale, device=device)
        for (fed, _), share in zip(boxes, shares, strict=True):
            fed.of(total).add_(share)
        return [share / fed.of(total) for (fed, _), share in zip(boxes, shares, strict=True)]

    def peak_bytes(self, engine: Engine, scale: int, *, in_turn: bool, frames: int = 1) -> int:
        """The device memory to allow, beyond the weights, with one stream open at a time or all of them."""
        needs = [engine.memory(tile.fed.size, scale) for tile in self.tiles]
        shortest, _ = engine.traits.clip_frames
        states = [need.state for need in needs]
        whole = self.picture.times(scale).pixels * _PICTURE_BYTES_PER_PIXEL * shortest
        working = (max(need.working for need in needs) + whole) * max(1, frames / shortest)
        return int(((max(states) if in_turn else sum(states)) + working) / _USABLE_SHARE)

    def least_bytes(self, engine: Engine, scale: int, frames: int = 1) -> int:
        """The peak of whichever order is better. Running in turn costs disk, so it must save a fair share."""
        together, in_turn = (
            self.peak_bytes(engine, scale, in_turn=turn, frames=frames) for turn in (False, True)
        )
        return in_turn if in_turn < together * _WORTH_TAKING_TURNS else together

    def takes_turns(self, engine: Engine, scale: int, spare_bytes: int) -> bool:
        return self.peak_bytes(engine, scale, in_turn=False) > max(
            spare_bytes, self.least_bytes(engine, scale)
        )


def largest_side(engine: Engine, picture: Size, scale: int, spare_bytes: int) -> int:
    """The largest tile side that fits in memory or, if none does, that comes close to the best."""

    def needed(side: int) -> int:
        return Layout.cut(picture, side, engine.traits).least_bytes(engine, scale)

    side = max(picture)
    if engine.traits.largest_result:
        side = min(side, engine.traits.largest_result // scale)
    if needed(side) <= spare_bytes:
        return side
    smallest = max(SMALLEST_TILE, engine.traits.tile_alignment, side // 32)
    # Whole pictures take memory too, so past some point smaller tiles are only slower.
    allowed = max(spare_bytes, needed(smallest) * 1.1)
    while side > smallest and needed(side) > allowed:
        side = side * 15 // 16
    return max(side, smallest)
