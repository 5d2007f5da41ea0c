"""The stages that a shot passes through, in order."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from upreel.engines.protocol import Guidance
from upreel.imaging.clip import Clip
from upreel.imaging.fields import Fields
from upreel.machine.capacity import steps_for_cores
from upreel.options import Options
from upreel.options.repairs import RepairChoice
from upreel.options.typed import Amount
from upreel.plan.condition import Condition
from upreel.plan.damage import Damage
from upreel.plan.job import Plan
from upreel.repairs.registry import REPAIRS, Effect, finished_by_restorer
from upreel.stages.deinterlace.sequence import follows_motion
from upreel.stages.deinterlace.stage import Deinterlace
from upreel.stages.distinct import DistinctPictures
from upreel.stages.finish.grain import Grain
from upreel.stages.finish.interpolate.loading import load_interpolator
from upreel.stages.finish.interpolate.stage import Interpolate
from upreel.stages.mend import Mend
from upreel.stages.replay import replayable
from upreel.stages.stage import Cascade, Shot, Stage
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.stages.upscale.tiling import Advance
from upreel.stages.upscale.upscaler import Target, Upscaler

_LEAST_BLUR_OF_INK = 0.65
"""In pixels. Planning misses a slight blur, and a drawing's lines were sharper than any video of them."""
_MOST_BATCH_FRAMES = 64
STAGE_BYTES_PER_PIXEL = 1000
"""Stages hold a batch of float32 frames with their neighbours, their motion and their networks' features."""


class ShotStages(NamedTuple):
    repairs: Cascade
    """With the deinterlacer before them."""
    upscaler: Upscaler
    finishers: Cascade

    def needs(self, wanted: range) -> range:
        return Cascade(self).needs(wanted)

    def run_at(
        self, targets: Iterable[Target], clips: Iterator[Clip], wanted: range
    ) -> dict[Target, Iterator[Clip]]:
        """The wanted frames for each target. The repairs run once, and the finishers once for each."""
        restored = self.finishers.needs(wanted)
        results = self.upscaler.run_at(
            targets, self.repairs.run(clips, self.upscaler.needs(restored)), restored
        )
        return {target: self.finishers.run(each, wanted) for target, each in results.items()}


def build_stages(
    plan: Plan, options: Options, models: TiledChain, shot: range, advance: Advance
) -> ShotStages:
    finishers: list[Stage] = []
    options = options.at(plan.video.middle_seconds(shot))
    if plan.video.is_blank(shot):
        models = models.as_plain_resize()
    source, retiming = models.source, plan.video.retiming
    has_repairs = follows_motion(plan.video, options) or plan.damage_in(shot)
    # The stages before the models and those after them share the spare memory evenly.
    shares = 2 if has_repairs and (retiming or options.grain) else 1
    output_pixels = sum(output.pictures.format.size.pixels for output in plan.video.outputs)
    # Outputs that are cropped or tone-mapped differently have repairs of their own, which run side by side.
    input_pixels = source.pixels * (1 + len(plan.other_inputs))
    before, after = (stage_batch_frames(models, shares * each) for each in (input_pixels, output_pixels))

    stages, condition, fields = _before_the_models(plan, options, models, Shot(shot, before))
    edges = plan.video.timing.picture_edges(shot)
    upscaler = Upscaler(models, options, shot, advance, plan.shot_number(shot), condition, fields, edges)
    if retiming:
        finishers.append(
            Interpolate(retiming, plan.video.timing.ticks, load_interpolator(options, models.device), after)
        )
    if options.grain:
        finishers.append(Grain.of(options.grain, plan.condition_in(shot), source, options.seed, after))
    return ShotStages(Cascade(replayable(stages, models.chain.mends)), upscaler, Cascade(finishers))


def _before_the_models(
    plan: Plan, options: Options, models: TiledChain, shot: Shot
) -> tuple[list[Stage], Condition, Fields]:
    """The deinterlacer and the repairs, with the condition and the fields that they leave to the models."""
    stages: list[Stage] = []
    condition, damage, fields = plan.condition_in(shot.frames), plan.damage_in(shot.frames), Fields()
    if options.content != "auto":
        condition = condition.replace(drawn=options.content == "drawn")
    if options.deinterlace == "off":  # Its fields may then be of different moments, and must not be blended.
        condition = condition.replace(ripple=())
    if condition.drawn:
        condition = condition.replace(blur=tuple(max(each, _LEAST_BLUR_OF_INK) for each in condition.blur))
    for name, finding in damage.items():
        condition = finding.leaves(condition, options.repairs.strength(name))
    effects = {REPAIRS[name].effect for name in damage}
    unfinished = [] if models.chain.mends else finished_by_restorer(damage)
    strength = max(map(options.repairs.strength, unfinished), default=0)

    if follows_motion(plan.video, options):
        can_wait = (models.chain.mends or strength == 1) and not any(
            each.moves_rows for each in damage.values()
        )
        deinterlace = Deinterlace.of(plan.video, shot.frames, models, condition, can_wait)
        stages.append(replace(deinterlace, mend=None) if plan.video.is_blank(shot.frames) else deinterlace)
        fields = deinterlace.fields_left(shot.frames)
    if damage:
        edges = plan.video.timing.picture_edges(shot.frames)
        merges_frames = models.chain.remembers or bool({Effect.DENOISE, Effect.DESPOT} & effects)
        pictures = Shot(range(len(edges) - 1), shot.batch_frames, merges_frames)
        repairs = list(repair_stages(damage, options.repairs, pictures))
        if unfinished:
            sharpen: Amount = "auto" if condition.tape else 0
            guidance = Guidance(condition, sharpen=sharpen, fields=Fields(0, fields.of(edges[:-1])))
            repairs.append(Mend(models, pictures.frames, guidance, strength))
            condition, fields = Condition(drawn=condition.drawn), Fields()
        stages.append(DistinctPictures(Cascade(repairs), edges))
    return stages, condition, fields


def repair_stages(damage: Damage, choice: RepairChoice, pictures: Shot) -> Iterator[Stage]:
    for repair in sorted(REPAIRS.values(), key=attrgetter("effect")):
        if repair.name in damage:
            yield from repair.stages(pictures, damage[repair.name], choice.strength(repair.name))


def stage_batch_frames(models: TiledChain, pixels: int) -> int:
    """One on a CPU. On a GPU, as many frames of that area as fit in the memory that the models leave."""
    if models.device.type == "cpu":
        return 1
    spare = models.spare_bytes // steps_for_cores(models.device.type)
    left = spare - models.peak_bytes(models.batch_frames)
    return min(max(1, left // (pixels * STAGE_BYTES_PER_PIXEL)), _MOST_BATCH_FRAMES)
