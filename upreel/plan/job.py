"""What a job will do, fixed before any model runs. It depends on the source and the options alone."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from pydantic import Field

from upreel.formats import Value
from upreel.plan.condition import Condition
from upreel.plan.damage import Damage
from upreel.plan.video import VideoPlan

# Near a job's end, a segment takes a third of what is left, down to a quarter of the usual length.
_SHARE_OF_THE_REST, _SHORTEST_SHARE = 1 / 3, 1 / 4
_FEWEST_SEGMENTS_TO_TAPER = 6


class Segment(NamedTuple):
    """A run of output frames."""

    start_frame: int
    end_frame: int
    """The first frame that is not in it."""

    @property
    def frames(self) -> range:
        return range(self.start_frame, self.end_frame)


class Measurements(NamedTuple):
    """One of each for every shot, or none if it was not measured."""

    damage: tuple[Damage, ...] = ()
    conditions: tuple[Condition, ...] = ()


def inputs_of(video: VideoPlan) -> dict[tuple[int, ...], VideoPlan]:
    """The places of the outputs that are cropped and tone-mapped alike, with a plan that reads for them."""
    pictures = [video.pictures, *(output.pictures for output in video.also.values())]
    return {
        tuple(place for place, other in enumerate(pictures) if other.input_key == own.input_key): (
            video.replace(pictures=own)
        )
        for own in pictures
    }


class Plan(Value):
    video: VideoPlan
    segments: tuple[Segment, ...]
    model_name: str
    weights_sha256: str
    needs_gpu: bool
    warnings: tuple[str, ...]
    damage: tuple[Damage, ...] = ()
    """What is to be mended in each shot. Empty if nothing is, in any."""
    conditions: tuple[Condition, ...] = ()
    """How noisy and soft each shot is. Empty if neither the model nor the grain needs it."""
    invents_detail: bool = False
    """Whether a generative model runs."""
    networks: dict[str, str] = Field({})
    """The SHA-256 of each network that runs beside the model, by its name."""
    other_inputs: dict[int, Measurements] = Field({})
    """By an output's place, what was found in its frames, if they are not those of an earlier output."""

    @property
    def inputs(self) -> dict[tuple[int, ...], "Plan"]:
        """As `inputs_of`, with what was found in each."""
        own = Measurements(self.damage, self.conditions)
        return {
            places: self.replace(video=video, **self.other_inputs.get(places[0], own)._asdict())
            for places, video in inputs_of(self.video).items()
        }

    def shot_number(self, shot: range) -> int:
        return bisect_right(self.video.cuts, shot.start)

    def damage_in(self, shot: range) -> Damage:
        return self.damage[self.shot_number(shot)] if self.damage else {}

    def condition_in(self, shot: range) -> Condition:
        return self.conditions[self.shot_number(shot)] if self.conditions else Condition()

    def shots_in(self, frames: range) -> list[range]:
        """The whole shots that these frames touch."""
        edges = [0, *self.video.cuts, self.video.frame_count]
        touched = edges[bisect_right(edges, frames.start) - 1 : bisect_left(edges, frames.stop) + 1]
        return [range(start, stop) for start, stop in pairwise(touched)]

    def shares_of(self, output_frames: range) -> list[tuple[range, range]]:
        """Each shot that these output frames show, with those of them that show it."""
        retiming, shares = self.video.retiming, []
        for shot in self.shots_in(retiming.frames_behind(output_frames) if retiming else output_frames):
            whole = retiming.output_frames(shot) if retiming else shot
            if share := range(max(whole.start, output_frames.start), min(whole.stop, output_frames.stop)):
                shares.append((shot, share))
        return shares

    @property
    def as_written(self) -> "Plan":
        """This plan in terms of output frames, for finding them in the output. It cannot run a segment."""
        return self.replace(video=self.video.as_written)

    def describe(self) -> list[tuple[str, str]]:
        """Labels and plain words for what was found and what will be done."""
        model = self.model_name + ", which invents detail" * self.invents_detail
        return [*self.video.describe(), ("Model", model), ("Segments", str(len(self.segments)))]


def pack_segments(
    frame_count: int,
    time_seconds: Callable[[int], float],
    cuts: Sequence[int],
    seconds: float,
    most_frames: int,
    taper_to_frames: int | None = None,
    stops: Sequence[int] = (),
) -> tuple[Segment, ...]:
    """Segments of about `seconds`, ending at a cut where one is near, since that saves the next a lead-in.

    With `taper_to_frames`, a long job's last segments shorten towards that many frames, so that the workers
    which share the job finish together. No segment runs past one of the `stops`, where parts end.
    """
    total, shortest = time_seconds(frame_count), seconds
    if taper_to_frames and total >= _FEWEST_SEGMENTS_TO_TAPER * seconds:
        shortest = max(seconds * _SHORTEST_SHARE, taper_to_frames * total / frame_count)
    segments: list[Segment] = []
    start = 0
    while start < frame_count:
        stop = next((stop for stop in stops if stop > start), frame_count)
        begins, last = time_seconds(start), min(stop, start + most_frames)
        length = min(seconds, max(shortest, (total - begins) * _SHARE_OF_THE_REST))
        soonest, ideal, latest = (
            bisect_left(range(frame_count), begins + length * share, start + 1, last, key=time_seconds)
            for share in (0.5, 1, 1.25)
        )
        near = cuts[bisect_left(cuts, soonest) : bisect_right(cuts, latest)]
        end = stop if latest == stop else min(near, key=lambda cut: abs(cut - ideal), default=ideal)
        segments.append(Segment(start, end))
        start = end
    return tuple(segments)
