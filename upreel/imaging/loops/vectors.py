"""Sixteen floats that a compiled loop treats as one number, on any processor.

LLVM vectorises a plain loop only if it reads its arrays in order. With these, a loop that reads a picture
along a flow can still work on sixteen samples at once. Arithmetic, `abs`, `min` and `max` take them, and put
a plain number in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from upreel.imaging.loops.compiling import inlined, instructions, llvm_call, splat

WIDTH = 16
Vector = Any

_FLOATS, _WHOLES = (ir.VectorType(kind, WIDTH) for kind in (ir.FloatType(), ir.IntType(32)))
_ALIGNMENT = 4


class _Vector(types.Type):
    pass


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
_vector = _Vector("Vector")


@inlined
def run_start(x: int, length: int) -> int:
    """The last run of a row overlaps the one before it, so that it too is whole."""
    return max(0, min(x, length - WIDTH))


@instructions
def load(_: Any, array: Any, index: Any) -> Any:
    """From an index onwards along the last axis. Lanes past its end repeat the last element."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, remaining = _place(context, builder, signature, values)
        result = cgutils.alloca_once(builder, _FLOATS)
        with builder.if_else(_fills_a_vector(builder, remaining), likely=True) as (whole, short):
            with whole:
                builder.store(_whole_run(builder, start), result)
            with short, cgutils.for_range(builder, remaining.type(WIDTH)) as lane:
                last = builder.sub(remaining, remaining.type(1))
                at = builder.select(builder.icmp_signed("<", lane.index, last), lane.index, last)
                element = builder.load(builder.gep(start, [at]))
                builder.store(builder.insert_element(builder.load(result), element, lane.index), result)
        return builder.load(result)

    return _vector(array, index), emit


@instructions
def load_whole(_: Any, array: Any, index: Any) -> Any:
    """Likewise, where the caller knows that the row is long enough."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _whole_run(builder, _place(context, builder, signature, values)[0])

    return _vector(array, index), emit


@instructions
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """As many lanes as the row has room for."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start, remaining = _place(context, builder, signature, values)
        with builder.if_else(_fills_a_vector(builder, remaining), likely=True) as (whole, short):
            with whole:
                builder.store(values[2], builder.bitcast(start, _FLOATS.as_pointer()), align=_ALIGNMENT)
            with short, cgutils.for_range(builder, remaining) as lane:
                builder.store(
                    builder.extract_element(values[2], lane.index), builder.gep(start, [lane.index])
                )

    return types.void(array, index, _vector), emit


@instructions
def gather(_: Any, picture: Any, index: Any, rows: Any, columns: Any) -> Any:
    """For each lane, the sample so many whole rows and columns from an index. A load is far quicker."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, _ = _place(context, builder, signature, values)
        width = builder.extract_value(context.make_array(picture)(context, builder, values[0]).shape, 1)
        down, across = (builder.fptosi(each, _WHOLES) for each in values[2:])
        places = builder.add(
            builder.mul(down, splat(builder, builder.trunc(width, _WHOLES.element), WIDTH)), across
        )
        result = _FLOATS(None)
        for lane in map(_WHOLES.element, range(WIDTH)):
            sample = builder.load(builder.gep(start, [builder.extract_element(places, lane)]))
            result = builder.insert_element(result, sample, lane)
        return result

    return _vector(picture, index, _vector, _vector), emit


@instructions
def counting(_: Any) -> Any:
    """0, 1, 2 and so on."""
    return _vector(), lambda *_: _FLOATS(list(map(float, range(WIDTH))))


@instructions
def zeros(_: Any) -> Any:
    return _vector(), lambda *_: _FLOATS(None)


@instructions
def floor(_: Any, vector: Any) -> Any:
    return _vector(_vector), lambda _, builder, __, values: _lane_by_lane(builder, "floor", *values)


@instructions
def middle(_: Any, vector: Any) -> Any:
    """The value in the middle lane."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.extract_element(values[0], _WHOLES.element(WIDTH // 2))

    return types.float32(_vector), emit


@instructions
def none_above_one(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        above = builder.bitcast(builder.fcmp_ordered(">", values[0], _FLOATS(1)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("==", above, above.type(0))

    return types.boolean(_vector), emit


def _define(function: Callable[..., Any], write: Callable[..., Any]) -> None:
    """Let a function of two numbers take vectors."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def as_vector(value: Any, kind: Any) -> Any:
            if kind == _vector:
                return value
            return splat(builder, context.cast(builder, value, kind, types.float32), WIDTH)

        return write(builder, *map(as_vector, values, signature.args))

    type_callable(function)(lambda _: lambda first, second: _vector if _vector in (first, second) else None)
    for kinds in ((_vector, _vector), (_vector, types.Number), (types.Number, _vector)):
        lower_builtin(function, *kinds)(emit)


def _choosing(comparison: str) -> Callable[..., Any]:
    """If the first is NaN, the second is chosen."""
    return lambda builder, *pair: builder.select(builder.fcmp_ordered(comparison, *pair), *pair)


def _lane_by_lane(builder: Any, name: str, vector: Any) -> Any:
    return llvm_call(builder, f"{name}.v{WIDTH}f32", _FLOATS, vector)


def _place(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """The address of an array's element, and how many there are from it to the end of its row."""
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    numbers = zip(cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True)
    index = [context.cast(builder, *number, types.intp) for number in numbers]
    remaining = builder.sub(builder.extract_value(array.shape, kind.ndim - 1), index[-1])
    return cgutils.get_item_pointer(context, builder, kind, array, index), remaining


def _fills_a_vector(builder: Any, count: Any) -> Any:
    return builder.icmp_signed(">=", count, count.type(WIDTH))


def _whole_run(builder: Any, start: Any) -> Any:
    return builder.load(builder.bitcast(start, _FLOATS.as_pointer()), align=_ALIGNMENT)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(min, _choosing("<"))
_define(max, _choosing(">"))
type_callable(abs)(lambda _: lambda value: _vector if value == _vector else None)
lower_builtin(abs, _vector)(lambda _, builder, __, values: _lane_by_lane(builder, "fabs", *values))
