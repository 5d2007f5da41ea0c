"""The time and disk space of many jobs, from trials on a few that stand for them all."""

import shutil
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

from cachetools import LRUCache

from upreel.callbacks import OnFrames
from upreel.errors import OptionError, SourceError, UpreelError
from upreel.pipeline.pipeline import Pipeline
from upreel.service.dashboard.library import poster_of
from upreel.service.dashboard.words import without_flags
from upreel.service.estimate import Estimator
from upreel.service.views import View
from upreel.storage.files.mounts import nearest_existing
from upreel.storage.sql.values import NewJob
from upreel.video.sources.kinds import source_at

_MOST_OPENED, _MOST_TRIED = 60, 6
_TRIAL_WORK_SECONDS = 3.0
_PIXELS_OF_A_START = 10**6
"""Starting and checking any job takes about as long as restoring this many."""


class Cost(View):
    videos: int
    """Without those that are done already."""
    seconds: float
    """On the machine that serves the page."""
    output_bytes: int
    working_bytes: int
    """What the segments of the largest job take besides, until it ends."""
    free_bytes: int
    left_out: list[str]
    """Why some could not be tried."""


class Pricer:
    def __init__(self) -> None:
        self._tried: LRUCache[object, tuple[float, int]] = LRUCache(256)

    def cost(self, jobs: Sequence[NewJob], pipeline: Pipeline, on_frames: OnFrames) -> Cost:
        errors: list[UpreelError] = []
        pixels, tried = dict[int, float](), dict[int, tuple[float, int]]()

        @contextmanager
        def going_on() -> Iterator[None]:
            on_frames(0)
            try:
                yield
            except (OptionError, SourceError) as error:
                errors.append(error)

        sizes = {place: job.source_stat.size + 1 for place, job in enumerate(jobs)}
        counts = _sample(dict.fromkeys(sizes, 1), sizes, _MOST_OPENED)
        for place in counts:
            with going_on():
                pixels[place] = _pixels(jobs[place]) + _PIXELS_OF_A_START
        counts = _sample(counts, pixels, _MOST_TRIED)
        for place in counts:
            with going_on():
                tried[place] = self._trial(jobs[place], pipeline, on_frames)
        if errors and not tried:
            raise errors[0]
        return Cost(
            videos=len(jobs),
            seconds=sum(counts[place] * seconds for place, (seconds, _) in tried.items()),
            output_bytes=round(sum(counts[place] * size for place, (_, size) in tried.items())),
            working_bytes=max((size for _, size in tried.values()), default=0),
            free_bytes=shutil.disk_usage(nearest_existing(Path(jobs[0].output if jobs else "/"))).free,
            left_out=[without_flags(str(error)) for error in errors],
        )

    def _trial(self, job: NewJob, pipeline: Pipeline, on_frames: OnFrames) -> tuple[float, int]:
        if (key := (job.source, job.source_stat, repr(job.options))) not in self._tried:
            estimate = Estimator(pipeline, _TRIAL_WORK_SECONDS, on_frames).estimate(
                Path(job.source), job.options
            )
            self._tried[key] = estimate.seconds, estimate.output_bytes
        return self._tried[key]


def _pixels(job: NewJob) -> float:
    """In all the frames that it reads, by the source's header."""
    poster, claims = poster_of(job.source, job.source_stat), source_at(Path(job.source), job.options).claims()
    share = min(1, job.options.duration / claims.seconds) if job.options.duration and claims.seconds else 1
    return poster.width * poster.height * claims.frames * share


def _sample(counts: Mapping[int, float], weights: Mapping[int, float], most: int) -> dict[int, float]:
    """A systematic sample, with chances in proportion to weight. `counts` is how many each stands for."""
    if len(weights) <= most:
        return {item: counts[item] for item in weights}
    items = sorted(weights, key=weights.__getitem__)
    ends = list(accumulate(counts[item] * weights[item] for item in items))
    step = ends[-1] / most
    picks = Counter(items[bisect_left(ends, (turn + 0.5) * step)] for turn in range(most))
    return {item: times * step / weights[item] for item, times in picks.items()}
