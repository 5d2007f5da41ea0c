"""The stages that a shot passes through, in order."""

from upreel.options import Options
from upreel.plan.job import Plan
from upreel.stages.stage import Cascade
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.stages.upscale.tiling import Advance
from upreel.stages.upscale.upscaler import Upscaler


def build_stages(plan: Plan, options: Options, models: TiledChain, shot: range, advance: Advance) -> Cascade:
    return Cascade([Upscaler(models, options, shot, advance)])
