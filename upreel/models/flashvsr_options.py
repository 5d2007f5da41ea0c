"""FlashVSR's model options, checked where they enter."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from upreel.errors import OptionError

Version = Literal["v1", "v1.1"]


@dataclass(frozen=True)
class FlashVsrOptions:
    """The defaults are the official settings."""

    version: Version | None = None
    decoder: Literal["tiny", "vae"] = "tiny"
    sparse_ratio: float = 2.0
    local_range: int = 11
    kv_ratio: int = 3
    color_fix: str = "adain"

    @property
    def cached_slabs(self) -> int:
        """The first step makes three slabs and no step drops more than one, so at least two stay."""
        return max(self.kv_ratio, 2)


def _one_of(*words: str, aliases: Mapping[str, str] = {}) -> Callable[[str], str]:
    def parse(text: str) -> str:
        word = aliases.get(text, text)
        if word not in words:
            raise ValueError(f"choose {', '.join(words[:-1])} or {words[-1]}")
        return word

    return parse


def _number(kind: type[int | float], lowest: float, highest: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not lowest <= number <= highest:
            raise ValueError(f"give a number from {lowest} to {highest}")
        return kind(number)

    return parse


_PARSERS: dict[str, Callable[[str], Any]] = {
    "version": _one_of("v1", "v1.1", aliases={"1": "v1", "1.0": "v1", "v1.0": "v1", "1.1": "v1.1"}),
    "decoder": _one_of("tiny", "vae", aliases={"full": "vae"}),
    "sparse_ratio": _number(float, 0.001, 1000),
    "local_range": _number(int, 1, 255),
    "kv_ratio": _number(int, 1, 32),
    "color_fix": _one_of("adain", "wavelet", "none"),
}


def parse_options(model_options: Mapping[str, str]) -> FlashVsrOptions:
    values = {}
    for key, text in model_options.items():
        if key not in _PARSERS:
            raise OptionError(f"FlashVSR has no model option {key!r}; it has {', '.join(_PARSERS)}")
        try:
            values[key] = _PARSERS[key](text.strip().lower())
        except ValueError as error:
            raise OptionError(f"model option {key} {text!r}: {error}") from None
    return FlashVsrOptions(**values)
