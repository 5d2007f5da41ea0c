"""One pass over a shot's pictures, in which every measurement is made once.

An analyser asks the shot for what it needs when it is made: another analyser, or a measure of the sampled
frames. Analysers that ask for the same thing share it.
"""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, Generic, TypeVar, cast

from upreel.analysis.sampling import Sample, Sampling
from upreel.frames import Frame, FrameFormat

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound="ShotAnalyser[Any]")
_Due = list[tuple[Callable[[Sample], Any], list[Any]]]
"""Measures, each with the list that gains its result."""


@dataclass
class AnalysedShot:
    """What is known of a shot beforehand, and the analysers that measure it."""

    format: FrameFormat
    pictures: int
    """How many frames will be added. Repeats are left out."""
    seconds: float
    deinterlaced: bool = False
    """Whether most frames were made from a single field."""
    pixel_aspect: float = 1.0
    """The width of a pixel, if its height is 1."""
    hdr: bool = False
    run: Callable[[Callable[[], None]], None] = call
    """Runs the measuring of each sample, in order. It may do so in another thread, before any `result`."""

    def __post_init__(self) -> None:
        self._analysers: dict[object, Any] = {}
        self._results: dict[object, list[Any]] = {}
        self._due: dict[int, _Due] = defaultdict(list)
        self._recent: deque[Frame] = deque(maxlen=3)
        self._added = 0

    def analyser(self, kind: Callable[["AnalysedShot"], Kind]) -> Kind:
        """This shot's one analyser of that kind. It sees each frame before the analyser that asked does."""
        if kind not in self._analysers:
            self._analysers[kind] = kind(self)
        return cast(Kind, self._analysers[kind])

    def sample(self, measure: Callable[[Sample], Result], sampling: Sampling) -> list[Result]:
        """A list that gains the measure of each sampled frame, as the frames are added."""
        if (measure, sampling) not in self._results:
            results = self._results[measure, sampling] = []
            for number in sampling.numbers(self.pictures, self.format.size):
                self._due[number].append((measure, results))
        return self._results[measure, sampling]

    def add(self, frame: Frame) -> None:
        """Measure the next picture. A sample is measured one picture later, when it has both neighbours."""
        for analyser in self._analysers.values():
            analyser.add_frame(frame)
        self._recent.append(frame)
        self._added += 1
        match self._recent:
            case [previous, present, following]:
                self._measure(self._added - 2, [present, previous, following])
            case [first, _]:
                self._measure(0, [first])
        if self._added == self.pictures:
            self._measure(self._added - 1, list(reversed(self._recent))[:2])

    def _measure(self, number: int, frames: list[Frame]) -> None:
        if due := self._due.pop(number, None):
            self.run(partial(_measure_all, Sample(frames, self.format), due))


def _measure_all(sample: Sample, due: _Due) -> None:
    for measure, results in due:
        results.append(measure(sample))


class ShotAnalyser(ABC, Generic[Result]):
    """Measures one thing in a shot. It never writes to a frame."""

    def __init__(self, shot: AnalysedShot) -> None:
        self._shot = shot

    def add_frame(self, frame: Frame) -> None:
        """Called for every picture, in order. Memory may grow only by a short row a frame."""

    @abstractmethod
    def result(self) -> Result:
        """What was measured so far. Several analysers may ask for it."""
