"""SIMD vectors for compiled loops. LLVM splits each among the registers of whatever processor it has.

LLVM vectorises a plain loop only if it reads its arrays in order, and it will not keep a dozen sums in
registers. A loop that reads along a flow, or a convolution, is therefore written with these. Arithmetic,
`abs`, `min` and `max` take vectors of floats, and broadcast a plain number to every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from upreel.imaging.loops.compiling import compiled, inlined, intrinsic
from upreel.imaging.loops.internals import CPU_FEATURES, as_float32, call_intrinsic, locate, pointer_to

Vector = Any

WIDTH = 16
"""Lanes in a vector of samples."""
HAS_AVX2 = "+avx2" in CPU_FEATURES
_REGISTERS, _REGISTER_WORDS, _PMADDWD = (
    (4, 16, "x86.avx512.pmaddw.d.512") if "+avx512bw" in CPU_FEATURES else (2, 8, "x86.avx2.pmadd.wd")
)
WORDS = _REGISTERS * _REGISTER_WORDS
"""Lanes in a vector of 32-bit words, for fixed point. Four such vectors fill half of the registers."""
SHORT_WORDS = WORDS - _REGISTER_WORDS

_INT32 = ir.IntType(32)
_ALIGNMENT = 4
_ROUNDER = 1.5 * 2**23  # a float that this is added to has its nearest whole number in its lowest bits


class _Vector(types.Type):
    def __init__(self, element: ir.Type, lanes: int) -> None:
        self.llvm = ir.VectorType(element, lanes)
        super().__init__(f"Vector({self.llvm})")


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))
_samples = _Vector(ir.FloatType(), WIDTH)
_words, _wide_floats = _Vector(_INT32, WORDS), _Vector(ir.FloatType(), WORDS)


@compiled
def aligned_zeros(count: int) -> NDArray[np.int32]:
    """Words that begin on a cache line, so that no vector among them straddles two."""
    room = np.zeros(count + WIDTH, np.int32)
    start = -np.int64(room.ctypes.data) // room.itemsize % WIDTH
    return room[start : start + count]


@inlined
def run_start(x: int, length: int) -> int:
    """Move a row's last vector back to overlap the one before it, so that every lane lies in the row."""
    return max(0, min(x, length - WIDTH))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Samples from an index onwards along the last axis. Lanes past the end of the row are 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, is_whole, mask = _lanes_in_row(context, builder, signature, values)
        with builder.if_else(is_whole, likely=True) as (whole, partial):
            with whole:
                unmasked = builder.load(start, align=_ALIGNMENT), builder.block
            with partial:
                arguments = start, _INT32(_ALIGNMENT), mask, _samples.llvm(None)
                name = f"masked.load.v{WIDTH}f32.p0"
                masked = call_intrinsic(builder, name, _samples.llvm, *arguments), builder.block
        result = builder.phi(_samples.llvm)
        result.add_incoming(*unmasked)
        result.add_incoming(*masked)
        return result

    return _samples(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, samples: Any) -> Any:
    """Store as many lanes as the row has room for."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start, is_whole, mask = _lanes_in_row(context, builder, signature, values)
        with builder.if_else(is_whole, likely=True) as (whole, partial):
            with whole:
                builder.store(values[2], start, align=_ALIGNMENT)
            with partial:
                arguments = values[2], start, _INT32(_ALIGNMENT), mask
                call_intrinsic(builder, f"masked.store.v{WIDTH}f32.p0", ir.VoidType(), *arguments)

    return types.void(array, index, _samples), emit


@intrinsic
def load_whole(_: Any, array: Any, index: Any) -> Any:
    """Samples from an array of floats, or words from one of integers. The row must be long enough."""
    return (_samples if array.dtype == types.float32 else _words)(array, index), _emit_load


@intrinsic
def load_like(_: Any, array: Any, index: Any, like: Any) -> Any:
    """A vector of the same kind as `like`. The row must be long enough."""
    return like(array, index, like), _emit_load


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, _, _ = locate(context, builder, signature, values)
    return builder.load(pointer_to(builder, start, signature.return_type.llvm), align=_ALIGNMENT)


@intrinsic
def store_whole(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store the bits of any vector. The row must be long enough."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start, _, _ = locate(context, builder, signature, values)
        builder.store(values[2], pointer_to(builder, start, vector.llvm), align=_ALIGNMENT)

    return types.void(array, index, vector), emit


@intrinsic
def gather(_: Any, picture: Any, index: Any, rows: Any, columns: Any) -> Any:
    """For each lane, the sample so many whole rows and columns from an index. A load is far quicker."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, _, width = locate(context, builder, signature, values)
        down, across = (builder.fptosi(each, ir.VectorType(_INT32, WIDTH)) for each in values[2:])
        stride = _broadcast(builder, builder.trunc(width, _INT32), WIDTH)
        offsets, result = builder.add(builder.mul(down, stride), across), _samples.llvm(None)
        for lane in map(_INT32, range(WIDTH)):
            sample = builder.load(builder.gep(start, [builder.extract_element(offsets, lane)]))
            result = builder.insert_element(result, sample, lane)
        return result

    return _samples(picture, index, _samples, _samples), emit


