"""The upscale stage: the engines, then resizing, colour fix and strength, and a check of what came out."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, cast

from torch import Tensor

from upreel.errors import ModelError
from upreel.imaging.clip import CLIP_FRAMES, Clip, overlap, single_frames, trimmed
from upreel.imaging.convert import rgb_clip, to_rgb
from upreel.imaging.resample import resize
from upreel.imaging.transfer import on_host
from upreel.options import Options
from upreel.stages.upscale.color_fix import fix_colors
from upreel.stages.upscale.repeats import SEARCH_FRAMES, Picture, distinct_pictures
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.stages.upscale.tiling import Advance

# Mean levels, from 0 to 1. A result below the first, from a source above the second, is a model's failure.
_BLACK, _LIT = 0.004, 0.15


@dataclass(frozen=True)
class Upscaler:
    models: TiledChain
    options: Options
    shot: range
    advance: Advance = lambda share: None
    """Told each share of a run's work as it is done. Tiles that run in turn give no frame until the end."""
    shot_number: int = 0

    def needs(self, wanted: range) -> range:
        if self.options.repeat_tolerance and not self.models.chain.remembers:
            wanted = range(wanted.start - (wanted.start - self.shot.start) % SEARCH_FRAMES, wanted.stop)
        return self.models.chain.frames_to_feed(wanted, self.shot)

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        if not self.models.has_network and self.models.source == self.models.target:
            yield from self._untouched(clips, wanted)
            return
        checks = (
            ((picture, restored), [restored.mean(), picture.source.planes[0].mean()])
            for picture, restored in self._restored(clips, wanted)
        )
        for (picture, restored), (level, source_level) in on_host(checks):
            self._check(picture.source, float(level), float(source_level))
            result = rgb_clip(self._finish(restored[None], picture.source), 0)
            yield from map(result.numbered, overlap(picture.frames, wanted))

    def _untouched(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        """A resize to the same size skips RGB, which would clip levels and soften chroma."""
        for clip in trimmed(clips, wanted):
            self.advance(len(clip.frames) / len(wanted))
            yield clip

    def _restored(self, clips: Iterator[Clip], wanted: range) -> Iterator[tuple[Picture, Tensor]]:
        """Each picture that a wanted frame shows, with what the engines made of it."""
        fed = self.needs(wanted)
        under_way: deque[Picture] = deque()

        def advance(frames: float) -> None:
            self.advance(frames / len(fed))

        def engine_clips(pictures: Iterator[Picture]) -> Iterator[Tensor]:
            while four := list(islice(pictures, CLIP_FRAMES)):
                under_way.extend(four)
                advance(sum(len(picture.frames) - 1 for picture in four))
                yield to_rgb(*(picture.source for picture in four))

        for restored in self.models.run(
            engine_clips(self._pictures(clips)), fed.start, self.shot_number, advance
        ):
            picture = under_way.popleft()
            if overlap(picture.frames, wanted):
                yield picture, restored
        if under_way:
            raise ModelError(
                f"{self.models.chain.name} gave back {len(under_way)} frames too few; try another model"
            )

    def _pictures(self, clips: Iterator[Clip]) -> Iterator[Picture]:
        """An engine with memory must see every frame. Any other would give a repeat the same result again."""
        if self.models.chain.remembers:
            return (Picture(frame, frame.frames) for frame in single_frames(clips))
        return distinct_pictures(single_frames(clips), self.shot, self.options.repeat_tolerance)

    def _finish(self, restored: Tensor, source: Clip) -> Tensor:
        chain, size = self.models.chain, self.models.target
        result = resize(restored, size)
        color_fix = self.options.color_fix or chain.color_fix
        if color_fix == "none" and self.options.strength == 1:
            return result
        plain = resize(chain.engines[-1].prepare(to_rgb(source), size), size)
        if color_fix != "none":
            result = fix_colors(result, plain, cast(Literal["adain", "wavelet"], color_fix))
        return plain.lerp(result, self.options.strength)

    def _check(self, source: Clip, level: float, source_level: float) -> None:
        if not math.isfinite(level):
            fault = "values that are not numbers (NaN)"
        elif level < _BLACK and source_level / (1 if source.format.matrix == "rgb" else 256) > _LIT:
            fault = "a black picture, where the source has a lit one,"
        else:
            return
        raise ModelError(
            f"{self.models.chain.name} gave {fault} at frame {source.frames.start}; "
            "check its weights or try another model"
        )
