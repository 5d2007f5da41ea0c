"""Looking at a video before its job: findings, a moment's pictures and sound, and an estimate."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from cachetools import LRUCache

from upreel.callbacks import OnFrames
from upreel.jobs.intake.folder_options import OptionsFiles
from upreel.jobs.intake.sources import FoundSource
from upreel.options import UNDIVIDED, Options
from upreel.pipeline.advice import gather_faults
from upreel.pipeline.footage import plan_video
from upreel.pipeline.sound.measure import plan_sound
from upreel.pipeline.sound.player import Player
from upreel.pipeline.sound.samples import sound_samples
from upreel.pipeline.suggestion import suggestion_for, with_suggestion
from upreel.pipeline.synopsis import treatment
from upreel.plan.job import Plan
from upreel.plan.video import VideoPlan
from upreel.presets import merge_layers
from upreel.service.dashboard.costs import Cost, Pricer
from upreel.service.dashboard.folders import Folders
from upreel.service.dashboard.order import Order
from upreel.service.dashboard.turns import Turns
from upreel.service.dashboard.words import typed_in_full, without_flags
from upreel.service.inspect import Inspection, inspection_of
from upreel.service.preview.files import options_for
from upreel.service.preview.loops import Loop, as_shown, data_urls, enlarged_loop, planning_key, restored_loop
from upreel.service.preview.moments import frame_showing, loop_at
from upreel.service.preview.page import Sound
from upreel.service.resources import Device
from upreel.service.views import View
from upreel.stages.replay import Recording, replaying
from upreel.video.probe.packet_index import PacketIndex
from upreel.video.sources.file import reusing_packet_index
from upreel.video.sources.kinds import source_at

# A moment is planned with this much on either side, in which to find the cadence and the faults.
_CONTEXT_SECONDS, _SOUND_CONTEXT_SECONDS = 0.75, 5
# A change to any option that is not listed here makes the repairs run again.
_AFTER_REPAIRS = {
    *("model", "model_option", "lora", "pre_model", "strength", "color_fix", "denoise", "sharpen", "detail"),
    *("scale", "height", "fit", "grain", "seed", "crf", "encoder_preset"),
}
_ROWS_OF_ANY_MOMENT = ("Video", "Colour", "Fields", "Repeats", "Shape")
_ONLY_SHOWN_IN_SDR = "it is HDR, and is tone-mapped only to be shown here"


class Findings(View):
    inspection: Inspection
    seconds: float
    """The length of the whole video."""
    sample: tuple[float, float] | None
    """The start and end of the part that was inspected, unless all of it was."""
    moment: float
    """The middle of its longest shot that is not blank."""
    warnings: list[str]
    """The inspection's, in the page's words."""
    preset: str | None
    suggested: dict[str, str]
    """The preset and the options that `suggest` stands for."""
    files: list[str]
    from_files: dict[str, str]
    """The options files that apply, and what they set."""
    shot: list[dict[str, Any]]
    part: list[dict[str, Any]]


class BeforeAndAfter(View):
    seconds: float
    length_seconds: float | None = None
    width: int
    height: int
    rate: float
    before: list[str]
    """JPEG data URLs of the source, plainly enlarged."""
    after: list[str]
    warnings: list[str]
    treatment: str | None = None
    description: Sequence[tuple[str, str]] = ()
    """What these options will do, in a sentence and in detail, if that was asked for."""

    @classmethod
    def of(cls, video: VideoPlan, before: Loop, after: Loop, **others: Any) -> Self:
        (width, height), rate = video.output_size, float(video.as_written.timing.rate)
        return cls(
            width=width, height=height, rate=rate, before=data_urls(before), after=data_urls(after), **others
        )


class Studio:
    def __init__(self, folders: Folders, device: Device, turns: Turns) -> None:
        self._folders, self._device, self._turns, self._pricer = folders, device, turns, Pricer()
        self._packet_index: dict[object, tuple[float, PacketIndex]] = {}
        self._plans: LRUCache[object, Plan] = LRUCache(8)
        self._repaired: tuple[object, Recording] = None, {}

    def inspect(self, path: str, given: Mapping[str, Any], client: str | None) -> Findings:
        source, options = self._options(path, given)
        file, layers = Path(source.path), OptionsFiles().above(source)
        from_files, saved = (
            merge_layers(*layers.values()),
            options_for(source, {"disc_title": options.disc_title}),
        )

        def work(check: OnFrames) -> Findings:
            examination, sample, preset, suggested = suggestion_for(file, options, check)
            inspection, video = (
                inspection_of(examination, with_suggestion(file, options, check)),
                examination.video,
            )
            return Findings(
                inspection=inspection,
                seconds=max(
                    inspection.output.seconds, source_at(file, options).claims().seconds if sample else 0
                ),
                sample=sample,
                warnings=list(map(without_flags, inspection.warnings)),
                moment=video.middle_seconds(
                    max(video.shots, key=lambda shot: (not video.is_blank(shot), len(shot)))
                ),
                preset=preset,
                suggested=typed_in_full(suggested),
                files=list(layers),
                from_files=typed_in_full(
                    {name: from_files[name] for name in from_files.keys() - {"priority"}}
                ),
                **saved.model_dump(include={"shot", "part"}, exclude_none=True),
            )

        return self._turns.take(client, work)

    def preview(
        self,
        path: str,
        given: Mapping[str, Any],
        seconds: float,
        *,
        loop: bool,
        explain: bool,
        client: str | None,
    ) -> BeforeAndAfter:
        """What some options make of one moment of a source."""
        source, whole = self._options(path, given)
        file, pipeline = Path(source.path), self._device.pipeline

        def work(check: OnFrames) -> BeforeAndAfter:
            options = as_shown(_around(seconds, _CONTEXT_SECONDS, with_suggestion(file, whole, check)))
            if (key := (source, planning_key(options))) not in self._plans:
                with reusing_packet_index(self._packet_index):
                    self._plans[key] = pipeline.plan(file, options, check, listens=False)
            plan = self._plans[key]
            keeps_hdr = plan.video.pictures.source_colorimetry.hdr and not whole.sdr
            first = frame_showing(plan.as_written, seconds)
            frames = loop_at(plan.as_written, first) if loop else range(first, first + 1)
            with replaying(self._recording_for(source, options, plan)):
                after = restored_loop(file, options, plan, frames, pipeline, check)
            return BeforeAndAfter.of(
                plan.video,
                enlarged_loop(file, options, plan, frames),
                after,
                seconds=seconds,
                warnings=[*map(without_flags, plan.warnings), *[_ONLY_SHOWN_IN_SDR] * keeps_hdr],
                **(_explanation(file, options, plan.video, check) if explain else {}),
            )

        return self._turns.take(client, work)

    def listen(self, path: str, given: Mapping[str, Any], seconds: float, client: str | None) -> list[Sound]:
        """The seconds around a moment, of each track that some options would mend."""
        source, whole = self._options(path, given)

        def work(check: OnFrames) -> list[Sound]:
            options = _around(
                seconds, _SOUND_CONTEXT_SECONDS, with_suggestion(Path(source.path), whole, check)
            )
            media = source_at(Path(source.path), options)
            video = plan_video(media, options, on_frames=check)
            video = plan_sound(Player.of(media, video, options, check), options, options.repairs.candidates)
            return list(map(Sound.of, sound_samples(Player.of(media, video, options, check))))

        return self._turns.take(client, work)

    def estimate(self, order: Order, client: str | None) -> Cost:
        jobs = [each.wanted for each in order.decisions if each.action != "skip"]
        return self._turns.take(client, lambda check: self._pricer.cost(jobs, self._device.pipeline, check))

    def _recording_for(self, source: FoundSource, options: Options, plan: Plan) -> Recording:
        """The last preview's repaired frames, if this one would make the same."""
        up_to_repairs = options.model_dump(exclude=_AFTER_REPAIRS)
        key = (source, up_to_repairs, plan.video.input_format, plan.video.timing, plan.damage)
        if key != self._repaired[0]:
            self._repaired = key, {}
        return self._repaired[1]

    def _options(self, path: str, given: Mapping[str, Any]) -> tuple[FoundSource, Options]:
        source = self._folders.source(path)
        self._folders.check_options(given)
        return source, options_for(source, given)


def _around(seconds: float, context_seconds: float, options: Options) -> Options:
    start = max(0, seconds - context_seconds)
    return options.replace(start=start, duration=seconds - start + context_seconds, **UNDIVIDED)


def _explanation(file: Path, options: Options, moment: VideoPlan, on_frames: OnFrames) -> dict[str, Any]:
    """The faults and the cadence are the sample's. What becomes of the picture is known from the moment."""
    examination = suggestion_for(file, options, on_frames).examination
    faults, video = gather_faults(examination, options.repairs), examination.video
    timing = video.timing if options.deinterlace == "auto" else moment.timing
    done = examination._replace(video=video.replace(pictures=moment.pictures, timing=timing))
    measured = inspection_of(examination, options).description[len(video.describe()) :]
    rows = [*(row for row in moment.describe() if row[0] in _ROWS_OF_ANY_MOMENT), *measured]
    return {
        "treatment": treatment(done, faults),
        "description": [(label, without_flags(words)) for label, words in rows],
    }
