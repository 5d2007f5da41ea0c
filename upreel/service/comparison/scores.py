"""How alike two videos are, frame by frame. Each is read as a job would read it."""

import json
import logging
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upreel.callbacks import OnFrames
from upreel.errors import SourceError
from upreel.frames import Frame, FrameFormat
from upreel.imaging.images import convert
from upreel.options import Options
from upreel.pipeline.footage import plan_video
from upreel.pipeline.outputs import OPTIONS_TAG
from upreel.plan.video import VideoPlan
from upreel.service.views import View
from upreel.video.reader import read_frames
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import Source
from upreel.video.write.vmaf import measure_vmaf

log = logging.getLogger(__name__)

IDENTICAL_DB = 100.0

_AS_SHOWN = Options(scale=1, container="mkv", codec="ffv1", sdr=True)
_SELECTING = ("crop", "start", "duration", "blanks", "deinterlace", "drop_repeats", "source_fps", "aspect")
_SMALLEST_SIDE = 32
_SHAPE_TOLERANCE = 0.03


class Scores(View):
    seconds: float
    psnr: float
    chroma_psnr: float
    """Of Cb and Cr together. The other scores see only luma."""
    ssim: float
    vmaf: float
    flicker: float
    """How far the change since the last frame differs from the reference's, in 8-bit levels."""


@dataclass(frozen=True)
class _Video:
    source: Source
    plan: VideoPlan

    @property
    def times(self) -> list[float]:
        """The start of each frame and the end of the last, in seconds from the first frame."""
        plan = self.plan
        return [plan.time_seconds(frame) - plan.time_seconds(0) for frame in range(plan.frame_count + 1)]

    def frames(self, numbers: list[int], format: FrameFormat) -> Iterator[Frame]:
        """The frames with these numbers, which may repeat but must not decrease."""
        with closing(read_frames(self.source, self.plan, 0, numbers[-1] + 1)) as decoded:
            current = -1
            for number in numbers:
                while current < number:
                    frame, current = next(decoded), current + 1
                yield convert(frame, self.plan.input_format, format)


def score_frames(
    reference: Path, result: Path, side_by_side: Path | None, on_frames: OnFrames
) -> list[Scores]:
    old, new = source_at(reference), source_at(result)
    first = _Video(old, plan_video(old, _reference_options(old, new), on_frames=on_frames))
    second = _Video(new, plan_video(new, _AS_SHOWN, on_frames=on_frames))
    format, times = _common_format(first, second), second.times
    numbers = _matching_frames(first, second)
    errors: list[dict[str, float]] = []

    def pairs() -> Iterator[tuple[Frame, Frame]]:
        previous = None
        own = second.frames(list(range(len(numbers))), format)
        for pair in zip(first.frames(numbers, format), own, strict=True):
            error = np.subtract(pair[1], pair[0], dtype=np.float32) / 2 ** (format.bit_depth - 8)
            flicker = 0.0 if previous is None else float(np.abs(error[0] - previous).mean())
            errors.append({"psnr": _psnr(error[0]), "chroma_psnr": _psnr(error[1:]), "flicker": flicker})
            previous = error[0]
            on_frames(len(errors))
            yield pair

    vmaf_scores = measure_vmaf(pairs(), format, second.plan.timing.rate, side_by_side)
    return [
        Scores(seconds=times[number], ssim=ssim, vmaf=vmaf, **own)
        for number, (own, (ssim, vmaf)) in enumerate(zip(errors, vmaf_scores, strict=True))
    ]


def mean_scores(scores: list[Scores]) -> dict[str, float]:
    names = ("psnr", "chroma_psnr", "ssim", "vmaf", "flicker")
    means = {name: float(np.mean([getattr(each, name) for each in scores])) for name in names}
    # Flicker is undefined for the first frame, so its mean is over the others.
    return means | {"flicker": means["flicker"] * len(scores) / max(1, len(scores) - 1)}


def _reference_options(reference: Source, result: Source) -> Options:
    """Crop and trim the reference as the result's job did, unless the reference is itself a result."""
    made_with = result.claims().tags.get(OPTIONS_TAG)
    if not made_with or reference.claims().tags.get(OPTIONS_TAG):
        return _AS_SHOWN
    try:
        options = Options.model_validate(json.loads(made_with))
    except ValueError:
        raise SourceError(f"{result}: its tag {OPTIONS_TAG} is damaged, or from a newer upreel") from None
    return _AS_SHOWN.replace(**{name: getattr(options, name) for name in _SELECTING})


def _psnr(error: NDArray[np.floating[Any]]) -> float:
    squared_error = float(np.square(error).mean())
    return min(IDENTICAL_DB, 10 * float(np.log10(255**2 / squared_error))) if squared_error else IDENTICAL_DB


def _common_format(first: _Video, second: _Video) -> FrameFormat:
    """The larger picture's size, in the reference's colours."""
    shown = [video.plan.output_size for video in (first, second)]
    if abs(shown[0].width * shown[1].height / (shown[1].width * shown[0].height) - 1) > _SHAPE_TOLERANCE:
        raise SourceError(
            f"{second.source}: its shape ({shown[1]}) is not that of {first.source} ({shown[0]}); "
            "crop them alike first"
        )
    formats = [video.plan.input_format for video in (first, second)]
    size = max((format.size for format in formats), key=lambda size: size.pixels)
    if min(size) < _SMALLEST_SIDE:
        raise SourceError(f"{second.source}: VMAF needs pictures of {_SMALLEST_SIDE} pixels a side or more")
    coded = next((format for format in formats if format.matrix != "rgb"), FrameFormat(size))
    depth = 10 if any(format.bit_depth > 8 for format in formats) else 8
    return FrameFormat(size, coded.matrix, coded.full_range, depth, chroma_step=(1, 1))


def _matching_frames(first: _Video, second: _Video) -> list[int]:
    """For each frame of the second video, the first video's frame at that time, while there is one."""
    count, other_count = first.plan.frame_count, second.plan.frame_count
    if count == other_count:
        return list(range(count))
    log.warning("the videos have %d and %d frames, so they are matched by time", count, other_count)
    times, rounding = first.times, 0.002
    numbers = [bisect_right(times, time + rounding) - 1 for time in second.times[:-1]]
    return [number for number in numbers if number < count]
