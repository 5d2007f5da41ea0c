"""Reading any range of a plan's frames. A frame has the same pixels whichever range it is read in."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice, pairwise

import numpy as np
from av import VideoFrame

from upreel.errors import SourceError
from upreel.frames import Frame, FrameFormat
from upreel.plan.rebuilding import UNMIXING_UNIT, Rebuilding
from upreel.plan.timeline import FieldSource
from upreel.plan.video import VideoPlan
from upreel.video.filters import FilterGraph
from upreel.video.pixels import quantiser
from upreel.video.read import mending
from upreel.video.read.conform import InputFormatter, PlanarConverter
from upreel.video.read.decoder import QUANTISED_CODECS
from upreel.video.sources.source import Source

_HELD_FRAMES, _QUANTISER_FRAMES = 4, 6
_FRAMES_A_SEEK_COSTS = 8
# The order of a source frame's fields, and which of the two is wanted.
_FIELDS = {
    FieldSource.TOP_FIELD_FIRST: ("tff", 0),
    FieldSource.BOTTOM_FIELD_SECOND: ("tff", 1),
    FieldSource.BOTTOM_FIELD_FIRST: ("bff", 0),
    FieldSource.TOP_FIELD_SECOND: ("bff", 1),
}


def read_frames(source: Source, plan: VideoPlan, start_frame: int, end_frame: int) -> Generator[Frame]:
    """Frames in the plan's `input_format`, from `start_frame` up to but without `end_frame`."""
    numbers = plan.timing.source_frames.values[start_frame:end_frame]
    leaps = np.flatnonzero(plan.decode_plan.starts_for(numbers[1:]) - numbers[:-1] > _FRAMES_A_SEEK_COSTS)
    for start, end in pairwise([start_frame, *(start_frame + leaps + 1).tolist(), end_frame]):
        if start < end:
            yield from _read_run(source, plan, start, end)


def usual_quantiser(source: Source, plan: VideoPlan, shot: range) -> float:
    """The mean of a few frames in the middle of a shot, or 0 if the codec is of another kind."""
    if plan.decode_plan.codec not in QUANTISED_CODECS:
        return 0
    middle, last = (plan.timing.source_frames[at] for at in (shot[len(shot) // 2], shot[-1]))
    with closing(source.frames_from(plan.decode_plan, middle)) as frames:
        # The last frame of a stream comes without any.
        found = list(filter(None, map(quantiser, islice(frames, min(_QUANTISER_FRAMES, last - middle + 1)))))
    return round(sum(found) / max(1, len(found)), 1)


def _read_run(source: Source, plan: VideoPlan, start_frame: int, end_frame: int) -> Iterator[Frame]:
    pictures, wanted = plan.pictures, slice(start_frame, end_frame)
    rebuilding, stored = plan.timing.rebuilding.of_frames(wanted), pictures.stored_format
    stale, resize = rebuilding.stale.values, rebuilding.resize
    # From here on, source frames are numbered without the stale ones.
    numbers = plan.timing.source_frames.values[wanted]
    numbers = (numbers - stale.searchsorted(numbers)).tolist()
    field_sources = plan.timing.read_from.values[wanted].tolist()
    first = max(0, numbers[0] - 2) if any(field_sources) or rebuilding.overlays else numbers[0]
    first_decoded = first + int((stale - np.arange(len(stale))).searchsorted(first, "right"))
    planar = PlanarConverter(plan.decode_plan, stored, pictures.geometry.placements)
    formatter = InputFormatter(pictures)
    with closing(source.frames_from(plan.decode_plan, first_decoded)) as decoded:
        skipped = set(stale.tolist())
        frames = (
            planar.convert(frame) for at, frame in enumerate(decoded, first_decoded) if at not in skipped
        )
        format, is_parted = stored, bool(resize and resize.kernel)
        if resize:
            mend = mending.part_rows if is_parted else mending.soften
            frames = (mend(stored, frame, resize) for frame in frames)
            format = mending.parted_format(stored, resize) if is_parted else stored
        window = _Window(frames, first)
        maker = _FrameMaker(window, format, rebuilding)
        shares = (rebuilding.unmixing.values / UNMIXING_UNIT).tolist() or [0] * len(numbers)
        for number, field_source, share in zip(numbers, field_sources, shares, strict=True):
            if window.get(number) is None:
                raise SourceError(f"{source}: it has fewer frames than when it was planned; has it changed?")
            frame = maker.make(number, field_source, share)
            yield formatter.apply(mending.join_rows(stored, frame, resize) if resize and is_parted else frame)


class _Window:
    """The last few source frames. Asking for a later one moves it on."""

    def __init__(self, frames: Iterator[VideoFrame], first: int) -> None:
        self._frames, self._next = frames, first
        self._held: dict[int, VideoFrame] = {}

    def get(self, number: int) -> VideoFrame | None:
        while self._next <= number and (frame := next(self._frames, None)):
            frame.pts = self._next
            self._held[self._next] = frame
            self._held.pop(self._next - _HELD_FRAMES, None)
            self._next += 1
        return self._held.get(number)


class _FrameMaker:
    def __init__(self, window: _Window, format: FrameFormat, rebuilding: Rebuilding) -> None:
        self._window, self._format, self._rebuilding = window, format, rebuilding
        self._field = _Deinterlacer(window).field

    def make(self, number: int, field_source: FieldSource, unmixing: float) -> VideoFrame:
        if field_source not in _FIELDS:
            return self._film_frame(number, field_source)
        order, which = _FIELDS[field_source]
        own = 2 * number + which
        if not unmixing:
            return self._field(own, order)
        other = own + (1 if unmixing > 0 else -1)
        pictures = {field: self._field(field, order) for field in sorted([own, other])}
        return mending.unmix(self._format, pictures[own], pictures[other], abs(unmixing))

    def _film_frame(self, number: int, field_source: FieldSource) -> VideoFrame:
        frame, first_field = self._window.get(number), 2 * number
        assert frame
        if field_source != FieldSource.WHOLE and (previous := self._window.get(number - 1)):
            has_own_top = field_source == FieldSource.TOP_WITH_PREVIOUS_BOTTOM
            frame = mending.weave(self._format, *((frame, previous) if has_own_top else (previous, frame)))
            first_field -= 1
        if (overlays := self._rebuilding.overlays) and overlays[number]:
            order = "bff" if self._rebuilding.overlays_bottom_first else "tff"
            return mending.patch(self._format, frame, self._field(first_field, order), overlays[number])
        return frame


class _Deinterlacer:
    """FFmpeg's bwdif, which makes a picture of each field with help from the frames on either side."""

    def __init__(self, window: _Window) -> None:
        self._window = window
        self._filters: FilterGraph | None = None
        self._done: tuple[int, str] | None = None
        self._pictures: list[VideoFrame] = []

    def field(self, field: int, order: str) -> VideoFrame:
        number, which = divmod(field, 2)
        if self._done != (number, order):
            if self._filters is None or self._done != (number - 1, order):
                self._filters = self._start(number, order)
            self._pictures = self._filters.push(self._window.get(number + 1))
            self._done = (number, order)
        return self._pictures[which]

    def _start(self, number: int, order: str) -> FilterGraph:
        frames = [frame for frame in map(self._window.get, (number - 1, number)) if frame]
        filters = FilterGraph(frames[0], [f"bwdif=mode=send_field:parity={order}:deint=all"])
        for frame in frames:
            filters.push(frame)
        return filters
