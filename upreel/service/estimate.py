"""How large an output will be and how long it will take, without doing the job."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from statistics import fmean

from upreel.callbacks import OnFrames
from upreel.errors import OptionError, SourceError
from upreel.frames import Size
from upreel.jobs.intake.decide import Decision
from upreel.jobs.run.steps import read_plan
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.pipeline.suggestion import with_suggestion
from upreel.plan.job import Plan
from upreel.service.encoder_limit import encoder_advice
from upreel.service.trial import Costs, Trial
from upreel.service.views import EstimateView
from upreel.storage.files.paths import is_url, redact
from upreel.storage.fleet import Fleet
from upreel.storage.sql.reports import Reports
from upreel.storage.sql.values import NewJob
from upreel.video.decide.retiming import check_output
from upreel.video.sources.kinds import source_at

_COSTLY_OPTIONS = {
    *("model", "model_option", "repair", "deinterlacer", "interpolator"),
    *("fps", "slow", "codec", "crf", "encoder_preset"),
}
_SAMPLE_SECONDS = 1.0
_TRIAL_WORK_SECONDS = 8.0
_TRIALS_OF_A_KIND = 3


@dataclass(frozen=True)
class Estimate:
    size: Size
    frames: int
    output_bytes: int
    frames_per_second: float
    """One worker's rate, with planning, assembly and verification included."""
    basis: str
    sample: Plan
    """The plan for a moment of the source."""
    advice: str | None = None
    """What to change, if the trial showed a GPU waiting for the encoder."""

    @property
    def seconds(self) -> float:
        return self.frames / self.frames_per_second


class Estimator:
    """Of many sources with the same format, cadence and options, only the first few get trials."""

    def __init__(
        self,
        pipeline: Pipeline,
        work_seconds: float = _TRIAL_WORK_SECONDS,
        on_frames: OnFrames = lambda done: None,
    ) -> None:
        """A trial is sized to take about `work_seconds`."""
        self._pipeline, self._work_seconds, self._on_frames = pipeline, work_seconds, on_frames
        self._costs: dict[object, list[Costs]] = defaultdict(list)

    def for_decision(self, fleet: Fleet, decision: Decision) -> EstimateView:
        """A job for the workers is timed at their recorded rate, if they have done one like it."""
        job = decision.wanted
        source, output = redact(job.source), redact(job.output)
        if decision.action == "skip" or is_url(job.source):
            return EstimateView(source=source, output=output, action=decision.action)
        estimate = self.estimate(
            Path(job.source), job.options, None if job.local else _recorded_costs(fleet, job)
        )
        frames_left = max(0, estimate.frames - (decision.same.frames_done if decision.same else 0))
        return EstimateView(
            source=source,
            output=output,
            action=decision.action,
            width=estimate.size.width,
            height=estimate.size.height,
            frames=estimate.frames,
            output_bytes=estimate.output_bytes,
            seconds=frames_left / estimate.frames_per_second,
            basis=estimate.basis,
            warnings=[*estimate.sample.warnings, *filter(None, [estimate.advice])],
        )

    def estimate(self, source: Path, options: Options, recorded: Costs | None = None) -> Estimate:
        options = with_suggestion(source, options, self._on_frames)
        remaining = self._claimed_seconds(source, options) - options.start
        if remaining > 0:
            with suppress(OptionError, SourceError):  # a file that was cut short holds less than it claims
                return self.of_length(
                    source, options, min(remaining, options.duration or remaining), recorded
                )
        video = self._pipeline.plan(source, options, self._on_frames).video
        return self.of_length(source, options, video.time_seconds(video.frame_count), recorded)

    def of_length(
        self, source: Path, options: Options, length: float, recorded: Costs | None = None
    ) -> Estimate:
        """Estimate a job that covers `length` seconds of the source."""
        trial = Trial(self._pipeline, source, options, length, self._on_frames)
        sample = self._pipeline.plan(source, trial.excerpt(0.5, _SAMPLE_SECONDS), self._on_frames)
        check_output(source_at(source, options), options, Fraction(length), sample.video.timing.rate)
        video = sample.video.as_written
        rate = float(video.timing.rate * video.timing.slow)
        alike = self._costs[repr(options), video.input_format, video.picture_format, video.timing.cadence]
        if recorded:
            costs = recorded
        elif len(alike) < _TRIALS_OF_A_KIND:
            alike.append(costs := trial.costs(rate, self._work_seconds))
        else:
            costs = Costs(*map(fmean, zip(*alike, strict=True)))
        frames = max(1, round(length * rate))
        pixels = frames * video.output_size.pixels
        return Estimate(
            video.output_size,
            frames,
            round(pixels * costs.bytes_per_pixel),
            frames / (costs.fixed_seconds + pixels * costs.seconds_per_pixel),
            "recorded" if recorded else "trial",
            sample,
            encoder_advice(self._pipeline.device, video.pictures.encoding, costs.encoder_wait),
        )

    def _claimed_seconds(self, path: Path, options: Options) -> float:
        source = source_at(path, options)
        if source.has_timestamps and not options.source_fps:
            return source.claims().seconds
        # Only a plan knows the rate that stills will be given.
        opening = options.replace(start=0, duration=_SAMPLE_SECONDS, repair="off")
        rate = self._pipeline.plan(path, opening, self._on_frames).video.timing.source_rate
        return source.claims().frames / float(rate)


def _recorded_costs(fleet: Fleet, job: NewJob) -> Costs | None:
    """Those of one worker, in the last job with the same weights and encoder."""
    done = Reports(fleet.database).last_done_with(job.weights_identity)
    # In a short job, loading the model is most of the time.
    if not done or done.work_seconds < _TRIAL_WORK_SECONDS or not done.published:
        return None
    if any(getattr(done.options, name) != getattr(job.options, name) for name in _COSTLY_OPTIONS):
        return None
    video = read_plan(fleet.record, done.id).video.as_written
    pixels = video.frame_count * video.output_size.pixels
    return Costs(
        0, done.work_seconds / pixels, sum(each[""].size for each in done.published.values()) / pixels, 0
    )
