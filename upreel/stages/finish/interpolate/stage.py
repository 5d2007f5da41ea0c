"""The interpolation stage, which turns a shot's frames into its output frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from upreel.imaging.clip import Clip, single_frames
from upreel.plan.retiming import Retiming
from upreel.stages.finish.interpolate.warps import Interpolator, Mixer


@dataclass(frozen=True)
class Interpolate:
    """The plan names each output frame's pair and phase, so cuts, holds and segments need no thought here."""

    retiming: Retiming
    interpolator: Interpolator[Any]

    def needs(self, wanted: range) -> range:
        return self.retiming.frames_behind(wanted)

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        frames, retiming = single_frames(clips), self.retiming
        held: dict[int, Clip] = {}
        prepared: dict[int, Any] = {}
        for pair, outputs in groupby(wanted, retiming.pair):
            held = {number: held.get(number) or _frame(number, frames) for number in dict.fromkeys(pair)}
            first, second = (held[number] for number in pair)
            if first is second:
                yield from map(first.numbered, outputs)
                continue
            prepared = {n: prepared[n] if n in prepared else self.interpolator.prepare(held[n]) for n in pair}
            warps_at = self.interpolator.between(*prepared.values())
            mixer = Mixer(first, second, self.interpolator.filter)
            for number in outputs:
                t = retiming.phase(number)
                yield Clip(range(number, number + 1), mixer.mix(warps_at(t), t), first.format)


def _frame(number: int, frames: Iterator[Clip]) -> Clip:
    return next(frame for frame in frames if frame.frames.start == number)