def _emitting(write: Callable[..., Any]) -> Callable[..., Any]:
    """For an intrinsic that needs only the builder and the values of its arguments."""
    return lambda _, builder, __, values: write(builder, *values)


@intrinsic
def zeros(_: Any) -> Any:
    return _samples(), lambda *_: _samples.llvm(None)


@intrinsic
def lane_numbers(_: Any) -> Any:
    return _samples(), lambda *_: _samples.llvm(list(map(float, range(WIDTH))))


@intrinsic
def floor(_: Any, samples: Any) -> Any:
    return _samples(_samples), _emitting(lambda builder, vector: _lane_by_lane(builder, "floor", vector))


@intrinsic
def rint(_: Any, samples: Any) -> Any:
    return _samples(_samples), _emitting(lambda builder, vector: _lane_by_lane(builder, "rint", vector))


@intrinsic
def evens(_: Any, first: Any, second: Any) -> Any:
    """Every other lane of the one, and then of the other."""
    lanes = ir.VectorType(_INT32, WIDTH)(list(range(0, 2 * WIDTH, 2)))
    return _samples(_samples, _samples), _emitting(
        lambda builder, *pair: builder.shuffle_vector(*pair, lanes)
    )


@intrinsic
def sqrt(_: Any, samples: Any) -> Any:
    return _samples(_samples), _emitting(lambda builder, vector: _lane_by_lane(builder, "sqrt", vector))


