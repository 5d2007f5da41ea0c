"""From a shot's decoded frames to the frames that are encoded: clips, engines, finishing and checks."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal, Self, cast

import torch
from torch import Tensor

from upreel.errors import ModelError
from upreel.frames import Frame, FrameFormat
from upreel.imaging.clip import CLIP_FRAMES
from upreel.imaging.convert import to_clip, to_planes
from upreel.imaging.cores import share_of_threads
from upreel.imaging.devices import HostCopy
from upreel.imaging.resample import resize
from upreel.imaging.rng import seeded_noise
from upreel.options import Options
from upreel.stages.upscale.chain import Chain
from upreel.stages.upscale.color_fix import fix_colors
from upreel.stages.upscale.layout import SMALLEST_TILE, Layout
from upreel.stages.upscale.repeats import is_repeat
from upreel.stages.upscale.tiling import Advance, Tiler

# Mean levels, from 0 to 1. An output under the first, from a source over the second, is a model's failure.
_BLACK, _LIT = 0.004, 0.15
# With no network to run, converting and resizing are one part in this many of a job; most is encoding.
_PARTS_WITHOUT_A_NETWORK = 4


@dataclass
class _Picture:
    """A source frame on its way through the engines."""

    source: Frame
    number: int
    showings: int = 1
    """How many frames in a row are this picture."""


@dataclass(frozen=True)
class Restorer:
    """A placed chain, set to work on one job's frames."""

    chain: Chain
    options: Options
    source: FrameFormat
    target: FrameFormat
    tile_side: int
    spare_bytes: int
    advance: Advance

    @cached_property
    def tilers(self) -> list[Tiler]:
        passes = self.chain.passes(self.source.size, self.target.size)
        tilers = []
        for engine_pass in passes:
            layout = Layout.cut(engine_pass.picture, self.tile_side, engine_pass.engine.traits)
            in_turn = layout.takes_turns(engine_pass.engine, engine_pass.scale, self.spare_bytes)
            noise = seeded_noise(self.options.seed, engine_pass.engine.device)
            tilers.append(
                Tiler(engine_pass, layout, in_turn, noise, lambda frames: self.advance(frames / len(passes)))
            )
        return tilers

    def with_less_memory(self) -> Self | None:
        """What to try after running out of memory, if tiles can shrink any more."""
        in_use = max(max(tile.core.size) for tiler in self.tilers for tile in tiler.layout.tiles)
        side = min(self.tile_side, in_use) * 2 // 3
        # With nothing to spare, large states take turns: smaller tiles together would keep no less.
        return replace(self, tile_side=side, spare_bytes=0) if side >= SMALLEST_TILE else None

    @torch.inference_mode()
    def restore(self, frames: Iterable[Frame], fed: range, wanted: range) -> Iterator[Frame]:
        """Take the `fed` frames of one shot, and give back the `wanted` ones."""
        has_network = self.chain.multiply_adds(self.source.size, self.target.size) > 0
        with share_of_threads(1 if has_network else _PARTS_WITHOUT_A_NETWORK):
            yield from self._restore(frames, fed, wanted)

    def _restore(self, frames: Iterable[Frame], fed: range, wanted: range) -> Iterator[Frame]:
        under_way: deque[_Picture] = deque()
        clips = self._clips(self._distinct(frames, fed), under_way)
        results = self.tilers[0].run(clips, fed.start)
        for tiler in self.tilers[1:]:
            results = tiler.run(_regrouped(results), fed.start)

        # A clip's worth of frames is collected late, so that a GPU is never left waiting for its next clip.
        leaving: deque[tuple[_Picture, HostCopy]] = deque()
        for ready in results:
            for restored in ready:
                picture = under_way.popleft()
                if picture.number in wanted:
                    leaving.append((picture, self._finish(restored, picture.source)))
                if len(leaving) > CLIP_FRAMES:
                    yield from self._collect(*leaving.popleft())
        if under_way:
            raise ModelError(
                f"{self.chain.name} gave back {len(under_way)} frames too few; try another model"
            )
        for picture, download in leaving:
            yield from self._collect(picture, download)

    def _distinct(self, frames: Iterable[Frame], numbers: range) -> Iterator[_Picture]:
        """With no memory, the engines would only give the same answer to a repeated picture."""
        tolerance_codes = self.options.repeat_tolerance * 2 ** (self.source.bit_depth - 8)
        held = None
        for number, frame in zip(numbers, frames, strict=True):
            if held and not self.chain.remembers and is_repeat(frame, held.source, tolerance_codes):
                held.showings += 1
                self.advance(1)
                continue
            if held:
                yield held
            held = _Picture(frame, number)
        if held:
            yield held

    def _clips(self, pictures: Iterator[_Picture], under_way: deque[_Picture]) -> Iterator[Tensor]:
        while four := list(islice(pictures, CLIP_FRAMES)):
            under_way.extend(four)
            yield to_clip([picture.source for picture in four], self.source, self.chain.engines[0].device)

    def _finish(self, restored: Tensor, source: Frame) -> HostCopy:
        """The whole-picture stage after the tiles: resizing, colour fix, strength and rounding."""
        level = restored.mean()
        result = resize(restored[None], self.target.size)
        color_fix = self.options.color_fix or self.chain.color_fix
        if color_fix != "none" or self.options.strength < 1:
            clip = to_clip([source], self.source, restored.device)
            plain = resize(self.chain.engines[-1].prepare(clip, self.target.size), self.target.size)
            if color_fix != "none":
                result = fix_colors(result, plain, cast(Literal["adain", "wavelet"], color_fix)).clamp(0, 1)
            result = plain.lerp(result, self.options.strength)
        return HostCopy([level, *to_planes(result[0], self.target)])

    def _collect(self, picture: _Picture, download: HostCopy) -> list[Frame]:
        level, *planes = download.result()
        fault = None
        if not math.isfinite(level):
            fault = "values that are not numbers (NaN)"
        elif level < _BLACK and picture.source[0].mean() / 2**self.source.bit_depth > _LIT:
            fault = "a black picture, where the source has a lit one,"
        if fault:
            raise ModelError(
                f"{self.chain.name} gave {fault} at frame {picture.number}; "
                "check its weights or try another model"
            )
        return [tuple(planes)] * picture.showings


def _regrouped(results: Iterable[Tensor]) -> Iterator[Tensor]:
    """One engine's results as clips for the next."""
    frames = (frame for ready in results for frame in ready)
    while four := list(islice(frames, CLIP_FRAMES)):
        yield torch.stack(four).clamp_(0, 1)
