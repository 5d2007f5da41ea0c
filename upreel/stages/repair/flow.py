"""The flow stage: it changes no pixel, and gives each frame its motion to both neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass

from upreel.imaging.clip import Clip, overlap, single_frames
from upreel.imaging.motion import Flow, Motion, match, pyramid


@dataclass(frozen=True)
class FlowStage:
    """Takes Y'CbCr, and gives one-frame clips. Each pair of frames is matched once, for both."""

    shot: range

    def needs(self, wanted: range) -> range:
        return overlap(range(wanted.start - 1, wanted.stop + 1), self.shot)

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        frames = ((frame, pyramid(frame.planes[0])) for frame in single_frames(clips))
        present, detail = next(frames)
        to_previous: Motion | None = None
        for following, following_detail in frames:
            to_next, back = match(detail, following_detail)
            if present.frames.start in wanted:
                yield present._replace(flow=Flow(to_previous, to_next))
            present, detail, to_previous = following, following_detail, back
        if present.frames.start in wanted:
            yield present._replace(flow=Flow(to_previous, None))
