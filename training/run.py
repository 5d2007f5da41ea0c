"""One run of training: its network, optimiser and random state, which are saved and resumed together."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import torch
from safetensors.torch import save
from torch import Tensor, nn

from training.branches import add_branches, folded_weights
from training.examples import Batch, Examples
from training.soap import Soap
from upreel.engines.checkpoints import renamed
from upreel.engines.lite.network import STORED_NAMES, Correction, LiteNetwork, Shape

_PATCHES_PER_STEP = 10
_PATCH_CELLS = 24
_PEAK_LEARNING_RATE = 3e-3
_WARM_UP_STEPS = 100
_DECAYING_SHARE = 0.8
_WEIGHT_DECAY = 0.01
_LARGEST_GRADIENT = 2.0
_FRAME_ERROR_SHARE = 0.1
_INVISIBLE_ERROR = (1 / 255) ** 2


class Run:
    def __init__(self, scale: int, seed: int, device: torch.device, start: LiteNetwork | None = None) -> None:
        torch.manual_seed(seed)
        network = _rescaled(start, scale) if start else _fresh_network(Shape(scale))
        add_branches(network)
        self.network = network.to(device)
        self.step = 0
        self._device = device
        self._optimiser = Soap(self.network.parameters(), _WEIGHT_DECAY)
        self._generator = torch.Generator().manual_seed(seed)

    def learn(self, examples: Examples, progress: float) -> None:
        """Take one step, `progress` (0 to 1) of the way through the run."""
        batch = examples.draw(self._generator, _PATCHES_PER_STEP, _PATCH_CELLS, self._device)
        self._optimiser.zero_grad()
        _loss(self.network.correct(batch.features), batch).backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), _LARGEST_GRADIENT)
        self.step += 1
        share = min(self.step / _WARM_UP_STEPS, 1, (1 - progress) / _DECAYING_SHARE)
        self._optimiser.descend(_PEAK_LEARNING_RATE * share)

    @torch.no_grad()
    def validate(self, examples: Examples) -> dict[str, float]:
        """Mean gains over the plain enlargement in dB: luma by damage, with drawings apart, and chroma."""
        gains = defaultdict(list)
        for number, (content, damage) in enumerate(examples.labels):
            batch = examples.whole(number, self._device)
            before = map(_mean_square, batch.perfect)
            after = _errors(self.network.correct(batch.features), batch)
            luma, chroma = (_gain_db(*pair) for pair in zip(before, after, strict=True))
            gains["luma"].append(luma)
            gains["chroma"].append(chroma)
            gains[content if content == "drawing" else damage].append(luma)
        return {name: fmean(values) for name, values in sorted(gains.items())}

    def save(self, file: Path) -> None:
        state = {
            "step": self.step,
            "network": _as_stored(self.network.state_dict()),
            "optimiser": self._optimiser.state_dict(),
            "generator": self._generator.get_state(),
        }
        partial = file.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(file)

    def resume(self, file: Path) -> None:
        state = torch.load(file, "cpu", weights_only=True)
        self.step = state["step"]
        stored = {name: state["network"][renamed(name, STORED_NAMES)] for name in self.network.state_dict()}
        self.network.load_state_dict(stored)
        self._optimiser.load_state_dict(state["optimiser"])
        self._generator.set_state(state["generator"])

    def export(self, file: Path) -> None:
        """Write a checkpoint for `--model`."""
        file.write_bytes(save(_as_stored(folded_weights(self.network))))


def _as_stored(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {renamed(name, STORED_NAMES): tensor for name, tensor in tensors.items()}


@torch.no_grad()
def _fresh_network(shape: Shape) -> LiteNetwork:
    """A network that starts as a plain Lanczos enlargement, with inner layers close to the identity."""
    network = LiteNetwork(shape)
    for layers in (network.upscaler, network.chroma_head):
        _, *inner, last = layers
        for layer in inner:
            assert isinstance(layer, nn.Conv2d)
            row, column = map(int, layer.padding)
            layer.weight.div_(2)[:, :, row, column].diagonal().add_(1)
        for parameter in last.parameters():
            parameter.zero_()
    return network


def _rescaled(start: LiteNetwork, scale: int) -> LiteNetwork:
    """A copy at another scale. Only the last layer depends on the scale, so the rest is kept."""
    network = _fresh_network(replace(start.shape, scale=scale))
    own = network.state_dict()
    fitting = {name: tensor for name, tensor in start.state_dict().items() if tensor.shape == own[name].shape}
    network.load_state_dict(own | fitting)
    return network


def _mean_square(planes: Tensor) -> Tensor:
    return planes.square().mean((1, 2, 3))


def _errors(correction: Correction, batch: Batch) -> list[Tensor]:
    """Each example's mean squared error, in luma and in chroma."""
    return [_mean_square(made - perfect) for made, perfect in zip(correction, batch.perfect, strict=True)]


def _loss(correction: Correction, batch: Batch) -> Tensor:
    """The mean log error, which is a mean of PSNRs: a clean example counts as much as a badly damaged one.

    Some of the whole frame's error is added first, or the flat patches of a frame would outweigh its detail.
    """
    luma, chroma = _errors(correction, batch)
    luma = luma + _FRAME_ERROR_SHARE * batch.plain_error
    return ((luma + _INVISIBLE_ERROR).log() + (chroma + _INVISIBLE_ERROR).log()).mean()


def _gain_db(before: Tensor, after: Tensor) -> float:
    rounding = (0.5 / 255) ** 2
    return 10 * ((before + rounding) / (after + rounding)).log10().item()
