"""The engine of the built-in model, and of checkpoints trained in its shape."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from upreel.engines.checkpoints import read_tensors, renamed
from upreel.engines.lite.features import Past, remember
from upreel.engines.lite.motion import ALIGNMENT
from upreel.engines.lite.network import STORED_NAMES, LiteNetwork, Shape
from upreel.engines.lora import Adapter
from upreel.engines.protocol import Engine, Loaded, Memory, Mode, Stream, TileContext, Traits
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES
from upreel.imaging.cores import frames_at_once, side_by_side
from upreel.imaging.devices import precisions
from upreel.models.resolve import Model

_FLOAT_BYTES = 4


def load(model: Model, files: list[Path]) -> Loaded:
    return Loaded.of(LiteEngine(*map(read_tensors, files)), files)


class LiteEngine(Engine):
    """One network for each scale, each from its own checkpoint."""

    def __init__(self, *checkpoints: Mapping[str, Tensor]) -> None:
        networks = sorted(map(load_network, checkpoints), key=lambda network: network.shape.scale)
        self._networks = {network.shape.scale: network for network in networks}
        if not networks or len(self._networks) < len(networks):
            raise ModelError("lite needs exactly one checkpoint for each of its scales")
        self._describe()

    def _describe(self) -> None:
        networks = self._networks.values()
        self.traits = Traits(
            name="lite",
            scales=tuple(self._networks),
            halo=max(network.halo for network in networks),
            lead_in=max(network.shape.depth for network in networks),
            tile_alignment=ALIGNMENT,
            multiply_adds=max(network.multiply_adds for network in networks),
        )

    def networks(self) -> Mapping[str, nn.Module]:
        return {f"x{scale}": network for scale, network in self._networks.items()}

    def adapt(self, adapter: Adapter) -> None:
        """Merge the LoRA into each scale's network that it fits, and drop the others.

        Whichever scale a job asks for, it then runs a network that has the LoRA.
        """
        adapted, refusals = {}, []
        for scale, network in self._networks.items():
            own = adapter.only(partial(_is_for_scale, scale))
            try:
                if own.changes:
                    own.merge_into({f"x{scale}": network}, STORED_NAMES)
                    adapted[scale] = network
            except ModelError as error:
                refusals.append(error)
        if not adapted:
            no_scale = f"{adapter.path}: is for a scale that this model lacks; use the model it was made for"
            raise refusals[0] if refusals else ModelError(no_scale)
        self._networks = adapted
        self._describe()

    def modes(self, device: torch.device) -> list[Mode]:
        return [Mode(dtype) for dtype in precisions(device, [torch.float16])]

    def place(self, device: torch.device, mode: Mode | None = None) -> None:
        super().place(device, mode)
        for network in self._networks.values():
            network.to(device, self.mode.dtype).to(memory_format=torch.channels_last)

    def memory(self, tile: Size, scale: int) -> Memory:
        shape = self._networks[scale].shape
        pixel_bytes = _padded(tile).pixels * _FLOAT_BYTES
        # Planes kept for each frame: four of upsampled luma, and under two of pyramid and flow.
        seen = 6
        features, layers = 8 * shape.depth + 16, 3 * shape.width // 4
        at_work = frames_at_once(self.device) * (features + layers + 4 * scale**2)
        results = 2 * CLIP_FRAMES * 3 * scale**2
        working = CLIP_FRAMES * seen + at_work + results
        return Memory((shape.depth + 1) * seen * pixel_bytes, working * pixel_bytes)

    def open(self, context: TileContext) -> Stream:
        return _LiteStream(self._networks[context.scale], context.tile.size, self.device)


def load_network(tensors: Mapping[str, Tensor]) -> LiteNetwork:
    """Every size is read from the tensors, and every tensor must be used."""
    advice = "train it again with this version of upreel"
    own_names = {stored: own for own, stored in STORED_NAMES.items()}
    tensors = {renamed(name, own_names): tensor for name, tensor in tensors.items()}
    try:
        shape = Shape.of(tensors)
        if min(shape.scale, shape.depth) < 1 or shape.layers % 2 or shape.chroma_layers % 2:
            raise ValueError(shape)
        with torch.device("meta"):  # Wrong shapes are then found before memory is allocated for them.
            network = LiteNetwork(shape)
        network.load_state_dict({name: tensor.float() for name, tensor in tensors.items()}, assign=True)
    except (LookupError, ValueError, TypeError, RuntimeError) as error:
        raise ModelError(f"the checkpoint's layers do not make a lite network; {advice}") from error
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise ModelError(f"the lite checkpoint holds weights that are not numbers; {advice}")
    return network.requires_grad_(False)


def _is_for_scale(scale: int, layer_name: str) -> bool:
    """A LoRA's layer is for every scale, unless its name has a part such as `x4`."""
    return re.findall(r"(?:^|[._])x(\d+)[._]", layer_name) in ([], [str(scale)])


def _padded(size: Size) -> Size:
    return Size(*(length + -length % ALIGNMENT for length in size))


class _LiteStream:
    def __init__(self, network: LiteNetwork, size: Size, device: torch.device) -> None:
        self._network, self._device = network, device
        padded = _padded(size)
        self._padding = 0, padded.width - size.width, 0, padded.height - size.height
        self._result = size.times(network.shape.scale)
        self._past: Past = ()

    def push(self, clip: Tensor) -> Tensor:
        frames = (functional.pad(clip, self._padding, "replicate") if any(self._padding) else clip).split(1)
        results = self._frames(len(clip))

        def enlarge(work: tuple[Tensor, Past, Tensor]) -> None:
            frame, past, result = work
            result.copy_(self._network(frame, past)[0, :, : self._result.height, : self._result.width])

        # Motion is estimated in order on this thread, while other threads enlarge the earlier frames.
        work = zip(frames, map(self._remember, frames), results, strict=True)
        side_by_side(enlarge, work, frames_at_once(self._device))
        return results

    def _remember(self, frame: Tensor) -> Past:
        self._past = remember(frame, self._past, self._network.shape.depth)
        return self._past

    def flush(self) -> Tensor:
        return self._frames(0)

    def _frames(self, count: int) -> Tensor:
        return torch.empty(count, 3, self._result.height, self._result.width, device=self._device)
