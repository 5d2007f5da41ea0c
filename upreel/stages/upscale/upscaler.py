"""The upscale stage: the engines, then resizing, colour fix and strength, and a check of what came out."""

import math
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Literal, NamedTuple, cast

import torch
from torch import Tensor

from upreel.engines.protocol import Guidance
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.imaging.clip import (
    Clip,
    batch_length,
    forked,
    in_groups,
    joined,
    overlap,
    rebatched,
    single_frames,
    trimmed,
)
from upreel.imaging.convert import converted, mean_level, resized, rgb_clip, to_rgb
from upreel.imaging.fields import Fields
from upreel.imaging.resample import resize
from upreel.imaging.transfer import on_host
from upreel.options import Options
from upreel.plan.condition import Condition
from upreel.plan.series import Integers
from upreel.stages.upscale.color_fix import fix_colors
from upreel.stages.upscale.repeats import SEARCH_FRAMES, HeldPicture, distinct_pictures
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.stages.upscale.tiling import Advance
from upreel.stages.upscale.true_size import TrueSize

# Mean levels, from 0 to 1. A result below the first, from a source above the second, is a model's failure.
_BLACK, _LIT = 0.004, 0.15
_NATURAL_DETAIL, _DETAIL_OF_VIDEO = 0.75, 0.3
"""Tapes and interlaced video mostly come as MPEG-2, whose blocks more texture would bring out."""
_REPEAT_TOLERANCE = 6
"""In levels, for a frame that planning took for a repeat: what ordinary compression changes in one."""


class Target(NamedTuple):
    """What one output asks of the upscale."""

    size: Size
    is_master: bool = False


class _Batch(NamedTuple):
    """Some pictures before and after the engines, and the frames that show each."""

    source: Clip
    restored: Clip
    showings: list[range]

    @classmethod
    def of(cls, results: Sequence[tuple[HeldPicture, Clip]]) -> "_Batch":
        pictures, restored = zip(*results, strict=True)
        return cls(
            joined([each.source for each in pictures]), joined(restored), [each.frames for each in pictures]
        )


