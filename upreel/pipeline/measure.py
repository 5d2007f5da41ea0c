"""Measuring each shot's faults and condition, in a pass over the frames as the repairs will see them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter

import numpy as np
from threadpoolctl import threadpool_limits

from upreel.analysis.condition import ConditionMeter
from upreel.analysis.origin.meter import OriginMeter
from upreel.analysis.shot import AnalysedShot
from upreel.callbacks import OnFrames
from upreel.machine.capacity import spare_host_bytes
from upreel.machine.crew import Crew
from upreel.machine.helper import Helper
from upreel.pipeline.origin import MeasuredShot, judged, with_witnesses
from upreel.pipeline.threads import read_ahead, write_behind
from upreel.plan.condition import Condition
from upreel.plan.job import Measurements
from upreel.plan.timeline import FieldSource
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import REPAIRS, Origin
from upreel.video.reader import read_frames, usual_quantiser
from upreel.video.sources.source import Source

_FRAMES_PER_REPORT, _QUEUED = 8, 2
# A run of shots must be long enough to be worth starting a helper process for. With a few runs to a core,
# the cores finish nearly together.
_FEWEST_FRAMES_PER_RUN, _RUNS_PER_CORE = 2000, 4
_HELPER_BYTES, _HELPER_BYTES_PER_PIXEL = 200 * 10**6, 150
_SMALLEST_SIDE = 32
"""A smaller picture has too few pixels to tell a fault from the scene."""

_Measured = list[MeasuredShot]


def measure_shots(
    source: Source,
    video: VideoPlan,
    repairs: Collection[str],
    on_frames: OnFrames,
    *,
    condition: bool,
    cores: int = 1,
    origin: Origin | None = None,
) -> Measurements:
    """The faults that these repairs mend and, if `condition` is set, the noise and softness.

    The `origin` is found, unless it is given.
    Each shot is measured by itself, so sharing a long file's shots among `cores` does not change the result.
    """
    if not (repairs or condition) or min(video.input_format.size) < _SMALLEST_SIDE:
        return Measurements()
    pictures = video.pictures.replace(input_format=video.input_format.as_ycbcr())
    video = video.replace(pictures=pictures)
    measure = partial(_measure_run, source, video, with_witnesses(repairs), condition)
    runs = _runs_of(video.shots, max(_FEWEST_FRAMES_PER_RUN, video.frame_count // (cores * _RUNS_PER_CORE)))
    helper_bytes = _HELPER_BYTES + video.input_format.size.pixels * _HELPER_BYTES_PER_PIXEL
    helpers = min(cores, len(runs), spare_host_bytes() // helper_bytes)
    shots = (
        _in_parallel(measure, runs, helpers, on_frames) if helpers > 1 else measure(video.shots, on_frames)
    )
    return judged(video, shots, origin)


def counting_from(read: int, on_frames: OnFrames) -> OnFrames:
    """For a pass that comes after others, in which `read` frames were read."""
    return lambda done: on_frames(read + done)


def _runs_of(shots: Sequence[range], frames: int) -> list[Sequence[range]]:
    """Consecutive shots, in runs of about this many frames. A shot is never divided."""
    count = max(1, shots[-1].stop // frames)
    return [list(run) for _, run in groupby(shots, lambda shot: shot.start * count // shots[-1].stop)]


def _in_parallel(
    measure: Callable[[Sequence[range], OnFrames], _Measured],
    runs: Sequence[Sequence[range]],
    helpers: int,
    on_frames: OnFrames,
) -> _Measured:
    def work(number: int, helper: Helper, report: OnFrames) -> tuple[int, _Measured]:
        return number, helper.call(partial(measure, runs[number]), [report])

    ended = []
    with Crew[tuple[int, _Measured]]() as crew:
        for number in range(len(runs)):
            if crew.under_way == helpers:
                ended.append(crew.next_result(on_frames))
            crew.start(number, partial(work, number))
        while crew.under_way:
            ended.append(crew.next_result(on_frames))
    return [shot for _, run in sorted(ended, key=itemgetter(0)) for shot in run]


@threadpool_limits.wrap(1, "blas")  # Its products are so small that further threads would only spin.
def _measure_run(
    source: Source,
    video: VideoPlan,
    repairs: Collection[str],
    condition: bool,
    shots: Sequence[range],
    on_frames: OnFrames,
) -> _Measured:
    measured: _Measured = []
    with read_ahead(read_frames(source, video, shots[0].start, shots[-1].stop), _QUEUED) as frames:
        for numbers in shots:
            if video.is_blank(numbers):
                for number, _ in zip(numbers, frames, strict=False):
                    on_frames(number - shots[0].start)
                measured.append(MeasuredShot({}, Condition() if condition else None))
                continue
            distinct = np.isin(numbers, video.timing.picture_edges(numbers))
            shot = _shot(video, numbers, int(distinct.sum()))
            analysers = {name: shot.analyser(REPAIRS[name].analyser) for name in repairs}
            meter = shot.analyser(ConditionMeter) if condition else None
            origin = shot.analyser(OriginMeter)
            # Samples are measured in large operations, which leave Python free for the small ones here.
            with write_behind(_run_all, _QUEUED) as shot.run:
                for number, is_distinct, frame in zip(numbers, distinct, frames, strict=False):
                    if is_distinct:
                        shot.add(frame)
                    if number % _FRAMES_PER_REPORT == 0:
                        on_frames(number - shots[0].start)
            damage = {name: finding for name, each in analysers.items() if (finding := each.result())}
            quantiser = usual_quantiser(source, video, numbers) if meter else 0
            plain, if_tape = (
                meter.reading(is_tape=each).replace(quantiser=quantiser) if meter else None
                for each in (False, True)
            )
            measured.append(MeasuredShot(damage, plain, origin.result(), if_tape))
    return measured


def _run_all(tasks: Iterator[Callable[[], None]]) -> None:
    for task in tasks:
        task()


def _shot(video: VideoPlan, numbers: range, pictures: int) -> AnalysedShot:
    field_sources = video.timing.field_sources.values[numbers.start : numbers.stop]
    return AnalysedShot(
        format=video.input_format,
        pictures=pictures,
        seconds=video.time_seconds(numbers.stop) - video.time_seconds(numbers.start),
        deinterlaced=bool(np.mean(field_sources >= FieldSource.TOP_FIELD_FIRST) > 0.5),
        pixel_aspect=float(video.pictures.geometry.upright_pixel_aspect),
        hdr=video.hdr,
    )
