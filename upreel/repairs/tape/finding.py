"""What a tape, or a camcorder's sensor, did to one shot."""

from upreel.plan.condition import Condition
from upreel.plan.finding import Clues, Finding


class Tape(Finding):
    """Levels are 8-bit. A fault too slight to mend is 0."""

    analog: bool = False
    """Whether the shot bears the marks of an analogue recording. If not, it only has noise."""
    luma_noise: float = 0
    chroma_noise: float = 0
    """Standard deviations, in levels."""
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
        return condition.model_copy(update=faults)

    def clues(self) -> Clues:
        return {"streaks": self.analog}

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