@dataclass(frozen=True)
class Upscaler:
    models: TiledChain
    options: Options
    shot: range
    advance: Advance = lambda share: None
    """Takes each share of the work as it is done. Tiles that run in turn give no frame until the end."""
    shot_number: int = 0
    condition: Condition = field(default_factory=Condition)
    """Of the frames that it is given."""
    fields: Fields = field(default_factory=Fields)
    edges: Integers | None = None
    """The frames at which planning saw a new picture begin, and then the end of the shot."""

    def needs(self, wanted: range) -> range:
        fed = self.models.chain.frames_to_feed(self._from_a_start(wanted), self.shot)
        return self._from_a_start(fed)

    @cached_property
    def _starts(self) -> Sequence[int]:
        """The frames at which the search for repeats begins again, if it has to."""
        if not self.models.chain.remembers:
            return self.shot[::SEARCH_FRAMES] if self.options.repeat_tolerance else ()
        if self.edges is None or len(self.edges) > len(self.shot) or self.fields.share:
            return ()
        return self.edges.tolist() if all(traits.guided for traits in self.models.chain.traits) else ()

    def _from_a_start(self, frames: range) -> range:
        return (
            range(self._starts[bisect_right(self._starts, frames.start) - 1], frames.stop)
            if self._starts
            else frames
        )

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        target = Target(self.models.target, self.options.archival)
        return self.run_at([target], clips, wanted)[target]

    def run_at(
        self, targets: Iterable[Target], clips: Iterator[Clip], wanted: range
    ) -> dict[Target, Iterator[Clip]]:
        """The wanted frames for each target. Those that need the same work of the engines share one run."""
        groups: dict[Hashable, list[Target]] = defaultdict(list)
        for target in targets:
            groups[self._for(target)._work].append(target)
        results: dict[Target, Iterator[Clip]] = {}
        for group, own_clips in zip(groups.values(), forked(clips, len(groups)), strict=True):
            own = self._for(group[0])
            models = replace(own.models, spare_bytes=self.models.spare_bytes // len(groups))
            own = replace(own, models=models, advance=lambda share: self.advance(share / len(groups)))
            results |= zip(
                group, own._run_once([each.size for each in group], own_clips, wanted), strict=True
            )
        return results

    def _for(self, target: Target) -> "Upscaler":
        options = self.options.filled_in(archival=target.is_master)
        return replace(self, models=replace(self.models, target=target.size), options=options)

    @property
    def _work(self) -> Hashable:
        source = self._true_size.size if self._true_size else self.models.source
        passes = self.models.chain.passes(source, self.models.target)
        return self._detail, *((each.picture, each.scale) for each in passes)

    @property
    def _detail(self) -> float:
        is_video = self.fields.prevail or self.condition.tape
        has_none = self.options.archival or self.condition.drawn  # Texture would only fray a drawing's lines.
        usual = 0 if has_none else _DETAIL_OF_VIDEO if is_video else _NATURAL_DETAIL
        return self.models.chain.guided * (usual if self.options.detail == "auto" else self.options.detail)

    @property
    def _true_size(self) -> TrueSize | None:
        """A master, the source's own grain and a share of its own picture all need its own pixels."""
        needs_own = self.options.archival or self.options.denoise != "auto" or self.options.strength < 1
        may_shrink = self.models.chain.mends and not (needs_own or self.fields.share)
        return TrueSize.of(self.models.source, self.condition) if may_shrink else None

    def _run_once(self, sizes: list[Size], clips: Iterator[Clip], wanted: range) -> list[Iterator[Clip]]:
        if true_size := self._true_size:
            smaller = replace(
                self, models=replace(self.models, source=true_size.size), condition=true_size.leaves
            )
            return smaller._run_as_it_is(
                sizes, true_size.shrunk(rebatched(clips, self.models.batch_frames)), wanted
            )
        return self._run_as_it_is(sizes, clips, wanted)

    def _run_as_it_is(self, sizes: list[Size], clips: Iterator[Clip], wanted: range) -> list[Iterator[Clip]]:
        holds_repeats = self.options.repeat_tolerance and self.models.source != self.models.target
        if not (self.models.chain.has_network or holds_repeats):
            return [self._only_resized(clips, wanted)]
        branches = forked(self._checked(clips, wanted), len(sizes))
        return list(map(partial(self._finished, wanted), sizes, branches))

    def _checked(self, clips: Iterator[Clip], wanted: range) -> Iterator[_Batch]:
        length = batch_length(self.models.device, self.models.batch_frames)
        runs = (run for _, run in groupby(self._restored(clips, wanted), lambda pair: pair[1].format))
        batches = (_Batch.of(group) for run in runs for group in in_groups(run, length))
        checks = ((batch, [_plane_means(batch.restored, batch.source)]) for batch in batches)
        for batch, (means,) in on_host(checks, 1):
            for showings, own in zip(batch.showings, means.tolist(), strict=True):
                self._check(
                    showings.start, *map(mean_level, own, (batch.restored.format, batch.source.format))
                )
            yield batch

    def _finished(self, wanted: range, size: Size, batches: Iterator[_Batch]) -> Iterator[Clip]:
        for batch in batches:
            finished = single_frames([self._finish(batch.restored, batch.source, size)])
            for showings, frame in zip(batch.showings, finished, strict=True):
                yield from map(frame.numbered, overlap(showings, wanted))

    def _only_resized(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        """A plain resize skips RGB, which would clip levels and soften chroma."""
        size = self.models.target
        for clip in trimmed(clips, wanted):
            self.advance(len(clip.frames) / len(wanted))
            yield clip if clip.format.size == size else resized(clip, size, self.models.chain.filter)

    def _restored(self, clips: Iterator[Clip], wanted: range) -> Iterator[tuple[HeldPicture, Clip]]:
        """Each picture that a wanted frame shows, with what the engines made of it."""
        fed, remembers = self.needs(wanted), self.models.chain.remembers
        under_way: deque[HeldPicture | None] = deque()
        restores = set(self._from_a_start(wanted))

        def advance(frames: float) -> None:
            self.advance(frames / len(fed))

        def sources() -> Iterator[Clip]:
            for picture in self._pictures(single_frames(clips)):
                # A whole run may wait here while tiles take turns, so its motion is let go.
                under_way.append(picture._replace(source=picture.source._replace(motion=())))
                restores.difference_update(repeats := picture.frames[1:])
                yield picture.source
                if remembers:  # It sees a repeat as the neighbour of other frames, and passes it back.
                    under_way.extend([None] * len(repeats))
                    yield from map(picture.source.numbered, repeats)
                else:
                    advance(len(repeats))

        options = self.options
        guidance = Guidance(
            self.condition, options.denoise, options.sharpen, self._detail, self.fields, restores
        )
        for restored in self.models.run(sources(), fed.start, self.shot_number, guidance, advance):
            if (picture := under_way.popleft()) and overlap(picture.frames, wanted):
                yield picture, restored
        if under_way:
            raise ModelError(
                f"{self.models.chain.name} gave back {len(under_way)} frames too few; try another model"
            )

    def _pictures(self, frames: Iterator[Clip]) -> Iterator[HeldPicture]:
        """Engines are spared repeats, but for those whose memory would make each one's result differ."""
        tolerance, remembers = self.options.repeat_tolerance, self.models.chain.remembers
        if remembers and not self._starts:
            return (HeldPicture(frame, frame.frames) for frame in frames)
        return distinct_pictures(frames, set(self._starts), tolerance or _REPEAT_TOLERANCE * remembers)

    def _finish(self, restored: Clip, source: Clip, size: Size) -> Clip:
        chain, restored = self.models.chain, resized(restored, size)
        color_fix = self.options.color_fix or chain.color_fix
        if color_fix == "none" and self.options.strength == 1:
            return restored
        if color_fix == "none" and restored.format.matrix != "rgb":  # RGB would clip levels above white.
            before = converted(resized(source, size), restored.format)
            pairs = zip(before.planes, restored.planes, strict=True)
            return restored._replace(planes=tuple(torch.lerp(*pair, self.options.strength) for pair in pairs))
        result, plain = to_rgb(restored), resize(chain.engines[-1].prepare(to_rgb(source), size), size)
        if color_fix != "none":
            result = fix_colors(result, plain, cast(Literal["adain", "wavelet"], color_fix))
        return rgb_clip(plain.lerp(result, self.options.strength), 0)

    def _check(self, frame: int, level: float, source_level: float) -> None:
        if not math.isfinite(level):
            fault = "values that are not numbers (NaN)"
        elif level < _BLACK and source_level > _LIT:
            fault = "a black picture, where the source has a lit one,"
        else:
            return
        raise ModelError(
            f"{self.models.chain.name} gave {fault} at frame {frame}; check its weights or try another model"
        )


def _plane_means(*clips: Clip) -> Tensor:
    """Frames x clips x planes."""
    means = torch.stack([plane.mean((1, 2)) for clip in clips for plane in clip.planes], 1)
    return means.view(len(means), len(clips), -1)
