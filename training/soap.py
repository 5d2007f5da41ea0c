"""SOAP (Vyas and others, 2024): Adam, run in the axes along which each layer's gradients are uncorrelated.

On a network this small its extra work is slight, and it gets much further than Adam in the same time.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_VARIANCE_DECAY = 0.99
_STEPS_BETWEEN_AXIS_UPDATES = 40


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def descend(self, learning_rate: float) -> None:
        for group in self.param_groups:
            # Weights that took no part in a step rest, though a compiled network gives them zeros.
            for parameter in (each for each in group["params"] if each.grad is not None and each.grad.any()):
                gradient = parameter.grad.reshape(len(parameter), -1)
                direction = _direction(gradient, self.state[parameter])
                parameter.mul_(1 - learning_rate * group["weight_decay"])
                parameter.sub_(direction.view(parameter.shape), alpha=learning_rate)


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state.update(count=0, mean=torch.zeros_like(gradient), variance=torch.zeros_like(gradient))
        for side, length in zip(("rows", "columns"), gradient.shape, strict=True):
            state[side] = gradient.new_zeros(length, length)
            state[f"{side}_axes"] = torch.eye(length).to(gradient)
    count = state["count"] = state["count"] + 1
    rows, columns = state["rows_axes"], state["columns_axes"]
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["variance"].lerp_((rows.T @ gradient @ columns).square_(), 1 - _VARIANCE_DECAY)
    deviation = (state["variance"] / (1 - _VARIANCE_DECAY**count)).sqrt_().add_(1e-10)
    direction: Tensor = rows @ (rows.T @ state["mean"] @ columns).div_(deviation) @ columns.T

    state["rows"].addmm_(gradient, gradient.T, beta=_VARIANCE_DECAY, alpha=1 - _VARIANCE_DECAY)
    state["columns"].addmm_(gradient.T, gradient, beta=_VARIANCE_DECAY, alpha=1 - _VARIANCE_DECAY)
    if count % _STEPS_BETWEEN_AXIS_UPDATES == 0 or count in (2, 5, 10, 20):
        _update_axes(state)
    return direction.div_(1 - _MOMENTUM**count)


def _update_axes(state: dict[str, Any]) -> None:
    """Move the axes one power iteration towards the eigenvectors, and re-express the variances in them."""
    overlaps = []
    for side in ("rows", "columns"):
        old = state[f"{side}_axes"]
        product = state[side] @ old
        order = (old * product).sum(0).argsort(descending=True)
        new = state[f"{side}_axes"] = torch.linalg.qr(product[:, order]).Q
        overlaps.append((new.T @ old).square_())
    state["variance"] = overlaps[0] @ state["variance"] @ overlaps[1].T
