"""The restorer's way through a shot: following motion, showing the network each frame, and correcting it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor

from upreel.engines.protocol import Guidance
from upreel.engines.restorer.enlargement import corrected, in_cells, prepared
from upreel.engines.restorer.features import Neighbourhood
from upreel.engines.restorer.neighbours import in_bands, neighbourhood, shot_motion, with_stand_ins
from upreel.frames import Size
from upreel.imaging.clip import Clip, batch_length, joined, peeked, single_frames
from upreel.imaging.cores import mapped
from upreel.imaging.loops.restorer import LAGS
from upreel.imaging.window import Window

LEAD_IN, DELAY = -min(LAGS), max(LAGS)
# The network holds over a kilobyte for each cell that it works on. Bands depend on no machine's memory.
_MOST_CELLS_ON_A_CPU, _MOST_CELLS_ON_A_GPU = 150_000, 2_300_000
_FEWEST_BAND_ROWS = 48

_Batch = tuple[Window, list[Clip]]
"""Some frames as the network sees them, and as they are enlarged."""


def bands(cells: Size, device: torch.device) -> list[range]:
    """The rows of a picture's cells, in even runs that are small enough for the network to take at once."""
    most = _MOST_CELLS_ON_A_CPU if device.type == "cpu" else _MOST_CELLS_ON_A_GPU
    count = max(1, min(-(-cells.pixels // most), cells.height // _FEWEST_BAND_ROWS))
    count += count % 2 if count > 1 else 0  # so that no core is left with a band to itself
    return [range(*ends) for ends in pairwise(cells.height * at // count for at in range(count + 1))]


@dataclass(frozen=True)
class ShotRestorer:
    """What is kept from batch to batch is inputs and their motion, so errors cannot build up over a shot.

    A frame that is not wanted serves only as a neighbour, and comes out as it went in.
    """

    correct: Callable[[Neighbourhood], Tensor]
    halo: int
    """How many rows of cells a correction depends on, above and below."""
    guidance: Guidance
    stand_ins: bool = True
    """For the neighbours past a shot's ends. A checkpoint of the earlier design never learned them."""
    _sources: dict[int, Clip] = field(default_factory=dict)

    def restore(self, frames: Iterator[Clip], count: int) -> Iterator[Clip]:
        """A GPU takes `count` frames at once. A CPU's threads take a frame each, or a band of a large one."""
        frames, first = peeked(map(self._seen, frames))
        device, is_large = first.device, len(bands(first.format.chroma_size, first.device)) > 1
        length = batch_length(device, count)
        motion = replace(shot_motion(self.guidance.fields), is_needed=self._is_neighbour)
        batches = self._batches(motion.follow(frames, length), length)
        restored = map(self._restored, batches) if is_large else mapped(self._restored, batches, device)
        return chain.from_iterable(restored)

    def _is_wanted(self, number: int) -> bool:
        return self.guidance.wanted is None or number in self.guidance.wanted

    def _is_neighbour(self, number: int) -> bool:
        return any(map(self._is_wanted, range(number - DELAY, number + LEAD_IN + 1)))

    def _seen(self, frame: Clip) -> Clip:
        source, number = prepared(frame, self.guidance.measured), frame.frames.start
        self._sources[number] = (source if self._is_wanted(number) else frame)._replace(motion=())
        return in_cells(source)

    def _batches(self, frames: Iterator[Clip], length: int) -> Iterator[_Batch]:
        held: dict[int, Clip] = {}
        waiting: list[int] = []

        def batch() -> _Batch:
            numbers, around = waiting[:length], range(min(held), max(held) + 1)
            window = Window(np.array(list(filter(self._is_wanted, numbers)), int), dict(held), around)
            del waiting[:length]
            for number in range(around.start, numbers[-1] + 1 - LEAD_IN):
                del held[number]
            return window, list(map(self._sources.pop, numbers))

        for frame in frames:
            held[frame.frames.start] = frame
            waiting.append(frame.frames.start)
            if len(waiting) == length + DELAY:
                yield batch()
        while waiting:
            yield batch()

    def _restored(self, batch: _Batch) -> list[Clip]:
        window, sources = batch
        frames, wanted = {frame.frames.start: frame for frame in sources}, window.numbers.tolist()
        if wanted:
            is_lowered = self.guidance.fields.of(window.numbers) == 1
            row_shift = window.floats(is_lowered) if is_lowered.any() else None
            clip = corrected(
                joined([frames[number] for number in wanted]), self._corrections(window), row_shift
            )
            frames |= zip(wanted, map(Clip.numbered, single_frames([clip]), wanted), strict=True)
        return list(frames.values())

    def _corrections(self, window: Window) -> Tensor:
        def correction(seen: Neighbourhood) -> Tensor:
            return self.correct(with_stand_ins(seen, window) if self.stand_ins else seen)

        like = window.held[window.shot.start]
        if len(parts := bands(cells := like.format.chroma_size, like.device)) == 1:
            return correction(neighbourhood(window, self.guidance.fields))
        band = in_bands(window, self.guidance.fields)

        def of_band(rows: range) -> Tensor:
            seen = range(max(0, rows.start - self.halo), min(cells.height, rows.stop + self.halo))
            return correction(band(seen)).narrow(2, rows.start - seen.start, len(rows))

        return torch.cat([*mapped(of_band, parts, like.device)], 2)
