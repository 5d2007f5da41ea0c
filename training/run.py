"""One run of training: its network, optimiser and random state, which are saved and resumed together."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

import torch
from safetensors.torch import save
from torch import Tensor, nn

from training.branches import add_branches, folded_weights
from training.examples import Batch, Examples, luma_and_chroma
from training.soap import Soap
from upreel.engines.builtin.network import Network

_PATCHES_PER_STEP = 12
_PATCH_CELLS = 26
_WARM_UP_STEPS = 200
_DECAYING_SHARE = 0.8
_WEIGHT_DECAY = 0.01
_LARGEST_GRADIENT = 2.0
_FRAME_ERROR_SHARE = 0.05
_INVISIBLE_ERRORS = 1.0, 0.08
"""Of luma and of chroma, in squared levels."""
_SCALE_1_WEIGHT, _CHROMA_WEIGHT, _HARM_WEIGHT = 0.4, 0.5, 3.0
_ROUNDING_ERROR = 1 / 12


class Run:
    def __init__(self, network: Network, seed: int, device: torch.device, *, bfloat16: bool = False) -> None:
        add_branches(network)
        self.network = network.to(device)
        self.step = 0
        self._device, self._bfloat16 = device, bfloat16
        self._optimiser = Soap(self.network.parameters(), _WEIGHT_DECAY)
        self._generator = torch.Generator().manual_seed(seed)

    def learn(self, examples: Examples, progress: float, peak_learning_rate: float) -> None:
        """Take one step, `progress` (0 to 1) of the way through the run."""
        batch = examples.draw(self._generator, _PATCHES_PER_STEP, _PATCH_CELLS, self._device)
        self._optimiser.zero_grad()
        _loss(self._errors(batch), batch).backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), _LARGEST_GRADIENT)
        self.step += 1
        share = min(self.step / _WARM_UP_STEPS, 1, (1 - progress) / _DECAYING_SHARE)
        self._optimiser.descend(peak_learning_rate * share)

    @torch.no_grad()
    def validate(self, examples: Examples) -> dict[str, float]:
        """Mean gains over the plain enlargement in dB: luma by damage, with drawings apart, and chroma."""
        gains: dict[str, list[float]] = defaultdict(list)
        for numbers in torch.arange(len(examples)).split(16):
            batch = examples.whole(numbers.tolist(), self._device)
            for scale, errors in self._errors(batch).items():
                luma, chroma = map(_gains_db, _mean_squares(batch.ideal[scale]), errors)
                gains[f"x{scale}"] += luma
                gains[f"x{scale} chroma"] += chroma
                gains[f"x{scale} chroma harm"] += [min(gain, 0) for gain in chroma]
                for number, gain in zip(numbers, luma, strict=True):
                    content, damage = examples.labels[number]
                    gains[f"x{scale} {content if content == 'drawing' else damage}"].append(gain)
        return {name: fmean(values) for name, values in sorted(gains.items())}

    def save(self, file: Path) -> None:
        state = {
            "step": self.step,
            "network": self.network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "generator": self._generator.get_state(),
        }
        partial = file.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(file)

    def resume(self, file: Path) -> None:
        state = torch.load(file, "cpu", weights_only=True)
        self.step = state["step"]
        self.network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._generator.set_state(state["generator"])

    def export(self, file: Path) -> None:
        """Write a checkpoint for `--model`."""
        file.write_bytes(save(folded_weights(self.network)))

    def _errors(self, batch: Batch) -> dict[int, list[Tensor]]:
        """By scale, each example's mean squared error in luma and in chroma."""
        with torch.autocast(self._device.type, torch.bfloat16, self._bfloat16):
            corrections = self.network(batch.features, batch.hints, *batch.ideal)
        return {
            scale: _mean_squares(correction - ideal)
            for correction, (scale, ideal) in zip(corrections, batch.ideal.items(), strict=True)
        }


def _mean_squares(correction: Tensor) -> list[Tensor]:
    return [planes.mean((1, 2, 3)) for planes in luma_and_chroma(correction.square())]


def _loss(errors: dict[int, list[Tensor]], batch: Batch) -> Tensor:
    """The mean log error, which is a mean of PSNRs: a clean example counts as much as a badly damaged one.

    Some of the whole frame's error is added first, or the flat patches of a frame would outweigh its detail.
    Colour that is made worse costs extra, or the network would gamble on its following every edge of luma.
    """
    luma_floor, chroma_floor = _INVISIBLE_ERRORS
    losses = []
    for scale, (luma, chroma) in errors.items():
        _, plain_chroma = _mean_squares(batch.ideal[scale])
        bright = (luma + _FRAME_ERROR_SHARE * batch.plain_error + luma_floor).log()
        color = ((chroma + chroma_floor) / (plain_chroma + chroma_floor)).log()
        loss = bright + _CHROMA_WEIGHT * color + _HARM_WEIGHT * color.relu()
        losses.append(loss * (_SCALE_1_WEIGHT if scale == 1 else 1))
    return torch.stack(losses).sum(0).mean()


def _gains_db(before: Tensor, after: Tensor) -> list[float]:
    return (10 * ((before + _ROUNDING_ERROR) / (after + _ROUNDING_ERROR)).log10()).tolist()
