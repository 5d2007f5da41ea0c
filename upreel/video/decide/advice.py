"""Which of the built-in presets suits a source, going by what planning found."""

from typing import NamedTuple

from upreel.plan.video import VideoPlan

_DRAWN_REPEATS = 0.3
_TAPE_AND_DISC_ROWS = (480, 486, 576)
_MASTER_CODECS = ("dnxhd", "ffv1", "ffvhuff", "huffyuv", "prores", "rawvideo", "stills", "utvideo", "v210")


class Advice(NamedTuple):
    preset: str
    reason: str


def suggest_preset(plan: VideoPlan) -> Advice | None:
    codec, geometry = plan.decode_plan.codec, plan.pictures.geometry
    standard_definition = geometry.stored.height in _TAPE_AND_DISC_ROWS and geometry.stored.width <= 768
    # A screen recording or a film at twice its rate repeats pictures too, but not at the rate of film.
    if plan.repeated_share > _DRAWN_REPEATS and plan.timing.rate < 26 and plan.timing.cadence != "interlaced":
        return Advice("anime", "many pictures are held for two frames or more, as in drawn animation")
    if standard_definition and codec == "mpeg2video":
        return Advice("dvd", "it is MPEG-2 at the size of a DVD")
    if standard_definition and plan.timing.cadence in ("interlaced", "mixed"):
        return Advice("vhs", "it is interlaced at standard definition, as tape captures are")
    if codec in _MASTER_CODECS:
        return Advice("lossless", "the source has lost little or nothing to compression")
    if (
        plan.decode_plan.demuxer
        and "mp4" in plan.decode_plan.demuxer
        and (plan.hdr or geometry.orientation.transpose)
    ):
        return Advice("share", "it looks like a phone's clip, and this makes one that plays on any other")
    return None
