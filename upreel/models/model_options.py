"""What `--model-option KEY=VALUE` means to a family: the base of each family's options, and their parsing."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from upreel.errors import OptionError


def word(aliases: Mapping[str, str] = {}) -> BeforeValidator:
    """For a choice among words: ignore case, and accept these other spellings."""
    return BeforeValidator(lambda typed: aliases.get(plain := str(typed).strip().lower(), plain))


def number(kind: type[int | float], lowest: float, highest: float) -> BeforeValidator:
    def parse(typed: str) -> float:
        try:
            value = float(typed)
        except ValueError:
            value = math.nan
        if not lowest <= value <= highest:
            raise ValueError(f"give a number from {lowest} to {highest}")
        return kind(value)

    return BeforeValidator(parse)


def existing_path(typed: str) -> Path:
    """Raises ValueError if nothing is there."""
    try:
        if str(typed).strip():
            return Path(typed).expanduser().resolve(strict=True)
    except (OSError, RuntimeError):
        pass
    raise ValueError("there is no such file or folder; check the path")


UserPath = Annotated[Path | None, BeforeValidator(existing_path)]
"""A file or folder that is part of the job's weights: it joins their hash, and travels with them."""


class ModelOptions(BaseModel):
    """The options of a family that has none."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def path_keys(cls) -> list[str]:
        return [key for key, field in cls.model_fields.items() if field.annotation == Path | None]

    @property
    def paths(self) -> dict[str, Path]:
        return {key: path for key in self.path_keys() if (path := getattr(self, key))}

    @classmethod
    def parse(cls, model: str, typed: Mapping[str, str]) -> Self:
        """Check options as a user gave them for `model`, naming the first mistake."""
        if unknown := [key for key in typed if key not in cls.model_fields]:
            known = ", ".join(cls.model_fields) or "none"
            raise OptionError(f"model-option {unknown[0]}: {model} has no such option; it takes {known}")
        try:
            return cls.model_validate(typed)
        except ValidationError as error:
            mistake = error.errors()[0]
        cause = mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] == "literal_error":
            cause = "choose from " + mistake["ctx"]["expected"].replace("'", "").replace(" or ", ", ")
        key = str(mistake["loc"][0])
        raise OptionError(f"model-option {key}={typed[key]}: {cause}")


class PrecisionOptions(ModelOptions):
    precision: Annotated[
        Literal["auto", "float32", "float16", "bfloat16"],
        word({"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}),
    ] = "auto"


class BlendOptions(PrecisionOptions):
    denoise: Annotated[float, number(float, 0, 1)] = 0.5
    """The share of the strongly denoising weights in the blend."""
