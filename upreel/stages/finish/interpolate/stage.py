"""The interpolation stage, which turns a shot's frames into its output frames."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from operator import call
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from upreel.imaging.clip import Clip, concatenated, in_groups, joined, single_frames, with_device
from upreel.imaging.cores import mapped
from upreel.imaging.devices import upload
from upreel.plan.retiming import Retiming
from upreel.plan.series import Series
from upreel.stages.finish.interpolate.warps import Blender, Interpolator, Links

_Pair = tuple[int, int]


class _Frame(NamedTuple):
    clip: Clip
    prepared: Tensor | None
    """None if no new frame is made from it."""


class _Interval(NamedTuple):
    """The output frames that lie between two frames, or that show one frame untouched."""

    pair: _Pair
    first: _Frame
    second: _Frame
    outputs: list[int]
    """Empty for a pair that is only the neighbour of a wanted one."""
    link: Tensor | None = None
    around: tuple[Tensor | None, ...] = ()
    """The links of the pairs before and after it."""


@dataclass(frozen=True)
class Interpolate:
    """The plan gives each output frame's pair and phase, so cuts, holds and segments need no code here."""

    retiming: Retiming
    ticks: Series
    """When each frame starts."""
    interpolator: Interpolator
    batch_frames: int = 1

    def needs(self, wanted: range) -> range:
        pairs = self._pairs(wanted)
        return range(min(pairs)[0], max(pairs)[1] + 1)

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        clips, device = with_device(clips)
        pairs = self._pairs(wanted)
        ends = {end for pair in pairs if pair[0] != pair[1] for end in pair}
        batches = in_groups(single_frames(clips), self.batch_frames)
        frames = chain.from_iterable(mapped(partial(self._prepared, ends), batches, device))
        groups = in_groups(self._intervals(frames, pairs), self.batch_frames)
        linked = chain.from_iterable(mapped(self._linked, groups, device))
        groups = in_groups(self._with_neighbours(linked), self.batch_frames)
        tasks = chain.from_iterable(mapped(self._tasks, groups, device))
        yield from chain.from_iterable(mapped(call, tasks, device))

    def _pairs(self, wanted: range) -> dict[_Pair, list[int]]:
        """The pairs in order, with their wanted output frames. Paths bend by the pairs on either side."""
        pairs = {pair: list(outputs) for pair, outputs in groupby(wanted, self.retiming.pair)}
        if not (moving := [pair for pair in pairs if pair[0] != pair[1]]):
            return pairs
        outputs = self.retiming.output_frames(range(moving[0][0], moving[-1][1] + 1))
        before, after = self.retiming.pair(max(0, outputs.start - 1)), self.retiming.pair(outputs.stop - 1)
        for first, second in ((before, moving[0]), (moving[-1], after)):
            if self._are_neighbours(first, second):
                pairs = {first: [], second: []} | pairs
        return dict(sorted(pairs.items()))

    def _are_neighbours(self, first: _Pair, second: _Pair) -> bool:
        """Whether two pairs share a frame, and last about as long as each other."""
        early, late = (self.ticks[stop] - self.ticks[start] for start, stop in (first, second))
        return first[1] == second[0] and abs(early - late) < early / 10

    def _prepared(self, ends: set[int], frames: list[Clip]) -> list[_Frame]:
        due = {frame.frames.start: frame for frame in frames if frame.frames.start in ends}
        tensors = self.interpolator.prepare(joined([*due.values()])).split(1) if due else ()
        prepared = dict(zip(due, tensors, strict=True))
        return [_Frame(frame._replace(motion=()), prepared.get(frame.frames.start)) for frame in frames]

    def _intervals(self, frames: Iterator[_Frame], pairs: dict[_Pair, list[int]]) -> Iterator[_Interval]:
        held: dict[int, _Frame] = {}
        for pair, outputs in pairs.items():
            held = {number: held.get(number) or _frame(number, frames) for number in dict.fromkeys(pair)}
            yield _Interval(pair, held[pair[0]], held[pair[1]], outputs)

    def _linked(self, intervals: list[_Interval]) -> list[_Interval]:
        if not (moving := [each for each in intervals if each.first is not each.second]):
            return intervals
        links = iter(self.interpolator.link(*_prepared_ends(moving)).split(1))
        return [each if each.first is each.second else each._replace(link=next(links)) for each in intervals]

    def _with_neighbours(self, intervals: Iterator[_Interval]) -> Iterator[_Interval]:
        """The wanted intervals. At most one untouched frame lies between a pair and its neighbour."""
        near = deque[_Interval | None]([None] * 5, maxlen=5)
        for latest in chain(intervals, [None] * 2):
            near.append(latest)
            if (own := near[2]) and own.outputs:
                others = [*filter(None, near)]
                before = (each.link for each in others if self._are_neighbours(each.pair, own.pair))
                after = (each.link for each in others if self._are_neighbours(own.pair, each.pair))
                yield own._replace(around=(next(before, None), next(after, None)))

    def _tasks(self, intervals: list[_Interval]) -> list[Callable[[], list[Clip]]]:
        """Analyse the intervals, and give a task for each batch of their output frames."""
        kept = {n: each.first.clip for each in intervals if each.first is each.second for n in each.outputs}
        moving = [interval for interval in intervals if interval.first is not interval.second]
        make = self._maker(moving) if moving else None

        def task(numbers: list[int]) -> list[Clip]:
            new = [number for number in numbers if number not in kept]
            made = single_frames([make(new)] if make and new else [])
            return [(kept.get(number) or next(made)).numbered(number) for number in numbers]

        outputs = (number for interval in intervals for number in interval.outputs)
        return [partial(task, numbers) for numbers in in_groups(outputs, self.batch_frames)]

    def _maker(self, intervals: list[_Interval]) -> Callable[[list[int]], Clip]:
        """A function that makes a batch of the intervals' output frames, given their numbers."""
        _, *sides, outputs, own, around = zip(*intervals, strict=True)
        firsts, seconds = (joined([frame.clip for frame in side]) for side in sides)
        blank, (before, after) = torch.zeros_like(own[0]), zip(*around, strict=True)
        links = Links._make(
            concatenated([blank if link is None else link for link in side]) for side in (before, own, after)
        )
        warps_at = self.interpolator.between(*_prepared_ends(intervals), links, firsts.format.size)
        blender = Blender(firsts, seconds, self.interpolator.filter)
        pair_of = {number: pair for pair, numbers in enumerate(outputs) for number in numbers}

        def make(numbers: list[int]) -> Clip:
            index, times = [pair_of[number] for number in numbers], [*map(self.retiming.phase, numbers)]
            # With one new frame to each pair, as in a CPU's batch of one, a slice avoids a copy.
            pairs = slice(None) if index == [*range(len(outputs))] else upload(np.array(index), firsts.device)
            t = upload(np.array(times, np.float32), firsts.device).view(-1, 1, 1, 1)
            return Clip(range(len(numbers)), blender.blend(warps_at(pairs, t), pairs, t), firsts.format)

        return make


def _prepared_ends(intervals: list[_Interval]) -> tuple[Tensor, Tensor]:
    firsts, seconds = zip(*((each.first.prepared, each.second.prepared) for each in intervals), strict=True)
    return concatenated(firsts), concatenated(seconds)


def _frame(number: int, frames: Iterator[_Frame]) -> _Frame:
    return next(frame for frame in frames if frame.clip.frames.start == number)
