"""Stored formats: how options and plans grow without breaking the jobs and processes that came before.

A job's format is the lowest that can express its options and its plan. A process runs only the jobs whose
format it knows.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

FORMATS = (1, 2)
"""The formats that this release reads and writes."""


@dataclass(frozen=True)
class Since:
    """Marks the format that added a stored field, as in `grain: Annotated[float, Since(2)] = 0`.

    The field's default must mean "as before". The field is not written at that default, so a job that does
    not use it is stored exactly as the earlier format stored it.
    """

    format: int
    values: tuple[Any, ...] = ()
    """If given, the field itself is older, and the format added only these values to it."""


class Value(BaseModel):
    """A frozen value that is stored as JSON.

    A renamed field keeps its stored key as an alias. A new field is marked with `Since`.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )

    @model_serializer(mode="wrap")
    def _in_the_lowest_format(self, serialize: SerializerFunctionWrapHandler) -> Any:
        unwritten = _unwritten_keys(self)
        return {key: value for key, value in serialize(self).items() if key not in unwritten}


def format_of(stored: object) -> int:
    """The lowest format that can express a value and everything in it."""
    if isinstance(stored, BaseModel):
        marked = [since.format for _, since, in_use in _marked_fields(stored) if in_use]
        return max([*marked, format_of(vars(stored))])
    if isinstance(stored, Mapping):
        return format_of(tuple(stored.values()))
    if isinstance(stored, tuple | list):
        return max(map(format_of, stored), default=1)
    return 1


def _unwritten_keys(model: BaseModel) -> set[str]:
    """The keys of the fields that a later format added, and that this value leaves at their defaults."""
    names = {name for name, since, in_use in _marked_fields(model) if not (in_use or since.values)}
    return names | {type(model).model_fields[name].alias or name for name in names}


def _marked_fields(model: BaseModel) -> Iterator[tuple[str, Since, bool]]:
    """The name and mark of each marked field, and whether its value needs the marked format."""
    for name, field in type(model).model_fields.items():
        for since in (mark for mark in field.metadata if isinstance(mark, Since)):
            value, default = getattr(model, name), field.get_default(call_default_factory=True)
            yield name, since, value in since.values if since.values else value != default
