"""What the repairs of sound share: the analyser's protocol, blocks, levels and spectra."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from upreel.plan.finding import Finding
from upreel.plan.series import Floats

SILENT_DB = -95
"""Nothing quieter was recorded: it is a gap, a mute or dither."""


class SoundAnalyser(ABC):
    """Measures one fault in one recording. Samples are channels x time, with full scale at 1."""

    def __init__(self, rate: int) -> None:
        self.rate = rate

    @abstractmethod
    def add(self, samples: Floats) -> None:
        """Take the next passage, of about ten seconds. It lasts at least half a second."""

    @abstractmethod
    def result(self) -> Finding | None:
        """None if there is nothing to mend, even on request."""


def decibels(power: ArrayLike) -> Floats:
    return np.asarray(10 * np.log10(np.add(power, 1e-14)))


def blocks(samples: ArrayLike, length: int, hop: int | None = None) -> NDArray[Any]:
    """A view of the last axis as whole blocks x their samples."""
    return sliding_window_view(samples, length, axis=-1)[..., :: hop or length, :]


def levels_db(samples: Floats, rate: int) -> Floats:
    """Channels x tenths of a second, without any DC offset."""
    tenths = blocks(samples, rate // 10)
    return decibels((np.vecdot(tenths, tenths) / (rate // 10) - tenths.mean(axis=-1) ** 2).clip(0))


def hann(length: int) -> Floats:
    """Copies that overlap by half add up to 1."""
    return np.hanning(length + 1)[:-1].astype(np.float32)


def spectra(samples: Floats, length: int, hop: int | None = None) -> NDArray[np.complex64]:
    """Channels x blocks x frequencies, scaled so that a block's squares add up to its power."""
    window = hann(length)
    scaled = window / np.sqrt(window @ window * length / 2)
    return np.fft.rfft(blocks(samples, length, hop) * scaled).astype(np.complex64, copy=False)


def power_of(values: NDArray[np.complexfloating[Any, Any]]) -> Floats:
    return values.real**2 + values.imag**2


def block_length(seconds: float, rate: int) -> int:
    """The nearest power of two."""
    return 1 << round(math.log2(seconds * rate))
