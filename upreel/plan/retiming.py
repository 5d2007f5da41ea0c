"""The output frames of --fps, --slow or a pause: when each is shown, and which frames it lies between."""

from fractions import Fraction

import numpy as np

from upreel.formats import Value
from upreel.plan.series import Series
from upreel.plan.timeline import Timing

PHASES = 1_000_000


class Retiming(Value):
    rate: Fraction
    slow: Fraction
    """How many times as long the output is."""
    ticks: Series
    """When each output frame starts, and then when the last one ends."""
    befores: Series
    """For each output frame, the frame that it shows or starts from."""
    afters: Series
    """The frame that it moves towards: the same if it is that frame untouched. Never another shot's."""
    phases: Series
    """How far it has moved, out of `PHASES`."""

    def applied_to(self, timing: Timing) -> Timing:
        """The output frames' timing. Read by it, a source gives the frame that each one starts from."""
        befores = self.befores.values
        cuts = np.unique(befores.searchsorted(timing.cuts)).tolist()
        return timing.replace(
            source_frames=Series(timing.source_frames.values[befores]),
            field_sources=Series(timing.field_sources.values[befores]),
            rebuilding=timing.rebuilding.of_frames(befores),
            cuts=tuple(cut for cut in cuts if 0 < cut < len(befores)),
            repeats=Series(),
            ticks=self.ticks,
            rate=self.rate,
            slow=self.slow,
        )

    def pair(self, output_frame: int) -> tuple[int, int]:
        return self.befores[output_frame], self.afters[output_frame]

    def phase(self, output_frame: int) -> float:
        return self.phases[output_frame] / PHASES

    def frames_behind(self, output_frames: range) -> range:
        """The frames that these output frames are made from."""
        return range(self.befores[output_frames.start], self.afters[output_frames.stop - 1] + 1)

    def output_frames(self, frames: range) -> range:
        """The output frames that show or start from these frames."""
        return range(*self.befores.values.searchsorted([frames.start, frames.stop]).tolist())
