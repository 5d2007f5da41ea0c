"""Running one engine over whole pictures, a stream to a tile."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from torch import Tensor

from upreel.engines.protocol import Engine, Guidance, Run, Stream, TileContext
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES, Box, Clip
from upreel.imaging.rng import Noise
from upreel.stages.upscale.layout import Layout
from upreel.stages.upscale.spool import open_spool

Advance = Callable[[float], None]
"""A progress callback, which takes the amount of work that was just done."""


@dataclass(frozen=True)
class EnginePass:
    """An engine at work on pictures of one size."""

    engine: Engine
    source: Size
    picture: Size
    """What the engine makes of the source, and tiles are cut from."""
    scale: int

    @property
    def result(self) -> Size:
        return self.source.times(self.scale) if self.engine.traits.scales else self.picture


@dataclass(frozen=True)
class Tiler:
    """Runs the tiles together or in turn, which give the same frames.

    In turn, the device holds one tile's state at a time, and the frames wait on disk.
    """

    engine_pass: EnginePass
    layout: Layout
    in_turn: bool
    noise: Noise
    advance: Advance
    """In frames: a clip through one of eight tiles is half a frame."""
    shot: int = 0
    guidance: Guidance = field(default_factory=Guidance)

    def restore(self, frames: Iterator[Clip], first_frame: int, batch: int = CLIP_FRAMES) -> Iterator[Clip]:
        """Take a run of one shot's frames through the engine, `batch` at a time, one frame to a clip."""
        engine, streams = self.engine_pass.engine, partial(self.through_streams, first_frame=first_frame)
        for frame in engine.restore_shot(frames, Run(self.engine_pass.scale, self.guidance, batch, streams)):
            if not engine.traits.tiled:
                self.advance(1)
            yield frame

    def through_streams(self, clips: Iterable[Tensor], first_frame: int) -> Iterator[Tensor]:
        """Feed the streams consecutive clips, starting with no past, and join their results."""
        order = self._in_turn if self.in_turn else self._together
        return order(clips, first_frame)

    def _together(self, clips: Iterable[Tensor], first_frame: int) -> Iterator[Tensor]:
        streams = [self._open(tile.fed, first_frame) for tile in self.layout.tiles]

        def through_all(clip: Tensor) -> Tensor:
            pictures = self.engine_pass.engine.prepare(clip, self.engine_pass.picture)
            tiles = zip(streams, self.layout.tiles, strict=True)
            return self._join(self._push(stream, tile.fed.of(pictures)) for stream, tile in tiles)

        # A loop's variable would hold each clip while the next is made.
        yield from map(through_all, clips)
        yield self._join(stream.flush() for stream in streams)

    def _in_turn(self, clips: Iterable[Tensor], first_frame: int) -> Iterator[Tensor]:
        with open_spool(self.engine_pass.engine.device) as spool:
            sources, results = [spool.write(clip) for clip in clips], []
            for tile in self.layout.tiles:
                pieces = self._alone(tile.fed, map(spool.read, sources), first_frame)
                results.append([spool.write(piece) for piece in pieces if len(piece)])
            for same_frames in zip(*results, strict=True):
                yield self._join(map(spool.read, same_frames))

    def _alone(self, tile: Box, clips: Iterable[Tensor], first_frame: int) -> Iterator[Tensor]:
        stream = self._open(tile, first_frame)
        for clip in clips:
            yield self._push(stream, tile.of(self.engine_pass.engine.prepare(clip, self.engine_pass.picture)))
        yield stream.flush()

    def _open(self, tile: Box, first_frame: int) -> Stream:
        picture, scale = self.engine_pass.picture, self.engine_pass.scale
        context = TileContext(first_frame, tile, picture, scale, self.noise, self.shot, self.guidance)
        return self.engine_pass.engine.open(context)

    def _push(self, stream: Stream, clip: Tensor) -> Tensor:
        ready = stream.push(clip)
        self.advance(len(clip) / len(self.layout.tiles))
        return ready

    def _join(self, pieces: Iterator[Tensor]) -> Tensor:
        """Whole pictures from the same frames of every tile."""
        first = next(pieces)
        if len(self.layout.tiles) == 1:
            return first
        width, height = self.layout.picture.times(self.engine_pass.scale)
        pictures = self._add(0, first, first.new_zeros(*first.shape[:2], height, width))
        for index, piece in enumerate(pieces, 1):
            self._add(index, piece, pictures)
        return pictures

    def _add(self, index: int, piece: Tensor, pictures: Tensor) -> Tensor:
        """Put one tile's output into whole pictures that began as zeros."""
        fed, core = (box.times(self.engine_pass.scale) for box in self.layout.tiles[index])
        if not self.layout.feathered:
            core.of(pictures).copy_(Box(core.left - fed.left, core.top - fed.top, *core.size).of(piece))
        elif len(piece):
            fed.of(pictures).addcmul_(piece, self._feathers[index])
        return pictures

    @cached_property
    def _feathers(self) -> list[Tensor]:
        return self.layout.feathers(self.engine_pass.scale, self.engine_pass.engine.device)
