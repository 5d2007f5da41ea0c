"""How long work reports to its caller."""

from collections.abc import Callable
from dataclasses import dataclass

OnFrames = Callable[[int], None]
"""Told how many frames some work has got through in all. It may raise to stop that work."""


@dataclass(frozen=True)
class SegmentCallbacks:
    """How a running segment reports, and agrees with the job's other segments."""

    on_frames: OnFrames = lambda done: None
    on_warning: Callable[[str], None] = lambda text: None
    on_thumbnail: Callable[[bytes], None] = lambda jpeg: None
    settle_tile: Callable[[int, bool], int] = lambda proposed, shrink: proposed
    """Records this tile side if the job has none or is to shrink, and returns the job's."""
    on_encoder_wait: Callable[[float], None] = lambda share: None
    """Told at the end what share of the time went in waiting for the encoders."""
