"""The report: what a network gains on held-out scenes, over all and by content and damage."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import torch
from torch import nn

from training.pool import stacked
from training.recipes import Recipe, Scene

Report = dict[str, dict[str, float]]
"""Mean gains in PSNR, in dB, by label and then by the name of the recipe's error."""

_ROUNDING_ERROR = 1 / 12  # Squared levels. Smaller errors would not survive rounding to 8 bits.


@torch.no_grad()
def evaluate(recipe: Recipe, network: nn.Module, held_out: Iterable[Scene], device: torch.device) -> Report:
    """Besides the labels there are `all`, and `harm`, which counts only the losses."""
    gains: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for labels, examples, _ in held_out:
        for name, (before, after) in recipe.errors(network, stacked([examples], device)).items():
            gain = 10 * ((before + _ROUNDING_ERROR) / (after + _ROUNDING_ERROR)).log10().mean().item()
            gains["harm"][name].append(min(gain, 0))
            for label in {"all", *labels}:
                gains[label][name].append(gain)
    # A label that every scene has would only repeat `all`.
    rows = sorted(label for label in gains.keys() - {"harm"} if gains[label] != gains["all"])
    return {
        label: {name: fmean(values) for name, values in gains[label].items()}
        for label in ("all", "harm", *rows)
    }


def table(report: Report) -> str:
    names = list(report["all"])
    rows = [["Held-out gain, dB", *names]]
    for label, gains in report.items():
        rows.append([label, *(f"{gains[name]:+.2f}" if name in gains else "" for name in names)])
    return "\n".join(f"{label:20}" + "".join(f"{cell:>11}" for cell in cells) for label, *cells in rows)
