"""Before-and-after pictures of a few shots."""

from bisect import bisect_right
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from PIL import Image

from upreel.imaging.images import encode, to_image
from upreel.pipeline.content import without_bars
from upreel.pipeline.outputs import Assembly, segment_files
from upreel.plan.job import Plan
from upreel.video.glimpse import segment_frames
from upreel.video.reader import read_frames

_MOST_PAIRS = 6
_LARGEST_SIZE = (1280, 960)


class Pair(NamedTuple):
    seconds: float
    before: bytes
    after: bytes
    """Both are JPEG files of one size."""


def before_and_after(assembly: Assembly) -> list[Pair]:
    return [_pair(assembly, frame) for frame in _chosen_frames(assembly.plan)]


def _chosen_frames(plan: Plan) -> list[int]:
    """The middle output frames of the shots with the most repairs, and among equals of the longest."""
    shots = sorted(plan.video.shots, key=lambda shot: (len(plan.damage_in(shot)), len(shot)))
    retiming = plan.video.retiming
    shown = filter(None, map(retiming.output_frames, shots)) if retiming else shots
    return sorted(shot[len(shot) // 2] for shot in list(shown)[-_MOST_PAIRS:])


def _pair(assembly: Assembly, number: int) -> Pair:
    plan, video = assembly.plan, assembly.plan.video.as_written
    index = bisect_right(plan.segments, number, key=lambda segment: segment.start_frame) - 1
    # The output is a stream copy of its segments, which need no seeking.
    main = segment_files(assembly.segments[index], video)[0]
    with closing(segment_frames(main, video.pictures.output_format)) as frames:
        frame = next(islice(frames, number - plan.segments[index].start_frame, None))
    after = to_image(without_bars(frame, video.picture_format), video.picture_format)
    after.thumbnail(_LARGEST_SIZE)
    with closing(read_frames(assembly.files.source, video, number, number + 1)) as frames:
        before = to_image(next(frames), video.input_format).resize(after.size, Image.Resampling.BICUBIC)
    assembly.on_frames(video.frame_count)
    return Pair(video.time_seconds(number), *(encode(each, ".jpg", quality=88) for each in (before, after)))
