"""The options for a stretch of a video: a shot's own settings, and a part's start, date and title."""

import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from upreel.formats import Value
from upreel.options.repairs import RepairChoice, Repairs
from upreel.options.typed import (
    Content,
    Date,
    Seconds,
    Title,
    UpToOne,
    UpToTwo,
    field_name,
    without_conflicts,
)
from upreel.repairs.registry import SOUND_REPAIRS

SHOT_OPTIONS = ("repair", "denoise", "sharpen", "detail", "content")


class _Stretch(Value):
    """A table of a TOML file or, after a flag, what an inline table has between its braces."""

    start: Seconds = Field(ge=0, lt=10**6)
    """In the source, as `--start` counts."""
    disc_title: int | None = Field(None, ge=1, le=99)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            try:
                value = tomllib.loads(f"table = {{{value}}}")["table"]
            except tomllib.TOMLDecodeError:
                raise ValueError('write it as in start=70,title="Words" with words in quotes') from None
        table = without_conflicts((field_name(key), each) for key, each in value.items())
        for key, each in table.items():
            if key not in cls.model_fields:
                known = ", ".join(cls.model_fields).replace("_", "-")
                raise ValueError(f"{key} cannot be set here; choose from {known}")
            if isinstance(each, bool):
                raise ValueError(f"{key} takes a value, not true or false")
        return table


class ShotOptions(_Stretch):
    """What is None stays as it is for the whole video."""

    end: Seconds = Field(lt=10**6)
    repair: Repairs | None = None
    denoise: UpToOne | None = None
    sharpen: UpToTwo | None = None
    detail: UpToOne | None = None
    content: Content | None = None

    @property
    def changes(self) -> dict[str, Any]:
        return self.model_dump(include={*SHOT_OPTIONS}, exclude_none=True)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.end <= self.start:
            raise ValueError("the end must come after the start")
        if named := RepairChoice.parse(self.repair or "off").strengths.keys() & SOUND_REPAIRS.keys():
            raise ValueError(f"{min(named)} is a repair of sound; set it for the whole video")
        return self


class PartOptions(_Stretch):
    date: Annotated[str, Date] | None = None
    title: Annotated[str, Title] | None = None
