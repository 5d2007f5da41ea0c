"""The interface of FlashVSR's two decoders."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from torch import Tensor, nn

DecoderPast = list[Any]


class DecoderCost(NamedTuple):
    """Per output pixel."""

    state_values: float
    working_values: float
    multiply_adds: float
    """For each frame."""


class Decoder(nn.Module, ABC):
    cost: DecoderCost

    @abstractmethod
    def forward(self, latent: Tensor, clip: Tensor, past: DecoderPast | None) -> tuple[Tensor, DecoderPast]:
        """Turn a latent (16 x H/8 x W/8) and its clip (4 x 3 x H x W in [-1, 1]) into frames in [0, 1] units.

        A stream's first latent, which has no past, gives one frame. Every later one gives four.
        """
