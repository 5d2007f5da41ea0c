"""The networks that a job runs beside its model."""

from collections.abc import Collection
from typing import Any

from upreel.engines.shipped import ShippedNetwork
from upreel.models import resolve
from upreel.models.catalog import LITE
from upreel.models.weight_files import file_sha256, joint_sha256
from upreel.options import Options
from upreel.plan.job import Plan
from upreel.repairs.registry import REPAIRS, finished_by_restorer
from upreel.stages.deinterlace.sequence import follows_motion


def shipped_networks(repairs: Collection[str] = REPAIRS) -> list[ShippedNetwork[Any]]:
    return [network for name in REPAIRS if name in repairs and (network := REPAIRS[name].network)]


def network_hashes(plan: Plan, options: Options) -> dict[str, str]:
    """The SHA-256 of each, by its name."""
    repairs = {name for each in plan.inputs.values() for damage in each.damage for name in damage}
    hashes = {network.name: network.sha256 for network in shipped_networks(repairs)}
    if follows_motion(plan.video, options) or finished_by_restorer(repairs):
        hashes["restorer"] = joint_sha256([*map(file_sha256, LITE.files)])
    if interpolator := resolve.interpolator_of(options):
        hashes["interpolator"] = file_sha256(resolve.pull(interpolator)[0])
    return hashes
