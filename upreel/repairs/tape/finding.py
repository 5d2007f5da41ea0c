"""What a tape, or a camcorder's sensor, did to one shot."""

from typing import Self

from upreel.plan.condition import Condition
from upreel.plan.finding import Clues, Finding, ramp
from upreel.repairs.registry import Origin


class Tape(Finding):
    """Levels are 8-bit. A fault too slight to mend is 0."""

    analog: bool = False
    """Whether the shot is from an analogue tape. If not, it only has noise."""
    luma_noise: float = 0
    chroma_noise: float = 0
    streaks: float = 0
    """Standard deviations, in levels. Streaks are the part of chroma's that is drawn out along the lines."""
    hue_swing: float = 0
    """Levels by which the colour of the worst fields differs from that of their neighbours."""
    lag: tuple[float, float] = (0, 0)
    """Pixels by which colour lies to the right of the picture, and below it."""
    jitter: float = 0
    """The standard deviation of the lines' starts, in pixels."""
    weak_sync: bool = False
    """Whether fields hop up and down, or their top lines swing from side to side."""
    dropouts: bool = False

    @property
    def moves_rows(self) -> bool:
        return self.weak_sync

    @property
    def recolors(self) -> bool:
        return self.hue_swing > 5

    def leaves(self, condition: Condition, strength: float) -> Condition:
        faults = {"tape": strength * self.analog, "dropouts": strength * self.dropouts}
        return condition.replace(**faults)

    def clues(self) -> Clues:
        return {
            "streaks": ramp(self.streaks, 0.4, 0.7),
            "line jitter": ramp(self.jitter, 0.18, 0.35),
            "late colour": ramp(self.lag[0], 0.8, 2),
            "dropouts": self.dropouts,
        }

    def given(self, origins: tuple[Origin, ...]) -> Self:
        if "tape" in origins:
            return self.replace(found=True, analog=True)
        return type(self)(found=self.found, luma_noise=self.luma_noise, chroma_noise=self.chroma_noise)

    def names(self) -> list[str]:
        faults = {
            "smeared colour": self.analog,
            "noise": not self.analog or self.luma_noise > 2,
            "waving lines": self.jitter or self.weak_sync,
            "dropouts": self.dropouts,
        }
        return [name for name, measured in faults.items() if measured]

    def describe(self) -> str:
        noise = f"noise of {self.luma_noise:.1f} levels in brightness and {self.chroma_noise:.1f} in colour"
        faults = {
            f"analogue tape with {noise}" if self.analog else noise: True,
            "fields of the wrong hue": self.hue_swing,
            f"colour {max(map(abs, self.lag)):.1f} pixels out of place": any(self.lag),
            f"line jitter of {self.jitter:.1f} pixels": self.jitter,
            "weak sync": self.weak_sync,
            "dropouts": self.dropouts,
        }
        return ", ".join(words for words, measured in faults.items() if measured)
