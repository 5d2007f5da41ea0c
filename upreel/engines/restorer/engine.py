"""The engine of the built-in models, and of checkpoints trained in their shape."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from upreel.engines.checkpoints import read_tensors
from upreel.engines.protocol import Engine, Loaded, Memory, Mode, Run, Traits
from upreel.engines.restorer.conversion import is_earlier_design
from upreel.engines.restorer.features import Neighbourhood
from upreel.engines.restorer.hints import hints_for
from upreel.engines.restorer.loading import load_network
from upreel.engines.restorer.network import Network
from upreel.engines.restorer.projector import observe_and_project
from upreel.engines.restorer.shot import DELAY, LEAD_IN, ShotRestorer, bands
from upreel.frames import Size
from upreel.imaging.clip import Clip
from upreel.imaging.devices import precisions
from upreel.imaging.graphs import Graphed
from upreel.models.model_options import PrecisionOptions
from upreel.models.resolve import Model

_MOST_BATCH_FRAMES = 64
_FEATURE_ROWS = 5
"""How many rows of cells a feature depends on, above and below."""
# For each cell: a frame with its motion, each sample of a result, and the network's features and layers.
_HELD_BYTES, _RESULT_BYTES, _NETWORK_BYTES = 60, 16, 1600
_ALIGNMENT_MULTIPLY_ADDS = 3000
"""For flow, warping and the plain enlargement: roughly, for each pixel, with every operation as one."""


def load(model: Model, files: list[Path]) -> Loaded:
    assert isinstance(model.options, PrecisionOptions)
    tensors = read_tensors(files[0])
    network, mends = load_network(tensors), not is_earlier_design(tensors)
    return Loaded.of(Restorer(files[0].stem, network, precision=model.options.precision, mends=mends), files)


class Restorer(Engine):
    def __init__(self, name: str, network: Network, *, precision: str = "auto", mends: bool = True) -> None:
        self._network, self._precision = network, precision
        self.traits = Traits(
            name,
            network.shape.scales,
            tiled=False,
            halo=2 * network.halo,
            lead_in=LEAD_IN,
            delay=DELAY,
            clip_frames=(1, _MOST_BATCH_FRAMES),
            guided=True,
            mends=mends,
            multiply_adds=network.multiply_adds + _ALIGNMENT_MULTIPLY_ADDS,
        )

    def networks(self) -> Mapping[str, nn.Module]:
        return {"network": self._network}

    def modes(self, device: torch.device) -> list[Mode]:
        return [Mode(dtype) for dtype in precisions(device, [torch.float16], self._precision)]

    def place(self, device: torch.device, mode: Mode | None = None) -> None:
        super().place(device, mode)
        self._network.to(device, self.mode.dtype)

    def memory(self, tile: Size, scale: int) -> Memory:
        cells = Size(*(-(-side // 2) for side in tile))
        network = _NETWORK_BYTES / len(bands(cells, self.device))
        working = 2 * _HELD_BYTES + 6 * scale**2 * _RESULT_BYTES + network
        return Memory((LEAD_IN + DELAY) * _HELD_BYTES * cells.pixels, int(working * cells.pixels))

    def restore_shot(self, frames: Iterator[Clip], run: Run) -> Iterator[Clip]:
        hints = torch.tensor([hints_for(run.guidance)]).to(self.device, self.mode.dtype)
        guided = self._network.guided(hints)

        @Graphed
        def corrections(*seen: Tensor) -> list[Tensor]:
            [pair] = guided.corrections(observe_and_project(Neighbourhood(*seen), guided.gate), [run.scale])
            return [torch.cat(pair, 1).float()]

        halo = self._network.shape.luma_layers // 2 + _FEATURE_ROWS
        shot = ShotRestorer(lambda seen: corrections(*seen)[0], halo, run.guidance, self.traits.mends)
        return shot.restore(frames, run.clip_frames)