@intrinsic
def middle_lane(_: Any, samples: Any) -> Any:
    def write(builder: Any, vector: Any) -> Any:
        return builder.extract_element(vector, _INT32(WIDTH // 2))

    return types.float32(_samples), _emitting(write)


@intrinsic
def all_at_most(_: Any, floats: Any, limit: Any) -> Any:
    def write(builder: Any, vector: Any, limit: Any) -> Any:
        lanes = vector.type.count
        within = builder.fcmp_ordered("<=", vector, _broadcast(builder, limit, lanes))
        return builder.icmp_signed("==", builder.bitcast(within, ir.IntType(lanes)), ir.IntType(lanes)(-1))

    return types.boolean(floats, types.float32), _emitting(write)


@intrinsic
def zero_words(_: Any) -> Any:
    return _words(), lambda *_: _words.llvm(None)


@intrinsic
def multiply_add_pairs(_: Any, sums: Any, pairs: Any, weights: Any) -> Any:
    """Add to each sum both 16-bit halves of a word, times the halves of `weights`. It needs AVX2."""
    register, halves = (
        ir.VectorType(_INT32, _REGISTER_WORDS),
        ir.VectorType(ir.IntType(16), 2 * _REGISTER_WORDS),
    )

    def write(builder: Any, sums: Any, pairs: Any, weights: Any) -> Any:
        factor, parts = builder.bitcast(_broadcast(builder, weights, _REGISTER_WORDS), halves), []
        for first in range(0, WORDS, _REGISTER_WORDS):
            part = builder.shuffle_vector(pairs, pairs, _lanes(first, _REGISTER_WORDS))
            parts.append(call_intrinsic(builder, _PMADDWD, register, builder.bitcast(part, halves), factor))
        while len(parts) > 1:
            low, high, *others = parts
            parts = [*others, builder.shuffle_vector(low, high, _lanes(0, 2 * low.type.count))]
        return builder.add(sums, *parts)

    return _words(_words, _words, types.int32), _emitting(write)


@intrinsic
def shortened(_: Any, words: Any) -> Any:
    """With zeros after the first `SHORT_WORDS` lanes, so that LLVM drops the work on the last register."""
    mask = _words.llvm([-1] * SHORT_WORDS + [0] * _REGISTER_WORDS)
    return _words(_words), _emitting(lambda builder, words: builder.and_(words, mask))


@intrinsic
def to_floats(_: Any, words: Any) -> Any:
    return _wide_floats(_words), _emitting(lambda builder, words: builder.sitofp(words, _wide_floats.llvm))


@intrinsic
def unpack_half(_: Any, pairs: Any, half: Any) -> Any:
    """The low (0) or high (1) 16-bit half of each word, as floats."""

    def write(builder: Any, pairs: Any, half: Any) -> Any:
        shift = builder.mul(builder.sub(_INT32(1), half), _INT32(16))
        on_top = builder.shl(pairs, _broadcast(builder, shift, WORDS))
        return builder.sitofp(builder.ashr(on_top, _words.llvm(16)), _wide_floats.llvm)

    return _wide_floats(_words, types.int32), _emitting(write)


@intrinsic
def pack_halves(_: Any, low: Any, high: Any) -> Any:
    """Round two vectors into the halves of one vector of words. What does not fit in 16 bits wraps."""

    def write(builder: Any, *halves: Any) -> Any:
        rounder = _wide_floats.llvm(_ROUNDER)
        low, high = (builder.bitcast(builder.fadd(half, rounder), _words.llvm) for half in halves)
        return builder.or_(builder.and_(low, _words.llvm(0xFFFF)), builder.shl(high, _words.llvm(16)))

    return _words(_wide_floats, _wide_floats), _emitting(write)


def _lanes_in_row(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any, Any]:
    """The address of a vector of samples, whether all of it lies in the row, and the lanes that do."""
    start, column, length = locate(context, builder, signature, values)
    room = builder.trunc(builder.sub(length, column), _INT32)
    mask = builder.icmp_signed("<", _lanes(0, WIDTH), _broadcast(builder, room, WIDTH))
    return pointer_to(builder, start, _samples.llvm), builder.icmp_signed(">=", room, _INT32(WIDTH)), mask


def _lanes(first: int, count: int) -> ir.Constant:
    return ir.VectorType(_INT32, count)(list(range(first, first + count)))


def _broadcast(builder: Any, number: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, lanes)(None))


def _lane_by_lane(builder: Any, name: str, floats: Any, *others: Any) -> Any:
    return call_intrinsic(builder, f"{name}.v{floats.type.count}f32", floats.type, floats, *others)


def _overload(function: Callable[..., Any], write: Callable[..., Any]) -> None:
    """Let a function of two numbers take vectors of floats."""

    def result_type(first: Any, second: Any) -> Any:
        return next((each for each in (first, second) if isinstance(each, _Vector)), None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def as_vector(value: Any, kind: Any) -> Any:
            if isinstance(kind, _Vector):
                return value
            number = as_float32(context, builder, value, kind)
            return _broadcast(builder, number, signature.return_type.llvm.count)

        return write(builder, *map(as_vector, values, signature.args))

    type_callable(function)(lambda _: result_type)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(emit)


def _choosing(comparison: str) -> Callable[..., Any]:
    """If the first is NaN, the second is chosen."""
    return lambda builder, *pair: builder.select(builder.fcmp_ordered(comparison, *pair), *pair)


def _add(builder: Any, first: Any, second: Any) -> Any:
    """A product is fused with the sum that it is written in, as in C, and never at the optimiser's choice."""
    for product, other in ((second, first), (first, second)):
        if getattr(product, "opname", None) == "fmul":
            return _lane_by_lane(builder, "fmuladd", *product.operands, other)
    return builder.fadd(first, second)


_overload(operator.add, _add)
_overload(operator.iadd, _add)
_overload(operator.sub, ir.IRBuilder.fsub)
_overload(operator.mul, ir.IRBuilder.fmul)
_overload(operator.truediv, ir.IRBuilder.fdiv)
_overload(min, _choosing("<"))
_overload(max, _choosing(">"))
type_callable(abs)(lambda _: lambda value: value if isinstance(value, _Vector) else None)
lower_builtin(abs, _Vector)(_emitting(lambda builder, floats: _lane_by_lane(builder, "fabs", floats)))
