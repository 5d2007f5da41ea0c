"""What every model family offers, so that no caller needs to know which one it has.

A clip is a tensor of T x 3 x H x W: up to four RGB frames, float32 in [0, 1], on the engine's device.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from upreel.frames import Size
from upreel.imaging.clip import Box
from upreel.imaging.rng import Noise


@dataclass(frozen=True)
class Traits:
    """An engine described as data. Lengths are in the pixels that its streams are fed."""

    name: str
    scales: tuple[int, ...]
    """What its streams can enlarge by, ascending. Empty if `prepare` reaches any size and streams keep it."""
    halo: int | None = None
    """How far away a pixel can affect the output; None if unbounded or unknown: tiles are feathered."""
    lead_in: int = 0
    """Earlier frames to feed before the first that counts. 0 declares that the engine has no memory."""
    exact_lead_in: bool = True
    """Whether frames older than the lead-in have no effect at all, so that segments are exact."""
    delay: int = 0
    """The most later frames that an output waits for."""
    frame_alignment: int = 1
    """A stream must start a multiple of this many frames into its shot."""
    tile_alignment: int = 1
    """A tile must start at a multiple of this many pixels."""
    overlap: int = 32
    """How far feathered tiles should overlap."""
    bit_depth: int = 16
    """The deepest frames that it carries without rounding."""
    hdr: bool = False
    """Whether it is fit for PQ and HLG pictures."""
    color_fix: str = "none"
    """The colour fix that it gets unless the user chooses."""
    multiply_adds: int = 0
    """Per pixel and frame, or 0 if unknown. Estimates of time start from it."""


class Memory(NamedTuple):
    """Device bytes that a stream needs, beyond the weights."""

    state: int
    """Kept from clip to clip, by every open stream."""
    working: int
    """Needed during a push, by one stream at a time."""


@dataclass(frozen=True)
class TileContext:
    """Where in the video a stream works."""

    first_frame: int
    tile: Box
    picture: Size
    scale: int
    """One of the engine's scales, or 1 if it has none."""
    noise: Noise


class Stream(Protocol):
    """One tile of one shot. It owns the model's past; in total, as many frames come out as went in.

    Only the last clip may be short. A stream never changes a clip in place. Results are float32 on the same
    scale as clips but need not be clamped; they may hold any number of frames, and belong to the caller.
    """

    def push(self, clip: Tensor) -> Tensor:
        """Take the next clip, and return the frames that are ready, perhaps none."""

    def flush(self) -> Tensor:
        """Return the rest."""


class Engine(ABC):
    """Read-only weights. Built cheaply on the CPU, where it can be described and adapted; then placed."""

    traits: Traits
    device = torch.device("cpu")

    def networks(self) -> Mapping[str, nn.Module]:
        """The modules that a LoRA may change before `place`, with layers named as in their checkpoints."""
        return {}

    def place(self, device: torch.device) -> None:
        """Move to `device`, in the precision and layout that run best there. Called once, before `open`."""
        self.device = device

    def prepare(self, clip: Tensor, output: Size) -> Tensor:
        """The whole pictures that tiles are cut from. An engine without scales resizes to `output` here."""
        return clip

    @abstractmethod
    def memory(self, tile: Size, scale: int) -> Memory:
        """What one stream over a tile of this size needs."""

    @abstractmethod
    def open(self, context: TileContext) -> Stream:
        """Start a stream with no past. It pads and crops for itself."""


class FrameByFrame:
    """The stream of an engine that has no memory."""

    def __init__(self, restore: Callable[[Tensor], Tensor], context: TileContext) -> None:
        self._restore = restore
        self._size = context.tile.size.times(context.scale)

    def push(self, clip: Tensor) -> Tensor:
        return self._restore(clip)

    def flush(self) -> Tensor:
        return torch.empty(0, 3, self._size.height, self._size.width)
