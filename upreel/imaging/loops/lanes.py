"""A run of numbers that a compiled loop holds in vector registers, and treats as one.

LLVM vectorises a plain loop by itself, but it will not keep a dozen sums in registers, as a convolution must.
Each function here writes the instructions that stand in for a call to it. A lane holds a float, or a word of
32 bits, which may be a pair of 16-bit numbers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, register_model

from upreel.imaging.loops.compiling import instructions, llvm_call, splat

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
AVAILABLE = "+avx2" in _FEATURES

# As many registers as leave room for four sums of that size.
_REGISTERS, _WIDTH, _MULTIPLY_PAIRS = (
    (4, 16, "x86.avx512.pmaddw.d.512") if "+avx512bw" in _FEATURES else (2, 8, "x86.avx2.pmadd.wd")
)
LANES = _REGISTERS * _WIDTH

_WORDS, _FLOATS = ir.VectorType(ir.IntType(32), _WIDTH), ir.VectorType(ir.FloatType(), _WIDTH)
_HALVES = ir.VectorType(ir.IntType(16), 2 * _WIDTH)
_ALIGNMENT = 4
_ROUNDER = 1.5 * 2**23  # a float that this is added to has its nearest whole number in its lowest bits


class _Lanes(types.Type):
    def __init__(self, register: ir.VectorType) -> None:
        super().__init__(f"Lanes({register})")
        self.run = ir.ArrayType(register, _REGISTERS)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.run))
_words, _floats = _Lanes(_WORDS), _Lanes(_FLOATS)


@instructions
def load(_: Any, array: Any, at: Any) -> Any:
    """Words from a contiguous array, in which `at` counts from the first element whatever the shape."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, _words.run), align=_ALIGNMENT)

    return _words(array, types.intp), emit


@instructions
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[:2], lanes.run), align=_ALIGNMENT)

    return types.void(array, types.intp, lanes), emit


@instructions
def zeros(_: Any) -> Any:
    return _words(), lambda *_: _words.run(None)


@instructions
def plus_products(_: Any, sums: Any, pairs: Any, weights: Any) -> Any:
    """Both halves of each pair, times those of `weights`, are added to its sum."""

    def each(builder: Any, total: Any, *factors: Any) -> Any:
        halves = (builder.bitcast(factor, _HALVES) for factor in factors)
        return builder.add(total, llvm_call(builder, _MULTIPLY_PAIRS, _WORDS, *halves))

    return _words(_words, _words, types.int32), _by_register(each)


@instructions
def rectified(_: Any, sums: Any, step: Any, bias: Any, leak: Any) -> Any:
    """A leaky ReLU of `sums * step + bias`, in floats."""

    def each(builder: Any, total: Any, step: Any, bias: Any, leak: Any) -> Any:
        value = llvm_call(builder, f"fma.v{_WIDTH}f32", _FLOATS, builder.sitofp(total, _FLOATS), step, bias)
        return _larger(builder, value, builder.fmul(value, leak))

    return _floats(_words, *[types.float32] * 3), _by_register(each)


@instructions
def plus_half(_: Any, values: Any, pairs: Any, half: Any) -> Any:
    """Add the first (0) or second (1) of each pair."""

    def each(builder: Any, value: Any, pair: Any, half: Any) -> Any:
        on_top = builder.shl(pair, builder.mul(builder.sub(_WORDS(1), half), _WORDS(16)))
        return builder.fadd(value, builder.sitofp(builder.ashr(on_top, _WORDS(16)), _FLOATS))

    return _floats(_floats, _words, types.int32), _by_register(each)


@instructions
def paired(_: Any, first: Any, second: Any) -> Any:
    """Rounded, with whatever does not fit in 16 bits lost."""

    def each(builder: Any, *values: Any) -> Any:
        low, high = (builder.bitcast(builder.fadd(value, _FLOATS(_ROUNDER)), _WORDS) for value in values)
        return builder.or_(builder.and_(low, _WORDS(0xFFFF)), builder.shl(high, _WORDS(16)))

    return _words(_floats, _floats), _by_register(each)


@instructions
def peak(_: Any, so_far: Any, values: Any) -> Any:
    """The larger of `so_far` and the size of `values`."""

    def each(builder: Any, so_far: Any, value: Any) -> Any:
        return _larger(builder, so_far, llvm_call(builder, f"fabs.v{_WIDTH}f32", _FLOATS, value))

    return _floats(_floats, _floats), _by_register(each)


def _by_register(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Apply `operation` to each register of its arguments. A plain number is put in every lane."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        def registers(value: Any) -> Any:
            if isinstance(value.type, ir.ArrayType):
                return cgutils.unpack_tuple(builder, value)
            return [splat(builder, value, _WIDTH)] * _REGISTERS

        arguments = zip(*map(registers, values), strict=True)
        return cgutils.pack_array(builder, [operation(builder, *each) for each in arguments])

    return emit


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _address(context: Any, builder: Any, kind: Any, place: Any, held: ir.Type) -> Any:
    array, at = place
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [at]), held.as_pointer())
