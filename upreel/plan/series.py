"""Long runs of integers, such as a film's timestamps, in a form that is small in JSON and quick to load."""

import base64
import zlib
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]


def runs(flags: NDArray[np.bool_]) -> Integers:
    """A row for each run of true values, with its start and its stop."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


class Series:
    """Read-only integers. They are stored as compressed differences, which are equal at a steady rate."""

    def __init__(self, values: ArrayLike = ()) -> None:
        self.values: Integers = np.array(values, np.int64)
        self.values.flags.writeable = False

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: int) -> int:
        return int(self.values[index])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Series) and np.array_equal(self.values, other.values)

    def __repr__(self) -> str:
        return f"Series({self.values})"

    @classmethod
    def of_table(cls, table: Floats, unit: float) -> Self:
        """Frames x terms, rounded to `unit`. Stored term by term, since each changes little in a frame."""
        return cls(np.rint(table.T.ravel() / unit))

    def table(self, terms: int, unit: float) -> Floats:
        return np.multiply(self.values.reshape(terms, -1).T, unit, dtype=np.float32)

    def pack(self) -> str:
        steps = np.diff(self.values, prepend=0).astype("<i8")
        return base64.b64encode(zlib.compress(steps.tobytes())).decode()

    @classmethod
    def unpack(cls, packed: str | Self) -> Self:
        if not isinstance(packed, str):
            return packed
        return cls(np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").cumsum())

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls.unpack, serialization=core_schema.plain_serializer_function_ser_schema(cls.pack)
        )
