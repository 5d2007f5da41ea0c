"""What an analyser of faults is told of its shot beforehand."""

from typing import NamedTuple


class ShotFacts(NamedTuple):
    pictures: int
    """How many frames it will be given. Repeats are left out."""
    seconds: float
    deinterlaced: bool
    """Whether most frames were made from a single field."""
    pixel_aspect: float = 1.0
    """The width of a pixel, if its height is 1."""
    hdr: bool = False

    @property
    def rate(self) -> float:
        """Pictures a second."""
        return self.pictures / self.seconds
