"""The interpolation stage, which turns a shot's frames into its output frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import call
from typing import Any, NamedTuple

from upreel.imaging.clip import Clip, single_frames, with_device
from upreel.imaging.cores import mapped
from upreel.plan.retiming import Retiming
from upreel.stages.finish.interpolate.warps import Interpolator, Mixer


class _Frame(NamedTuple):
    clip: Clip
    prepared: Any
    """None if no output frame is made from this one and another."""


class _Interval(NamedTuple):
    first: _Frame
    second: _Frame
    outputs: list[int]


@dataclass(frozen=True)
class Interpolate:
    """The plan names each output frame's pair and phase, so cuts, holds and segments need no thought here."""

    retiming: Retiming
    interpolator: Interpolator[Any]

    def needs(self, wanted: range) -> range:
        return self.retiming.frames_behind(wanted)

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        clips, device = with_device(clips)
        ends = {end for pair in map(self.retiming.pair, wanted) if pair[0] != pair[1] for end in pair}

        def prepared(clip: Clip) -> _Frame:
            return _Frame(clip, self.interpolator.prepare(clip) if clip.frames.start in ends else None)

        intervals = self._intervals(mapped(prepared, single_frames(clips), device), wanted)
        # Up to half of the output frames are kept ones, which are no work, so each core takes two.
        makers = mapped(lambda interval: (self._maker(interval), interval.outputs), intervals, device, each=2)
        outputs = (partial(make, number) for make, numbers in makers for number in numbers)
        yield from mapped(call, outputs, device, each=2)

    def _intervals(self, frames: Iterator[_Frame], wanted: range) -> Iterator[_Interval]:
        held: dict[int, _Frame] = {}
        for pair, outputs in groupby(wanted, self.retiming.pair):
            held = {number: held.get(number) or _frame(number, frames) for number in dict.fromkeys(pair)}
            yield _Interval(held[pair[0]], held[pair[1]], list(outputs))

    def _maker(self, interval: _Interval) -> Callable[[int], Clip]:
        """Estimate the interval's motion, and give what makes an output frame from its number."""
        first, second, _ = interval
        if first is second:
            return first.clip.numbered
        warps_at = self.interpolator.between(first.prepared, second.prepared)
        mixer, format = Mixer(first.clip, second.clip, self.interpolator.filter), first.clip.format

        def make(number: int) -> Clip:
            t = self.retiming.phase(number)
            return Clip(range(number, number + 1), mixer.mix(warps_at(t), t), format)

        return make


def _frame(number: int, frames: Iterator[_Frame]) -> _Frame:
    return next(frame for frame in frames if frame.clip.frames.start == number)
