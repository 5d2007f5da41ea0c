"""All that can be learned of a source by reading it, whichever repairs are then chosen."""

from collections import Counter
from typing import NamedTuple

from upreel.analysis.origin.formats import TELEVISION_ROWS
from upreel.callbacks import OnFrames
from upreel.machine.capacity import usable_cores
from upreel.options import Options
from upreel.pipeline.footage import plan_video
from upreel.pipeline.measure import counting_from, measure_shots
from upreel.pipeline.sound.measure import plan_sound
from upreel.pipeline.sound.player import Player
from upreel.plan.condition import Condition
from upreel.plan.damage import Damage
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import PICTURE_REPAIRS, SOUND_REPAIRS, Origin
from upreel.video.sources.source import Source


class Examination(NamedTuple):
    video: VideoPlan
    damage: tuple[Damage, ...]
    conditions: tuple[Condition, ...]
    """One of each for every shot, or none if the picture is too small to measure."""

    @property
    def origins(self) -> tuple[Origin, ...]:
        """The media that most of the frames have been through, in order."""
        frames = Counter[tuple[Origin, ...]]()
        for shot, condition in zip(self.video.shots, self.conditions, strict=False):
            frames[condition.origins] += len(shot)
        return max(filter(None, frames), key=frames.__getitem__, default=("digital",))

    @property
    def is_like_a_dvd(self) -> bool:
        codec, rows = self.video.decode_plan.codec, self.video.pictures.geometry.stored.height
        return codec == "mpeg2video" and rows in TELEVISION_ROWS

    @property
    def drawn(self) -> bool:
        """Whether most of the frames are."""
        shots = zip(self.video.shots, self.conditions, strict=False)
        return sum(len(shot) * (1 if each.drawn else -1) for shot, each in shots if each.origins) > 0


def examine(
    source: Source, options: Options, on_frames: OnFrames, video: VideoPlan | None = None
) -> Examination:
    """It plans the `video` too, unless that is given."""
    video = video or plan_video(source, options, on_frames=on_frames)
    video = plan_sound(Player.of(source, video, options, on_frames), options, SOUND_REPAIRS)
    report = counting_from(video.frame_count, on_frames)
    damage, conditions = measure_shots(
        source,
        video,
        PICTURE_REPAIRS,
        report,
        condition=True,
        cores=usable_cores(),
        origin=options.stated_origin,
    )
    if options.content != "auto":
        conditions = tuple(each.replace(drawn=options.content == "drawn") for each in conditions)
    return Examination(video, damage, conditions)
