"""The interface that every model family implements, so that callers never branch on the family.

A stream's clip is T x 3 x H x W: up to four RGB frames, float32 in [0, 1], on the engine's device.
"""

import copy
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor, nn

from upreel.engines.lora import Adapter
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES, Box, Clip, in_groups
from upreel.imaging.convert import rgb_clip, to_rgb
from upreel.imaging.fields import Fields
from upreel.imaging.rng import Noise
from upreel.models.weight_files import file_sha256, joint_sha256
from upreel.options.typed import Amount
from upreel.plan.condition import Condition


@dataclass(frozen=True)
class Traits:
    """An engine described as data."""

    name: str
    scales: tuple[int, ...]
    """The scale factors of its streams, ascending. Empty if `prepare` resizes and streams keep that size."""
    tiled: bool = True
    """False if it has its own `restore_shot`, which takes whole pictures of any size, and opens no stream."""
    halo: int | None = None
    """The radius of its receptive field. None if that is unbounded or unknown: tiles are then feathered."""
    lead_in: int = 0
    """How many earlier frames to feed before the first wanted one. 0 means that no state is kept."""
    exact_lead_in: bool = True
    """Whether frames older than the lead-in have no effect at all, so that segments are exact."""
    delay: int = 0
    """The look-ahead: the most later frames that an output frame waits for."""
    clip_frames: tuple[int, int] = (CLIP_FRAMES, CLIP_FRAMES)
    """The shortest and the longest clips that it can be given. The result is the same for all."""
    frame_alignment: int = 1
    """A stream must start a multiple of this many frames into its shot."""
    tile_alignment: int = 1
    """A tile must start at a multiple of this many pixels."""
    overlap: int = 32
    """How far feathered tiles should overlap."""
    largest_result: int | None = None
    """The longest side of a tile's result, without margins, that the network works well at."""
    bit_depth: int = 16
    """The highest bit depth that passes through without rounding."""
    hdr: bool = False
    """Whether it is fit for PQ and HLG pictures."""
    color_fix: str = "none"
    """The default for `--color-fix`."""
    multiply_adds: int = 0
    """Per source pixel and frame (per output pixel if it has no scales), or 0 if unknown."""
    guided: bool = False
    """Whether it is told each shot's condition, and so follows `--denoise`, `--sharpen` and `--detail`."""
    mends: bool = False
    """Whether it completes fields and mends tapes itself. If not, the restorer does so in front of it."""
    invents_detail: bool = False
    """Whether it is generative, so that its output must be labelled as such."""
    prompted_shots: int = 0
    """How many shots it has been given prompts for."""


class Memory(NamedTuple):
    """Device bytes that a stream needs, beyond the weights."""

    state: int
    """Kept from clip to clip, by every open stream."""
    working: int
    """Needed for the shortest clip, by one stream at a time."""


class Mode(NamedTuple):
    """How an engine computes. The default is the plain way, which any device has."""

    dtype: torch.dtype = torch.float32
    compiled: bool = False

    def __str__(self) -> str:
        return "compiled " * self.compiled + str(self.dtype).removeprefix("torch.")


class Guidance(NamedTuple):
    """For a guided engine. The settings are those of `--denoise`, `--sharpen` and `--detail`."""

    measured: Condition = Condition()
    denoise: Amount = "auto"
    sharpen: Amount = "auto"
    detail: float = 0
    fields: Fields = Fields()
    wanted: Container[int] | None = None
    """The frames whose results will be used, if not all. The others may come back as they went in."""


@dataclass(frozen=True)
class TileContext:
    """Where in the video a stream works."""

    first_frame: int
    tile: Box
    picture: Size
    scale: int
    """One of the engine's scales, or 1 if it has none."""
    noise: Noise
    shot: int = 0
    """The number of the shot in its job, from 0."""
    guidance: Guidance = field(default_factory=Guidance)


class Run(NamedTuple):
    """How an engine is to restore some frames of one shot."""

    scale: int
    guidance: Guidance
    clip_frames: int
    through_streams: Callable[[Iterable[Tensor]], Iterator[Tensor]]
    """Cuts clips into tiles, feeds each to a stream, and joins the results."""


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
    mode = Mode()
    """The mode that it really runs in. An engine that has to leave a mode warns, and updates this."""

    def networks(self) -> Mapping[str, nn.Module]:
        """The modules that hold its weights, by the names that a LoRA may put before a layer's."""
        return {}

    def adapt(self, adapter: Adapter) -> None:
        """Merge a LoRA into the weights. Called before `place`."""
        adapter.merge_into(self.networks())

    def modes(self, device: torch.device) -> list[Mode]:
        """The modes to try on `device`, fastest first."""
        return [Mode()]

    def place(self, device: torch.device, mode: Mode | None = None) -> None:
        """Move to `device`, by default in the fastest mode. Called once, before `open`."""
        self.device, self.mode = device, mode or self.modes(device)[0]

    def fall_back(self) -> bool:
        """Change to a safer mode, after a result such as NaN. False if it has none to change to."""
        return False

    def trial_copy(self) -> Self:
        """A copy that can be placed apart from this engine. Until then it shares the weights' memory."""
        weights = [weight for network in self.networks().values() for weight in network.parameters()]
        return copy.deepcopy(self, {id(weight): nn.Parameter(weight.data, False) for weight in weights})

    def restore_shot(self, frames: Iterator[Clip], run: Run) -> Iterator[Clip]:
        """Give a frame for each that is taken, one to a clip. By default they go through streams, as RGB."""
        numbers: deque[int] = deque()

        def as_rgb(group: Sequence[Clip]) -> Tensor:
            numbers.extend(frame.frames.start for frame in group)
            return to_rgb(*group)

        results = run.through_streams(map(as_rgb, in_groups(frames, run.clip_frames)))
        return (rgb_clip(result[None], numbers.popleft()) for result in chain.from_iterable(results))

    def prepare(self, clip: Tensor, output: Size) -> Tensor:
        """The whole pictures that tiles are cut from. An engine without scales resizes to `output` here."""
        return clip

    @abstractmethod
    def memory(self, tile: Size, scale: int) -> Memory:
        """The memory that one stream needs for a tile of this size."""

    def open(self, context: TileContext) -> Stream:
        """Start a stream with no past. The stream does its own padding and cropping."""
        raise NotImplementedError


@dataclass(frozen=True)
class Loaded:
    """What a family's `load` returns."""

    engine: Engine
    """Not yet placed, and sharing no weights with any other engine."""
    files: Sequence[Path]
    """The model's own files, without LoRAs."""
    sha256: str
    """Of the weights and LoRAs that were read, whatever their paths. For a single file, that file's hash."""

    @classmethod
    def of(cls, engine: Engine, files: Sequence[Path], *settings: str) -> "Loaded":
        return cls(engine, files, joint_sha256([*map(file_sha256, files), *settings]))


class FrameByFrame:
    """The stream of an engine that keeps no state between frames."""

    def __init__(self, restore: Callable[[Tensor], Tensor], context: TileContext) -> None:
        self._restore = restore
        self._size = context.tile.size.times(context.scale)

    def push(self, clip: Tensor) -> Tensor:
        return self._restore(clip)

    def flush(self) -> Tensor:
        return torch.empty(0, 3, self._size.height, self._size.width)
