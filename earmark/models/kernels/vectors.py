"""A numba type of LANES floats, with arithmetic. It is plain LLVM IR, so any processor runs it."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from earmark.compiled import cpu_features
from earmark.models.kernels.compiled import helper, intrinsic

LANES = 16 if "+avx512f" in cpu_features().split(",") else 8
FLOAT, INT32 = ir.FloatType(), ir.IntType(32)
VECTOR = ir.VectorType(FLOAT, LANES)
ROUNDER = 1.5 * 2**23 + 127  # a float32 this large has no fraction, and 127 is the exponent's bias

Vector = Any  # in annotations; it exists in compiled code only


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


vector = VectorType()


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, VECTOR)


def emit_broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    first = builder.insert_element(VECTOR(ir.Undefined), scalar, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, LANES)([0] * LANES))


def emit_vectors(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> list:
    """The arguments as vectors, where a number fills every lane."""
    return [
        value
        if kind == vector
        else emit_broadcast(builder, context.cast(builder, value, kind, types.float32))
        for kind, value in zip(signature.args, values, strict=True)
    ]


def emit_address(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    """A vector pointer to array[index], from arguments that start with those two."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for kind, value in zip(index_type, cgutils.unpack_tuple(builder, values[1]), strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, VECTOR.as_pointer())


def emit_prefetch(builder: ir.IRBuilder, pointer: ir.Value) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    read, nearest, data = INT32(0), INT32(3), INT32(1)
    builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), read, nearest, data])


def define_arithmetic(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Callable[..., Any]:
        return lambda left, right: vector if vector in (left, right) else None

    @lower_builtin(operation, VectorType, VectorType)
    @lower_builtin(operation, VectorType, types.Number)
    @lower_builtin(operation, types.Number, VectorType)
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        operands = emit_vectors(context, builder, signature, values)
        return getattr(builder, instruction)(*operands, flags=["contract"])


define_arithmetic(operator.add, "fadd")
define_arithmetic(operator.sub, "fsub")
define_arithmetic(operator.mul, "fmul")
define_arithmetic(operator.truediv, "fdiv")


@intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    return vector(number), lambda *site: emit_vectors(*site)[0]


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """LANES neighbours from array[index] on. Nothing checks the bounds."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load(emit_address(context, builder, signature, values), align=4)

    return vector(array, index), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        builder.store(values[2], emit_address(context, builder, signature, values), align=4)

    return types.void(array, index, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache. An index out of bounds is harmless."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        emit_prefetch(builder, emit_address(context, builder, signature, values))

    return types.void(array, index), emit


@intrinsic
def where_less(typing: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where left < right, and `otherwise` in the rest and for NaN."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        a, b, yes, no = emit_vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    return vector(left, right, chosen, otherwise), emit


def define_reduction(name: str, *start: ir.Value) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        kind = ir.FunctionType(FLOAT, [FLOAT] * len(start) + [VECTOR])
        reduce = f"llvm.vector.reduce.{name}.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, reduce)
        return builder.call(function, [*start, *values], fastmath=["reassoc"])

    return intrinsic(lambda typing, lanes: (types.float32(vector), emit))


lane_sum = define_reduction("fadd", FLOAT(0))
lane_max = define_reduction("fmax")


@intrinsic
def power_of_two(typing: Any, biased: Any) -> Any:
    """2ⁿ, from a float that holds n + 127 in its lowest bits."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        bits = ir.VectorType(INT32, LANES)
        exponent = builder.shl(builder.bitcast(values[0], bits), bits([23] * LANES))
        return builder.bitcast(exponent, VECTOR)

    return vector(vector), emit


@helper
def exp(x: Vector) -> Vector:
    """For x ≤ 0: 2ⁿ times the Taylor series at x - n ln 2. Below -88, zero."""
    x = where_less(x, -88.0, -88.0, x)
    biased = x * (1 / math.log(2)) + ROUNDER
    r = x - (biased - ROUNDER) * math.log(2)
    series = (((((r * (1 / 720) + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 1 / 2) * r + 1) * r + 1
    return power_of_two(biased) * series


@helper
def tanh(x: Vector) -> Vector:
    """A minimax rational fit on [-8, 8], as good as float32's rounding."""
    x = where_less(x, -8.0, -8.0, where_less(8.0, x, 8.0, x))
    s = x * x
    p = (((1.529244645e-8 * s + 2.193911426e-5) * s + 3.574312731e-3) * s + 0.1344679482) * s + 1
    q = (((8.547688605e-7 * s + 3.415717629e-4) * s + 2.617480156e-2) * s + 0.4678012413) * s + 1
    return x * p / q


@helper
def sigmoid(x: Vector) -> Vector:
    return 0.5 * tanh(0.5 * x) + 0.5
