"""What planning heard in a track of sound. Times are the source's ticks, so they hold for any excerpt."""

from upreel.formats import Value
from upreel.plan.damage import Damage
from upreel.plan.timeline import Span


class Recording(Value):
    """One run of a camera, or a blank between two."""

    span: Span
    damage: Damage

    @property
    def ticks(self) -> int:
        return round(self.span.end_ticks - self.span.start_ticks)


class Heard(Value):
    recordings: tuple[Recording, ...]
    """End to end."""
    silent: tuple[Span, ...] = ()
    clipped: tuple[Span, ...] = ()
