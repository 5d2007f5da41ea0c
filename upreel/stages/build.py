"""The stages that a shot passes through, in order."""

from collections.abc import Iterator

from upreel.options import Options
from upreel.options.repairs import RepairChoice
from upreel.plan.condition import Condition
from upreel.plan.job import Plan
from upreel.plan.repairs.damage import Damage
from upreel.stages.finish.grain import Grain
from upreel.stages.finish.interpolate.loading import load_interpolator
from upreel.stages.finish.interpolate.stage import Interpolate
from upreel.stages.repair.deflicker import Deflicker
from upreel.stages.repair.deinterlace.sequence import follows_motion
from upreel.stages.repair.deinterlace.stage import Deinterlace
from upreel.stages.repair.demottle import Demottle
from upreel.stages.repair.distinct import DistinctPictures
from upreel.stages.repair.dust.scratches import Descratch
from upreel.stages.repair.dust.specks import Despot
from upreel.stages.repair.flow import FlowStage
from upreel.stages.repair.stabilise import Stabilise
from upreel.stages.repair.tape.color import SteadyColor
from upreel.stages.repair.tape.denoise import Denoise
from upreel.stages.repair.tape.sync import Resync
from upreel.stages.repair.unfade import Unfade
from upreel.stages.replay import replayable
from upreel.stages.stage import Cascade, Stage
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.stages.upscale.tiling import Advance
from upreel.stages.upscale.upscaler import Upscaler

_NOISE_THAT_TAPE_REMOVES = 0.75


def build_stages(plan: Plan, options: Options, models: TiledChain, shot: range, advance: Advance) -> Cascade:
    stages: list[Stage] = []
    measured = condition = plan.condition_in(shot)
    damage = plan.damage_in(shot)
    if follows_motion(plan.video, options):
        # The deinterlacer's motion is stiff, which suits a tape's noise. It leaves out the hop of weak sync.
        shares_motion = damage.tape is not None and not damage.tape.weak_sync
        stages.append(deinterlace := Deinterlace.of(plan.video, shot, shares_motion=shares_motion))
        condition = deinterlace.fields.leaves(condition)
    if damage.findings:
        edges = plan.video.timing.picture_edges(shot)
        repairs = list(repair_stages(damage, options.repairs, range(len(edges) - 1)))
        stages.append(DistinctPictures(Cascade(repairs), edges))
    stages = replayable(stages)
    mended = _after_repairs(condition, damage, options.repairs)
    stages.append(Upscaler(models, options, shot, advance, plan.shot_number(shot), mended))
    if retiming := plan.video.retiming:
        stages.append(Interpolate(retiming, load_interpolator(options)))
    if options.grain:
        stages.append(Grain.of(options.grain, measured, options.seed))
    return Cascade(stages)


def repair_stages(damage: Damage, choice: RepairChoice, pictures: range) -> Iterator[Stage]:
    """Those that work on single frames come first, so that motion is estimated on steadier pictures."""
    if damage.flicker:
        yield Deflicker(pictures, damage.flicker, choice.strength("flicker"))
        yield Demottle(pictures, damage.flicker, choice.strength("flicker"))
    if damage.fade:
        yield Unfade(pictures, damage.fade, choice.strength("fade"))
    if damage.tape and damage.tape.weak_sync:
        yield FlowStage(pictures, shrinking=2)
        yield Resync(pictures, choice.strength("tape"))
    if damage.tape and damage.tape.analog:
        yield SteadyColor(pictures, damage.tape, choice.strength("tape"))
    if damage.tape or damage.dust:
        is_soft = damage.tape and damage.tape.analog and not damage.dust
        yield FlowStage(pictures, shrinking=2 if is_soft else 1)
    if damage.tape:
        yield Denoise(pictures, damage.tape, choice.strength("tape"))
    if damage.dust:
        yield Descratch(pictures, damage.dust, choice.strength("dust"))
        yield Despot(pictures, damage.dust, choice.strength("dust"))
    if damage.shake:
        yield Stabilise(pictures, damage.shake, choice.strength("shake"))


def _after_repairs(condition: Condition, damage: Damage, choice: RepairChoice) -> Condition:
    """Planning measured the source, but the model sees what the tape repair has left of noise and blur."""
    if not damage.tape:
        return condition
    strength, (across, down) = choice.strength("tape"), condition.blur
    if damage.tape.analog:  # Its lines are then made as sharp along their length as they are across it.
        across -= strength * max(0, across - down)
    return Condition(noise=condition.noise * (1 - _NOISE_THAT_TAPE_REMOVES * strength), blur=(across, down))
