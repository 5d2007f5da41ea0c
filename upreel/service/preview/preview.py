"""A few moments of a video, through the real pipeline and encoder with each choice of options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cachetools import cached

from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.pipeline.sound.player import Player
from upreel.pipeline.sound.samples import SoundSample, sound_samples
from upreel.plan.job import Plan
from upreel.service.estimate import Estimate, Estimator
from upreel.service.preview.loops import Loop, as_shown, enlarged_loop, planning_key, restored_loop
from upreel.service.preview.moments import Moment, choose_moments, frame_showing, loop_at, moments_at
from upreel.service.preview.removed import removed_loops
from upreel.service.resources import OnProgress
from upreel.video.sources.kinds import source_at


@dataclass(frozen=True)
class Contender:
    name: str
    options: Options
    """Their `start` and `duration` limit the search for moments."""
    whole: Options
    command: str
    """The command that restores the whole file, with the options `whole`."""


@dataclass(frozen=True)
class Result:
    contender: Contender
    estimate: Estimate
    before: list[Loop]
    loops: list[Loop]
    """One of each for every moment."""


@dataclass(frozen=True)
class Preview:
    source: Path
    moments: list[Moment]
    times_seconds: list[float]
    results: list[Result]
    warnings: list[str]
    sounds: list[SoundSample]
    removed: list[Loop] | None = None

    @property
    def versions(self) -> list[tuple[str, list[Loop]]]:
        """All that can be shown against the plain enlargement, by name."""
        restored = [(result.contender.name, result.loops) for result in self.results]
        return [*restored, ("What repairs removed", self.removed)] if self.removed else restored


def make_preview(
    source: Path,
    contenders: Sequence[Contender],
    pipeline: Pipeline,
    show: OnProgress,
    *,
    at: Sequence[float] = (),
    removed: bool = False,
) -> Preview:
    """`at` names the moments, in seconds of the source."""

    def reading(frames: int) -> None:
        show("plan", frames, None)

    @cached({}, planning_key)
    def plan_for(options: Options) -> Plan:
        return pipeline.plan(source, as_shown(options), reading, listens=options is first)

    first = contenders[0].options
    plans = [plan_for(each.options) for each in contenders]
    written = plans[0].as_written
    moments = moments_at(source, written, first, at) if at else choose_moments(source, written, first)
    times = [written.video.timing.source_seconds(moment.frames.start) for moment in moments]
    results = []
    for contender, plan in zip(contenders, plans, strict=True):
        # Another rate or another start gives the same moments other numbers.
        runs = [loop_at(plan.as_written, frame_showing(plan.as_written, seconds)) for seconds in times]
        loops: list[Loop] = []
        for frames in runs:
            show(f"{contender.name}:", sum(map(len, loops)), sum(map(len, runs)))
            loops.append(restored_loop(source, as_shown(contender.options), plan, frames, pipeline))
        show(f"timing {contender.name} after", sum(map(len, loops)), None)
        before = [enlarged_loop(source, contender.options, plan, frames) for frames in runs]
        results.append(Result(contender, _estimate(source, contender, plan, pipeline), before, loops))
    warnings = [warning for result in results for warning in result.estimate.sample.warnings]
    if plans[0].video.pictures.source_colorimetry.hdr:
        warnings.append("the source is HDR; these pictures are tone-mapped to be shown")
    return Preview(
        source,
        moments,
        times,
        results,
        list(dict.fromkeys([*plans[0].warnings, *warnings])),
        list(sound_samples(Player.of(source_at(source, first), plans[0].video, first, reading))),
        removed_loops(source, first, moments, pipeline, reading) if removed else None,
    )


def _estimate(source: Path, contender: Contender, plan: Plan, pipeline: Pipeline) -> Estimate:
    whole = contender.whole
    if contender.options != contender.whole:
        return Estimator(pipeline).estimate(source, whole)
    frames = plan.video.frame_count
    estimate = Estimator(pipeline).of_length(source, whole, plan.video.time_seconds(frames))
    return replace(estimate, frames=plan.video.as_written.frame_count)
