"""What an analyser of faults is told of its shot beforehand."""

from typing import NamedTuple


class ShotFacts(NamedTuple):
    pictures: int
    """How many frames it will be given. Repeats are left out."""
    seconds: float
    deinterlaced: bool
    """Whether most frames were made from a single field."""

    @property
    def rate(self) -> float:
        """Pictures a second."""
        return self.pictures / self.seconds
