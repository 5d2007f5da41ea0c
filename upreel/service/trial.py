"""Real jobs on a few brief excerpts of a source, from which the time and the size of the whole follow."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from upreel.callbacks import OnFrames, SegmentCallbacks
from upreel.options import UNDIVIDED, Options
from upreel.pipeline.outputs import segment_files
from upreel.pipeline.pipeline import Pipeline
from upreel.video.glimpse import packet_sizes

_WARM_UP_FRAMES, _FEWEST_FRAMES, _MOST_FRAMES = 4, 20, 200
_PLACES = (1 / 2, 1 / 6, 5 / 6)
_REACH_SECONDS = 600.0
"""An excerpt's plan reads the file up to it, so none lies later than this."""
_KEY_FRAME_INTERVAL = 150


class Costs(NamedTuple):
    """The pixels are those of all the output's frames."""

    fixed_seconds: float
    seconds_per_pixel: float
    bytes_per_pixel: float
    encoder_wait: float
    """The share of the segments' time in which they waited for the encoder."""


class _Run(NamedTuple):
    frames: int
    frame_pixels: int
    seconds: float
    key_bytes: int
    later_bytes: int
    """Of the first picture, and of the others."""
    other_bytes: int
    """Of the sound and the container."""
    encoder_wait: float
    is_left_out: bool


@dataclass(frozen=True)
class Trial:
    pipeline: Pipeline
    source: Path
    options: Options
    length: float
    """The seconds of the source that the job covers."""
    on_frames: OnFrames

    def excerpt(self, place: float, seconds: float) -> Options:
        """`place` runs from 0 to 1."""
        start = self.options.start + max(0, min(self.length, _REACH_SECONDS) - seconds) * place
        return self.options.replace(start=start, duration=min(seconds, self.length), **UNDIVIDED)

    def costs(self, rate: float, work_seconds: float) -> Costs:
        """`rate` is of output frames to a second of the source.

        What a job costs however short it is, such as starting FFmpeg, shows in a run of a few frames.
        What the longer runs take beyond that is the cost of their further frames.
        """
        total = max(1, round(self.length * rate))
        least = self._run(0.5, _WARM_UP_FRAMES / rate)
        if least.seconds > 4 * work_seconds:
            return _costs(least._replace(frames=0, seconds=0, other_bytes=0), [least], total)
        least = self._run(0.5, _WARM_UP_FRAMES / rate)  # The first also loaded the model.
        runs, frames = list[_Run](), _FEWEST_FRAMES
        for place in _PLACES:
            runs.append(last := self._run(place, frames / rate))
            if frames >= total or last.seconds > 2 * work_seconds:
                break
            frames = min(max(_FEWEST_FRAMES, round(frames * work_seconds / 2 / last.seconds)), _MOST_FRAMES)
        return _costs(least, [run for run in runs if not run.is_left_out] or runs, total)

    def _run(self, place: float, seconds: float) -> _Run:
        # A preview is how a damaged model is seen.
        source, options = (
            self.source,
            self.excerpt(place, seconds).filled_in(allow_changes=True, report=False),
        )
        started, waits = time.perf_counter(), list[float]()
        callbacks = SegmentCallbacks(self.on_frames, on_encoder_wait=waits.append)
        plan = self.pipeline.plan(source, options, self.on_frames)
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as outputs:
            segments = [Path(scratch, str(index)) for index in range(len(plan.segments))]
            for index, segment in enumerate(segments):
                self.pipeline.segment(source, options, plan, index, segment, callbacks)
            self.pipeline.assemble(source, options, plan, segments, Path(outputs, "output"), self.on_frames)
            taken = time.perf_counter() - started
            sizes = [
                packet_sizes(file) for segment in segments for file in segment_files(segment, plan.video)
            ]
            written = sum(file.stat().st_size for file in Path(outputs).rglob("*") if file.is_file())
        video, pictures = plan.video.as_written, sum(map(sum, sizes))
        key = sum(each[0] for each in sizes[: len(video.outputs)])
        is_left_out = self.options.blanks == "drop" and any(each.is_blank for each in video.stretches)
        pixels = video.output_size.pixels
        return _Run(
            video.frame_count,
            pixels,
            taken,
            key,
            pictures - key,
            written - pictures,
            fmean(waits),
            is_left_out,
        )


def _costs(least: _Run, runs: list[_Run], total_frames: int) -> Costs:
    mean, longest = _Run._make(map(fmean, zip(*runs, strict=True))), max(runs)
    further = max(1, mean.frames - least.frames)
    # On a busy machine the difference of two times can be anything.
    frame_seconds = max((mean.seconds - least.seconds) / further, mean.seconds / mean.frames / 10)
    later = fmean(run.later_bytes / (run.frames - 1) if run.frames > 1 else run.key_bytes for run in runs)
    keys = 1 / min(total_frames, _KEY_FRAME_INTERVAL)
    others = max(0, longest.other_bytes - least.other_bytes) / max(1, longest.frames - least.frames)
    frame_bytes = keys * mean.key_bytes + (1 - keys) * later + others + least.other_bytes / total_frames
    fixed_seconds = max(0, mean.seconds - mean.frames * frame_seconds)
    return Costs(
        fixed_seconds, frame_seconds / mean.frame_pixels, frame_bytes / mean.frame_pixels, mean.encoder_wait
    )
